#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/grid/nanovdb_oracle.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {

using upstream::Bytes;
using upstream::Checksum;
using upstream::new_nanovdb;
using upstream::old_nanovdb;
using upstream::Point;
using upstream::Recipe;
using upstream::Voxel;

inline Bytes built(const Recipe& recipe) { return new_nanovdb().build(recipe); }

/// Of several types, sizes and kinds of checksum.
inline const std::vector<Bytes>& assorted_grids() {
  static const std::vector<Bytes> grids{
      built({.name = "first", .voxels = {{-1, 0, 0}, {9, 9, 9}}, .voxel_size = 0.1}),
      built({.type = GridType::vec3f, .name = "second", .checksum = Checksum::head}),
      built({.name = "empty", .voxels = {}}),
      built({.type = GridType::on_index, .name = "unchecked", .checksum = Checksum::off}),
      built({.type = GridType::fpn, .name = std::string(300, 'n'), .blind_bytes = 100})};
  return grids;
}

inline Bytes joined(const std::vector<Bytes>& grids) {
  Bytes all;
  for (const Bytes& grid : grids) all.insert(all.end(), grid.begin(), grid.end());
  return all;
}

inline Bytes download(const GridStorage& storage, std::size_t first, std::size_t bytes) {
  Bytes host(bytes);
  if (bytes == 0) return host;
  const GridAccess access = storage.access(storage.stream());
  const auto* data = static_cast<const std::uint8_t*>(access.data(first));
  copy_into(storage.stream(), device_view(storage.device(), data, {1, std::ssize(host)}),
            host_view(std::span{host}))
      .wait();
  return host;
}
inline Bytes contents(const GridStorage& storage) { return download(storage, 0, storage.bytes()); }
inline Bytes contents(const GridStorage& storage, std::size_t index) {
  return download(storage, index, storage.info(index).bytes);
}

/// Without printing megabytes.
inline testing::AssertionResult same_bytes(const Bytes& actual, const Bytes& expected) {
  if (actual == expected) return testing::AssertionSuccess();
  const auto first =
      std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end()).first;
  return testing::AssertionFailure() << actual.size() << " bytes against " << expected.size()
                                     << ", differing from byte " << first - actual.begin();
}

template <class T>
T read_at(const Bytes& bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, &bytes.at(offset), sizeof value);
  return value;
}

template <class T>
Bytes changed(Bytes bytes, std::size_t offset, T value) {
  std::memcpy(&bytes.at(offset), &value, sizeof value);
  return bytes;
}

template <class T, class Place>
Rows<T> rows_of(const std::vector<Place>& places) {
  Rows<T> rows{{std::ssize(places), 3}};
  for (std::size_t i = 0; i < rows.values.size(); ++i)
    rows.values[i] = static_cast<T>(places[i / 3][i % 3]);
  return rows;
}

inline std::vector<double> numbers_in(const Array& array) {
  const HostArray host = array.to_host();
  const auto widened = [](auto values) {
    return std::vector<double>{values.begin(), values.end()};
  };
  switch (host.dtype()) {
    case DType::float32: return widened(host.values<float>());
    case DType::int16: return widened(host.values<std::int16_t>());
    case DType::int32: return widened(host.values<std::int32_t>());
    case DType::uint32: return widened(host.values<std::uint32_t>());
    case DType::int64: return widened(host.values<std::int64_t>());
    default: return widened(host.values<double>());
  }
}

inline double largest_error(const Array& actual, const std::vector<double>& expected) {
  const std::vector<double> numbers = numbers_in(actual);
  if (numbers.size() != expected.size() || numbers.empty()) return HUGE_VAL;
  double largest = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    largest =
        std::isnan(numbers[i]) ? HUGE_VAL : std::max(largest, std::abs(numbers[i] - expected[i]));
  }
  return largest;
}

inline std::vector<Voxel> voxels_in(const VoxelBox& box) {
  std::vector<Voxel> voxels;
  for (std::int64_t x = box.min[0]; x <= box.max[0]; ++x) {
    for (std::int64_t y = box.min[1]; y <= box.max[1]; ++y) {
      for (std::int64_t z = box.min[2]; z <= box.max[2]; ++z)
        voxels.push_back({int(x), int(y), int(z)});
    }
  }
  return voxels;
}

inline std::string text_of(const Bytes& bytes) { return bytes_of(bytes); }
inline Bytes bytes_in(std::string_view text) {
  const auto bytes = std::as_bytes(std::span{text});
  return {bytes.begin(), bytes.end()};
}

inline std::vector<GridCodec> file_codecs() {
#ifdef NANOVDB_USE_BLOSC
  return {GridCodec::none, GridCodec::zip, GridCodec::blosc};
#else
  return {GridCodec::none, GridCodec::zip};
#endif
}

}  // namespace qferry::test
