// What reads the same in both versions. Include it after NanoVDB and `create_sampler`.
#pragma once

#include <cstring>
#include <stdexcept>

#include "tests/grid/nanovdb_oracle.hpp"

namespace qferry::test::upstream {
namespace {

using Handle = nanovdb::GridHandle<nanovdb::HostBuffer>;

inline Handle handle_of(const Bytes& grids) {
  auto buffer = nanovdb::HostBuffer::create(grids.size());
  std::memcpy(buffer.data(), grids.data(), grids.size());
  return {std::move(buffer)};
}

inline Bytes bytes_of(const void* data, std::size_t size) {
  return {static_cast<const std::byte*>(data), static_cast<const std::byte*>(data) + size};
}

/// Aligned, and without a handle, which would look for all the grids that the header counts.
class LoneGrid {
 public:
  explicit LoneGrid(const Bytes& grid) : buffer_{nanovdb::HostBuffer::create(grid.size())} {
    std::memcpy(buffer_.data(), grid.data(), grid.size());
  }
  template <class T = float>
  [[nodiscard]] nanovdb::NanoGrid<T>& as() {
    return *reinterpret_cast<nanovdb::NanoGrid<T>*>(buffer_.data());
  }

  template <class Visit>
  void visit_values(Visit visit) {
    switch (as().gridType()) {
      case nanovdb::GridType::Float: return visit(as<float>());
      case nanovdb::GridType::Double: return visit(as<double>());
      case nanovdb::GridType::Int32: return visit(as<std::int32_t>());
      case nanovdb::GridType::Vec3f: return visit(as<nanovdb::Vec3f>());
      case nanovdb::GridType::FpN: return visit(as<nanovdb::FpN>());
      default: throw std::logic_error{"the oracle does not read this type"};
    }
  }

 private:
  nanovdb::HostBuffer buffer_;
};

/// Different for neighbours, and exact in every type.
template <class Value>
Value value_at(const Voxel& voxel) {
  const auto mixed = static_cast<std::uint32_t>(voxel[0]) * 73U +
                     static_cast<std::uint32_t>(voxel[1]) * 31U +
                     static_cast<std::uint32_t>(voxel[2]) * 11U;
  const auto number = static_cast<float>(mixed % 101);
  if constexpr (std::is_arithmetic_v<Value>) {
    return static_cast<Value>(number);
  } else if constexpr (Value::SIZE == 4) {
    return {number, -2 * number, number + 1, 3};
  } else {
    return {number, -2 * number, number + 1};
  }
}

template <class Value>
void append(std::vector<double>& numbers, const Value& value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    numbers.push_back(static_cast<double>(value));
  } else {
    for (int i = 0; i < Value::SIZE; ++i) numbers.push_back(value[i]);
  }
}

inline std::vector<double> lookup(const Bytes& bytes, const std::vector<Voxel>& voxels) {
  std::vector<double> numbers;
  LoneGrid{bytes}.visit_values([&](const auto& grid) {
    const auto accessor = grid.getAccessor();
    for (const auto& [x, y, z] : voxels)
      append(numbers, accessor.getValue(nanovdb::Coord{x, y, z}));
  });
  return numbers;
}

inline std::vector<double> sample(const Bytes& bytes, const std::vector<Point>& points) {
  std::vector<double> numbers;
  LoneGrid{bytes}.visit_values([&](const auto& grid) {
    const auto accessor = grid.getAccessor();
    const auto sampler = create_sampler(accessor);
    for (const auto& [x, y, z] : points)
      append(numbers, sampler(grid.worldToIndex(nanovdb::Vec3d{x, y, z})));
  });
  return numbers;
}

inline Description describe_header(const nanovdb::FloatGrid& grid, std::uint64_t checksum,
                                   bool is_right) {
  return {grid.gridName(),
          static_cast<GridType>(grid.gridType()),
          grid.gridSize(),
          grid.gridIndex(),
          grid.gridCount(),
          grid.blindDataCount(),
          grid.hasLongGridName(),
          grid.activeVoxelCount(),
          grid.voxelSize()[0],
          checksum == ~0ULL       ? Checksum::off
          : checksum >> 32 == ~0U ? Checksum::head
                                  : Checksum::full,
          is_right};
}

template <class T>
NodeSizes sizes_of(GridType type) {
  return {
      type,
      {sizeof(nanovdb::NanoRoot<T>), sizeof(typename nanovdb::NanoRoot<T>::DataType::Tile),
       sizeof(nanovdb::NanoUpper<T>), sizeof(nanovdb::NanoLower<T>), sizeof(nanovdb::NanoLeaf<T>)}};
}

inline std::vector<NodeSizes> common_node_sizes() {
  using enum GridType;
  return {sizes_of<float>(float32),           sizes_of<double>(float64),
          sizes_of<std::int16_t>(int16),      sizes_of<std::int32_t>(int32),
          sizes_of<std::int64_t>(int64),      sizes_of<std::uint32_t>(uint32),
          sizes_of<nanovdb::Vec3f>(vec3f),    sizes_of<nanovdb::Vec3d>(vec3d),
          sizes_of<nanovdb::Vec4f>(vec4f),    sizes_of<nanovdb::Vec4d>(vec4d),
          sizes_of<nanovdb::ValueMask>(mask), sizes_of<bool>(boolean),
          sizes_of<nanovdb::Fp4>(fp4),        sizes_of<nanovdb::Fp8>(fp8),
          sizes_of<nanovdb::Fp16>(fp16),      sizes_of<nanovdb::ValueIndex>(index)};
}

inline void write(const std::string& path, const std::vector<Bytes>& segments, int codec) {
  std::vector<Handle> handles;
  handles.reserve(segments.size());
  for (const Bytes& segment : segments) handles.push_back(handle_of(segment));
  nanovdb::io::writeGrids<nanovdb::HostBuffer, std::vector>(path, handles,
                                                            static_cast<nanovdb::io::Codec>(codec));
}

}  // namespace
}  // namespace qferry::test::upstream
