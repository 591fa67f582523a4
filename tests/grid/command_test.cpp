#include <png.h>

#include <nlohmann/json.hpp>

#include "tests/grid/support.hpp"
#include "tests/support/command.hpp"

namespace qferry::test {
namespace {

using testing::HasSubstr;

class GridCommand : public testing::Test {
 protected:
  GridCommand() { save("all.nvdb", upstream::merge(assorted_grids())); }

  void save(const std::string& name, const Bytes& grids) const {
    new_nanovdb().write(folder.path(name), {grids}, 1);
  }
  Result run(const std::string& arguments, const std::string& before = "") const {
    return run_command(folder, "grid " + arguments, before);
  }
  void expect_failure(const std::string& arguments, int status, const std::string& message) const {
    static_cast<void>(folder.write("out", "old"));
    const Result result = run(arguments);
    EXPECT_EQ(result.status, status) << arguments;
    EXPECT_THAT(result.err, HasSubstr(message));
    EXPECT_EQ(folder.read("out"), "old");
  }

  ScratchFolder folder;
};

TEST_F(GridCommand, InfoListsEachGridAsATableOrAsJson) {
  EXPECT_THAT(run("info all.nvdb").out,
              testing::ContainsRegex(
                  "\n1 +Vec3f +1 +[0-9.]+ KiB +.1, 2, 3. to .1, 2, 3. .*head +\"second\"\n"));
  const Bytes grid = built({.name = "a\"b\\\n\xc3\xa9\xff", .voxel_size = 0.1});
  save("odd.nvdb", upstream::merge({grid, assorted_grids()[2]}));
  const Result result = run("info /dev/stdin --json", "cat odd.nvdb |");
  const auto list = nlohmann::json::parse(result.out);
  ASSERT_EQ(list.size(), 2U);
  const auto& first = list[0];
  EXPECT_EQ(first["name"], "a\"b\\\n\u00e9\ufffd");
  EXPECT_EQ(first["type"], "float");
  EXPECT_EQ(first["active_voxels"], 1);
  EXPECT_EQ(first["bytes"], grid.size());
  EXPECT_EQ(first["index_bbox"].dump(), "[[1,2,3],[1,2,3]]");
  EXPECT_EQ(first["voxel_size"].dump(), "[0.1,0.1,0.1]");
  EXPECT_EQ(list[1]["index"], 1);
  EXPECT_TRUE(list[1].at("index_bbox").is_null());
}

TEST_F(GridCommand, MergeAndSelectWriteWhatNanoVdbWould) {
  const std::vector<Bytes>& grids = assorted_grids();
  save("one.nvdb", grids[1]);
  EXPECT_EQ(run("merge one.nvdb all.nvdb -o one.nvdb --codec zip").status, 0);
  EXPECT_TRUE(same_bytes(new_nanovdb().read(folder.path("one.nvdb")),
                         upstream::merge({grids[1], upstream::merge(grids)})));
  EXPECT_EQ(read_at<std::uint16_t>(bytes_in(folder.read("one.nvdb")), 14), 1);
  EXPECT_EQ(run("select all.nvdb 4 1 -o two.nvdb").status, 0);
  EXPECT_TRUE(same_bytes(new_nanovdb().read(folder.path("two.nvdb")),
                         upstream::merge({grids[4], grids[1]})));
}

TEST_F(GridCommand, RepairMendsAStaleChecksum) {
  save("stale.nvdb", changed(built({.name = "a"}), 40, 'b'));
  expect_failure("select stale.nvdb 0 -o out", 1, "--repair");
  EXPECT_EQ(run("select stale.nvdb 0 -o out --repair").status, 0);
  EXPECT_TRUE(same_bytes(new_nanovdb().read(folder.path("out")), built({.name = "b"})));
}

TEST_F(GridCommand, SampleWritesAValueOrAVectorForEachPoint) {
  static_cast<void>(folder.write("points.csv", "id,x,y,z\n7,1,2,3.5\n8,-0.1,0,0\n"));
  for (const std::size_t index : {0, 1}) {
    ASSERT_EQ(
        run("sample all.nvdb points.csv --exclude id -o v.npy --grid " + std::to_string(index))
            .status,
        0);
    const std::vector<double> values =
        new_nanovdb().sample(assorted_grids()[index], {{1, 2, 3.5}, {-0.1, 0, 0}});
    EXPECT_EQ(folder.read("v.npy"),
              npy_file("<f4", index == 0 ? "(2,)" : "(2, 3)",
                       bytes_of(std::vector<float>{values.begin(), values.end()})));
  }
}

TEST_F(GridCommand, SliceDrawsNegativeBlueAndPositiveRed) {
  // Only at the top left and the bottom right of the plane y = 5, and positive.
  save("plane.nvdb", built({.voxels = {{-2, 5, 1}, {1, 5, 0}, {0, 0, 0}}}));
  const Result result = run("slice plane.nvdb -o p.png --axis y --at 5");
  EXPECT_THAT(result.err, HasSubstr("y = 5, with x to the right and z up; blue is"));
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  ASSERT_NE(png_image_begin_read_from_file(&image, folder.path("p.png").c_str()), 0);
  ASSERT_EQ(std::pair(image.width, image.height), std::pair(512U, 256U));
  image.format = PNG_FORMAT_RGB;
  std::vector<std::array<std::uint8_t, 3>> pixels(512 * 256);
  ASSERT_NE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr), 0);
  std::string colours;
  for (int cell = 0; cell < 8; ++cell) {
    const auto [red, green, blue] = pixels[cell / 4 * 128 * 512 + cell % 4 * 128];
    colours += red > blue ? 'r' : 'b';
  }
  EXPECT_EQ(colours, "rbbbbbbr");
}

TEST_F(GridCommand, SliceDrawsEveryTypeAlikeAndNeedsNoStoredBox) {
  const auto picture = [&](Recipe recipe) {
    recipe.voxels = voxels_in({{0, 0, 3}, {2, 1, 3}});
    save("one.nvdb", built(recipe));
    const Result result = run_command(folder, "grid slice one.nvdb --device cpu -o -");
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  };
  const std::string of_floats = picture({});
  EXPECT_TRUE(picture({.type = GridType::int64}) == of_floats);
  EXPECT_TRUE(picture({.has_statistics = false}) == of_floats);
  EXPECT_TRUE(picture({.type = GridType::on_index, .has_channel = true}) == of_floats);
  EXPECT_TRUE(picture({.type = GridType::vec3d}) == picture({.type = GridType::vec3f}));
  for (const GridType type : {GridType::fp4, GridType::vec4f, GridType::on_index})
    EXPECT_THAT(picture({.type = type}), testing::StartsWith("\x89PNG"));
}

TEST_F(GridCommand, BuildMakesAGridOfEachTable) {
  static_cast<void>(folder.write("left.csv", "z,x,y\n3.1,0.4,-1\n3,0.6,-1\n9,9,9\n"));
  static_cast<void>(
      folder.write("right.npy", npy_file("<f4", "(1, 3)", bytes_of(std::vector{1.F, 2.F, 3.F}))));
  const Result result =
      run("build left.csv right.npy --voxel-size 0.5,1,2 --origin -1 -o new.nvdb");
  ASSERT_EQ(result.status, 0) << result.err;
  const std::vector<Bytes> grids = upstream::split(new_nanovdb().read(folder.path("new.nvdb")));
  ASSERT_EQ(grids.size(), 2U);
  const std::vector<Voxel> voxels{{3, 0, 2}, {20, 10, 5}, {4, 3, 2}};
  EXPECT_THAT(upstream::lookup_any(grids[0], voxels), testing::ElementsAre(1, 2, 0));
  EXPECT_THAT(upstream::lookup_any(grids[1], voxels), testing::ElementsAre(0, 0, 1));
  const upstream::Description second = new_nanovdb().describe(grids[1]);
  EXPECT_EQ(second.name, "right");
  EXPECT_EQ(second.checksum, Checksum::full);
  EXPECT_TRUE(second.checksum_is_right);
}

TEST_F(GridCommand, PointsGoByTheNamesOfTheirColumns) {
  const auto sampled = [&](std::string_view points) {
    static_cast<void>(folder.write("points.csv", points));
    return run_command(folder, "grid sample all.nvdb points.csv --device cpu -o -").out;
  };
  const std::string in_order = sampled("0.85,0.9,0.875\n");
  EXPECT_THAT(in_order, testing::StartsWith("\x93NUMPY"));
  EXPECT_EQ(sampled("Z,x,Y\n0.875,0.85,0.9\n"), in_order);
  EXPECT_EQ(sampled("pos_y,pos_x,pos_z\n0.9,0.85,0.875\n"), in_order);
  EXPECT_NE(sampled("y,x,z\n0.85,0.9,0.775\n"), in_order);
  EXPECT_EQ(sampled("y,x,height\n0.9,0.85,0.875\n"), "");
}

TEST_F(GridCommand, MistakesAreNamedAndKeepTheOldFile) {
  static_cast<void>(folder.write("bad.csv", "1,2,3\n\n4,nan,6\n"));
  static_cast<void>(folder.write("wide.csv", "1,2,3,4\n"));
  const std::string whole = folder.read("all.nvdb");
  static_cast<void>(folder.write("cut.nvdb", whole.substr(0, whole.size() - 9)));
  expect_failure("merge all.nvdb cut.nvdb -o out", 1, "cut.nvdb: grid 4: the compressed length");
  expect_failure("select all.nvdb 5 -o out", 1, "no grid 5 among 5");
  const std::string on_cpu = " -o out --device cpu";
  expect_failure("sample all.nvdb bad.csv" + on_cpu, 1, "bad.csv: row 1 (line 3): a value is NaN");
  expect_failure("sample all.nvdb wide.csv" + on_cpu, 1, "4 columns; choose three with --columns");
  expect_failure("sample all.nvdb bad.csv --grid 3" + on_cpu, 1, "all.nvdb: grid 3 is an index");
  expect_failure("build bad.csv --voxel-size 1" + on_cpu, 1,
                 "bad.csv: row 1 (line 3): a value is NaN");
  expect_failure("build bad.csv --voxel-size 0,05" + on_cpu, 2,
                 "0,05 is not a number such as 0.05");
  expect_failure("build bad.csv --voxel-size 0" + on_cpu, 2, "more than 0");
  expect_failure("build bad.csv" + on_cpu, 2, "--voxel-size is required");
  expect_failure("slice all.nvdb --at 10" + on_cpu, 1, "from z = 0 to 9");
  expect_failure("slice all.nvdb --grid 2" + on_cpu, 1, "grid 2 has no active voxels");
  expect_failure("info all.nvdb --max-bytes 1000", 1, "past the limit of 1000 bytes");
  expect_failure("info all.nvdb --max-bytes 2K", 1, "past the limit of 2.0 KiB");
  EXPECT_EQ(run("info all.nvdb --max-bytes 18446744073709551615").status, 0);
  expect_failure("", 2, "info, merge, select");
  expect_failure("shrink", 2, "shrink");
  expect_failure("merge all.nvdb", 2, "--output is required");
  expect_failure("merge all.nvdb -o out --codec gzip", 2, "gzip");
  expect_failure("select all.nvdb -1 -o out", 2, "-1 is not a whole number from 0 up");
  expect_failure("slice all.nvdb -o out --axis w", 2, "--axis");
  expect_failure("slice all.nvdb -o out --device cpu:x", 2, "--device");
}

}  // namespace
}  // namespace qferry::test
