// Writes grids.nvdb with NanoVDB itself. Build it with the headers of OpenVDB 13, -lz and
// -DNANOVDB_USE_ZIP. From voxel (-2, 0, 1) to (3, 4, 9), the grids hold x + 10 y + 100 z or (x, y,
// z).
#include <nanovdb/io/IO.h>
#include <nanovdb/tools/CreateNanoGrid.h>
#include <nanovdb/tools/GridBuilder.h>

namespace {

template <class T, class ValueAt>
nanovdb::GridHandle<> make_grid(const char* name, ValueAt value_at) {
  nanovdb::tools::build::Grid<T> grid{T{0}, name};
  grid.setTransform(0.5, {1, 2, 3});
  auto voxels = grid.getAccessor();
  for (auto at = nanovdb::CoordBBox{{-2, 0, 1}, {3, 4, 9}}.begin(); at; ++at) {
    voxels.setValue(*at, T(value_at(*at)));
  }
  return nanovdb::tools::createNanoGrid(grid);
}

}  // namespace

int main() try {
  const auto ramp = [](nanovdb::Coord at) { return at[0] + 10 * at[1] + 100 * at[2]; };
  std::vector<nanovdb::GridHandle<>> grids;
  grids.push_back(make_grid<float>("ramp", ramp));
  grids.push_back(make_grid<nanovdb::Vec3f>("place", [](auto at) { return at.asVec3s(); }));
  grids.push_back(make_grid<std::int32_t>("steps", ramp));
  nanovdb::io::writeGrids("grids.nvdb", grids, nanovdb::io::Codec::ZIP);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
