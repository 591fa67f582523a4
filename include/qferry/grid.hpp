#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "qferry/array.hpp"
#include "qferry/grid_info.hpp"
#include "qferry/memory_resource.hpp"

namespace qferry {

namespace detail {
struct GridBatch;
}

enum class BlindData : std::uint8_t { keep, drop };

/// How a file holds its grids. `raw` is the grids end to end, with no file header.
enum class GridCodec : std::uint8_t { none, zip, blosc, raw };

enum class Interpolation : std::uint8_t { trilinear, nearest };

struct GridReadOptions {
  /// The grids to read, in this order. Unset: all of them.
  std::optional<std::vector<std::size_t>> indices = std::nullopt;
  /// The most that those may unpack to. Unset: the host's free memory.
  std::optional<std::size_t> max_bytes = std::nullopt;
  /// Recompute checksums in place of checking them, and take part of a raw batch for a whole file.
  /// Some of NanoVDB's own writers leave those stale. Every other check stays.
  bool repair = false;
};

class GridStorage;

/// A storage's pointers, good for reading by work queued on one stream while this object lives.
/// On the CPU device and the checker they are good for the calling thread.
class QFERRY_API GridAccess {
 public:
  /// As GridStorage::access.
  GridAccess(const GridStorage& grids, const Stream& stream);
  GridAccess(const GridAccess&) = delete;
  GridAccess& operator=(const GridAccess&) = delete;
  ~GridAccess() = default;

  /// Throws InvalidArgument if there is no such grid, or if it is not of the `expected` type.
  /// <qferry/nanovdb.hpp> gives the same as one of NanoVDB's own types.
  [[nodiscard]] const void* data(std::size_t index,
                                 std::optional<GridType> expected = std::nullopt) const&;
  /// The scope would end before the pointer is used: name the GridAccess first.
  const void* data(std::size_t, std::optional<GridType> = std::nullopt) const&& = delete;

 private:
  std::shared_ptr<const detail::GridBatch> batch_;
  std::shared_ptr<detail::AccessScope> scope_;
};

/// NanoVDB grids, packed end to end on one device, which is the CPU for the host. They never
/// change. Copies of the handle share the memory, which is ordered and kept alive as an Array's is.
///
/// A call that makes a storage allocates once, on its `stream`, from `resource` or else from the
/// device's. It may throw OutOfMemory, and InvalidArgument for a resource of another device.
/// A call that takes an index throws InvalidArgument if there is no such grid.
class QFERRY_API GridStorage {
 public:
  using Resource = std::shared_ptr<MemoryResource>;

  /// No grids.
  explicit GridStorage(const Stream& stream);
  /// A checked copy of grids that lie end to end in host memory, such as a GridHandle's.
  /// Throws InvalidArgument with the grid and the field that is wrong.
  GridStorage(const Stream& stream, std::span<const std::byte> grids,
              const GridReadOptions& options = {}, const Resource& resource = nullptr);
  /// The same from a .nvdb file. Also throws FileError.
  [[nodiscard]] static GridStorage read(const Stream& stream, const std::filesystem::path& path,
                                        const GridReadOptions& options = {},
                                        const Resource& resource = nullptr);
  /// The same from the bytes of such a file, or from those of a whole batch's memory().
  [[nodiscard]] static GridStorage from_bytes(const Stream& stream,
                                              std::span<const std::byte> bytes,
                                              const GridReadOptions& options = {},
                                              const Resource& resource = nullptr);
  /// Takes memory of `stream`'s device in place. It must be a buffer of qferry's or be `owned_by`
  /// something, and must not change any more. Waits for `stream`, to read the grids' headers.
  /// On a GPU it checks no more, so the nodes must be sound. The grids keep their index and count.
  /// Throws InvalidArgument unless `layout` covers it exactly and agrees with those.
  [[nodiscard]] static GridStorage adopt(const Stream& stream, const ConstView& memory,
                                         std::span<const GridPlace> layout);

  GridStorage(const GridStorage&) = default;
  GridStorage& operator=(const GridStorage&) = default;
  ~GridStorage() = default;

  // These read no device memory.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] const GridInfo& info(std::size_t index) const;
  [[nodiscard]] GridPlace place(std::size_t index) const;
  /// The index of the one grid of that name. Throws InvalidArgument if none or several have it.
  [[nodiscard]] std::size_t find(std::string_view name) const;
  /// The grids end to end, as one row of bytes, which is ordered and kept alive as an Array is.
  [[nodiscard]] ConstView memory() const;
  [[nodiscard]] Device device() const { return stream().device(); }
  /// As Array::stream().
  [[nodiscard]] const Stream& stream() const;

  /// Throws InvalidArgument for a stream of another device.
  [[nodiscard]] GridAccess access(const Stream& stream) const { return {*this, stream}; }
  /// Writes the whole file or leaves `path` as it was.
  /// Throws FileError, or InvalidArgument for a codec that this build lacks.
  void write(const std::filesystem::path& path, GridCodec codec = GridCodec::none) const;
  /// A copy on `stream`'s device, whichever that is.
  [[nodiscard]] GridStorage to(const Stream& stream, const Resource& resource = nullptr) const;

  // These queue one copy, which renumbers the grids and keeps their checksums right.
  // They throw InvalidArgument for grids of another device than `stream`'s.
  [[nodiscard]] static GridStorage merge(const Stream& stream,
                                         const std::vector<GridStorage>& sources,
                                         const Resource& resource = nullptr);
  [[nodiscard]] GridStorage select(const Stream& stream, const std::vector<std::size_t>& indices,
                                   const Resource& resource = nullptr) const;
  /// From `begin` up to, and without, `end`.
  [[nodiscard]] GridStorage slice(const Stream& stream, std::size_t begin, std::size_t end,
                                  const Resource& resource = nullptr) const;
  /// A storage for each grid. They share one block, which lives until the last is dropped.
  [[nodiscard]] std::vector<GridStorage> split(const Stream& stream,
                                               const Resource& resource = nullptr) const;
  /// One grid, with a header in normal form. Dropping its blind data cuts a long name short.
  [[nodiscard]] GridStorage standalone(const Stream& stream, std::size_t index,
                                       BlindData blind_data = BlindData::keep,
                                       const Resource& resource = nullptr) const;

  // These queue the reading of a grid's values into a new array, with a row for each place and a
  // column for each component. An index grid gives the features that it holds, or else its indices.
  // They throw InvalidArgument for a grid of bits or points, and for a wrong width, type, pointer
  // or device; OutOfMemory; DeviceError.
  /// At each row of `voxels`: three integers.
  [[nodiscard]] Array lookup(const Stream& stream, std::size_t index,
                             const ConstView& voxels) const;
  /// At each row of `points`: x, y and z in the world. Integers are not interpolated.
  /// A point that is not finite gives NaN, and the array's wait() throws BadRow.
  [[nodiscard]] Array sample(const Stream& stream, std::size_t index, const ConstView& points,
                             Interpolation mode = Interpolation::trilinear) const;
  /// At each voxel of `box`, or else of the grid's own, from its minimum on and with z fastest.
  [[nodiscard]] Array to_dense(const Stream& stream, std::size_t index,
                               std::optional<VoxelBox> box = std::nullopt) const;

 private:
  friend detail::Internals;
  explicit GridStorage(std::shared_ptr<const detail::GridBatch> state) : state_{std::move(state)} {}

  std::shared_ptr<const detail::GridBatch> state_;
};

}  // namespace qferry
