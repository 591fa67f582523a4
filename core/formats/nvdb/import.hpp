#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/formats/nvdb/codec.hpp"
#include "core/grid/batch.hpp"

namespace qferry::detail {

/// One grid as a file or a buffer holds it.
struct PackedGrid {
  std::size_t number;  // its place there, for messages
  Payload payload;
  /// Throws InvalidArgument if what the file says of the grid disagrees with its header.
  std::function<void(const nvdb::Header&)> compare = {};
};

/// Finds the grids that lie end to end in `bytes`. Throws InvalidArgument.
[[nodiscard]] std::vector<PackedGrid> find_raw_grids(StoredBytes bytes);

/// Unpacks, checks, pads and renumbers the grids on the host, and only then copies them to a GPU.
[[nodiscard]] GridStorage import_grids(const Stream& stream, std::vector<PackedGrid> grids,
                                       const GridReadOptions& options,
                                       const GridStorage::Resource& resource);

}  // namespace qferry::detail
