#include <cstdlib>
#include <numeric>

#include "tests/grid/support.hpp"

namespace qferry::test {
namespace {

TEST(GridExample, NanoVdbsAccessorWorksOnOurDevicePointers) {
  if (Device::best().is_cpu()) GTEST_SKIP() << "needs a GPU: there is no cuda device";
  const std::vector<upstream::Voxel> voxels{{-1, 0, 0}, {0, 0, 0}, {1, 0, 0}};
  const Bytes line = built({.name = "line", .voxels = voxels});
  const std::vector<double> values = new_nanovdb().lookup(line, voxels);
  const ScratchFolder folder;
  new_nanovdb().write(folder.path("in"), {assorted_grids()[1], assorted_grids()[2], line}, 1);

  const std::string command =
      "cd '" + folder.path("").string() + "' && '" QFERRY_EXAMPLE "' in >out";
  EXPECT_EQ(std::system(command.c_str()), 0);
  EXPECT_EQ(folder.read("out"),
            "empty sums to 0\nline sums to " +
                std::to_string(static_cast<int>(std::reduce(values.begin(), values.end()))) + '\n');
}

}  // namespace
}  // namespace qferry::test
