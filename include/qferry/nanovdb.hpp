// A storage's grids as NanoVDB's own types, for your kernels. It takes your NanoVDB: OpenVDB 9's or
// later.
#pragma once

#include <nanovdb/NanoVDB.h>

#include "qferry/grid.hpp"

namespace qferry {

/// `nanovdb_grid<float>(access, 0)` is a nanovdb::FloatGrid.
/// Throws InvalidArgument if there is no such grid, or if it is of another type.
template <class BuildType>
[[nodiscard]] const nanovdb::NanoGrid<BuildType>* nanovdb_grid(const GridAccess& access,
                                                               std::size_t index) {
#if NANOVDB_MINOR_VERSION_NUMBER >= 7
  const auto type = static_cast<GridType>(nanovdb::toGridType<BuildType>());
#else
  const auto type = static_cast<GridType>(nanovdb::mapToGridType<BuildType>());
#endif
  return static_cast<const nanovdb::NanoGrid<BuildType>*>(access.data(index, type));
}

/// The scope would end before the pointer is used: name the GridAccess first.
template <class BuildType>
void nanovdb_grid(const GridAccess&& access, std::size_t index) = delete;

}  // namespace qferry
