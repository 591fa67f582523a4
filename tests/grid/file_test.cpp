#include "tests/grid/support.hpp"

namespace qferry::test {
namespace {

class GridFile : public OnEachDevice {
 protected:
  ScratchFolder folder;
  std::string path = folder.path("grids.nvdb");
};
INSTANTIATE_TEST_SUITE_P(On, GridFile, testing::ValuesIn(tested_devices()), name_after_device);

std::vector<Bytes> old_grids() {
  return {old_nanovdb().build({.name = "one", .voxel_size = 0.1}),
          old_nanovdb().build({.type = GridType::vec3f, .name = "two"})};
}

TEST_P(GridFile, WeWriteTheFileThatNanoVdbWrites) {
  const Bytes whole = upstream::merge(assorted_grids());
  GridStorage{stream, whole}.write(path);
  new_nanovdb().write(folder.path("theirs"), {whole}, 0);
  EXPECT_TRUE(same_bytes(bytes_in(folder.read("grids.nvdb")), bytes_in(folder.read("theirs"))));
}

TEST_P(GridFile, NanoVdbReadsWhatWeWrite) {
  const Bytes whole = upstream::merge(assorted_grids());
  for (const GridCodec codec : file_codecs()) {
    GridStorage{stream, whole}.write(path, codec);
    EXPECT_TRUE(same_bytes(new_nanovdb().read(path), whole));
    EXPECT_TRUE(same_bytes(contents(GridStorage::read(stream, path)), whole));
    EXPECT_TRUE(same_bytes(new_nanovdb().read_named(path, "second"), assorted_grids()[1]));

    GridStorage{stream, joined(old_grids())}.write(path, codec);
    EXPECT_EQ(old_nanovdb().read(path).size(), joined(old_grids()).size());
    const upstream::Description second =
        old_nanovdb().describe(old_nanovdb().read_named(path, "two"));
    EXPECT_EQ(second.type, GridType::vec3f);
    EXPECT_TRUE(second.checksum_is_right);
  }
}

TEST_P(GridFile, ARawFileIsTheGridsThemselvesWithEitherMagicNumber) {
  for (const Bytes& whole : {upstream::merge(assorted_grids()), upstream::merge(old_grids())}) {
    GridStorage{stream, whole}.write(path, GridCodec::raw);
    EXPECT_TRUE(same_bytes(bytes_in(folder.read("grids.nvdb")), whole));
    EXPECT_TRUE(same_bytes(contents(GridStorage::read(stream, path)), whole));
  }
}

TEST_P(GridFile, WeReadWhatNanoVdbWritesInSeveralSegmentsOfBothFamilies) {
  const std::vector<Bytes>& grids = assorted_grids();
  const std::vector<Bytes> batches{upstream::merge({grids[0], grids[1], grids[2]}),
                                   upstream::merge({grids[3], grids[4]})};
  const std::vector<Bytes> old = old_grids();
  std::string all_files;
  std::vector<Bytes> all_grids;
  for (const GridCodec codec : file_codecs()) {
    new_nanovdb().write(path, batches, static_cast<int>(codec));
    all_files += folder.read("grids.nvdb");
    old_nanovdb().write(path, old, static_cast<int>(codec));
    all_files += folder.read("grids.nvdb");
    all_grids.insert(all_grids.end(), {batches[0], batches[1], old[0], old[1]});
  }
  const GridStorage storage = GridStorage::read(stream, folder.write("all", all_files));
  EXPECT_TRUE(same_bytes(contents(storage), upstream::merge(all_grids)));
  EXPECT_EQ(storage.info(0).voxel_size[0], 0.1);
  EXPECT_EQ(storage.info(1).type, GridType::vec3f);
}

TEST_P(GridFile, MetadataWithoutCountsIsReadAsWarpWritesIt) {
  const Bytes grid = built({});
  new_nanovdb().write(path, {grid}, 1);
  Bytes file = bytes_in(folder.read("grids.nvdb"));
  file =
      changed(changed<std::uint64_t>(file, 16 + 24, 0), 16 + 140, std::array<std::uint32_t, 7>{});
  EXPECT_TRUE(
      same_bytes(contents(GridStorage::read(stream, folder.write("warp", text_of(file)))), grid));
}

TEST_P(GridFile, ATurnedGridHasItsTrueVoxelSize) {
  const GridStorage turned{stream, built({.voxel_size = 0.25, .is_turned = true})};
  EXPECT_THAT(turned.info(0).voxel_size,
              testing::Pointwise(testing::DoubleNear(1e-12), {0.25, 0.25, 0.5}));
}

TEST_P(GridFile, GridsAreReadByIndex) {
  const std::vector<Bytes>& grids = assorted_grids();
  for (const GridCodec codec : file_codecs()) {
    new_nanovdb().write(path, {upstream::merge(grids)}, static_cast<int>(codec));
    for (const std::size_t index : {1, 2}) {
      EXPECT_TRUE(
          same_bytes(contents(GridStorage::read(stream, path, {.indices = std::vector{index}})),
                     grids[index]));
    }
    const std::vector<std::size_t> indices{4, 0, 4};
    EXPECT_TRUE(same_bytes(contents(GridStorage::read(stream, path, {.indices = indices})),
                           upstream::merge({grids[4], grids[0], grids[4]})));
  }
  EXPECT_ERROR(GridStorage::read(stream, path, {.indices = std::vector<std::size_t>{5}}),
               InvalidArgument, "grids.nvdb: there is no grid 5 among 5 grids");
}

TEST_P(GridFile, MoreThan65535GridsTakeSeveralSegments) {
  const GridStorage two{stream,
                        joined({assorted_grids()[2], built({.name = "last", .voxels = {}})})};
  std::vector<std::size_t> indices(65540, 0);
  indices.back() = 1;
  const GridStorage many = two.select(stream, indices);
  many.write(path);
  const Bytes expected = contents(many);
  EXPECT_TRUE(same_bytes(new_nanovdb().read(path), expected));
  const GridStorage back = GridStorage::read(stream, path);
  EXPECT_EQ(back.info(65539).name, "last");
  EXPECT_TRUE(same_bytes(contents(back), expected));
}

TEST_P(GridFile, NoGridsAndUnknownTypesGoThroughAFile) {
  GridStorage{stream}.write(path);
  EXPECT_EQ(GridStorage::read(stream, path).size(), 0);
  EXPECT_ERROR(GridStorage{stream}.write(path, GridCodec::raw), InvalidArgument,
               "at least one grid");

  const Bytes future = changed<std::uint32_t>(built({.checksum = Checksum::off}), 636, 77);
  GridStorage{stream, future}.write(path, GridCodec::zip);
  const GridStorage back = GridStorage::read(stream, path);
  EXPECT_TRUE(same_bytes(contents(back), future));
  EXPECT_EQ(name_of(back.info(0).type), "type 77");
}

TEST(GridCodecs, ABuildWithoutBloscSaysWhatToInstall) {
  if (file_codecs().back() == GridCodec::blosc) GTEST_SKIP() << "only for a build without c-blosc";
  const ScratchFolder folder;
  const Stream stream{Device::cpu()};
  const GridStorage storage{stream, assorted_grids()[2]};
  EXPECT_ERROR(storage.write(folder.path("a"), GridCodec::blosc), InvalidArgument,
               "install c-blosc");
  storage.write(folder.path("a"), GridCodec::zip);
  const auto path =
      folder.write("b", text_of(changed<std::uint16_t>(bytes_in(folder.read("a")), 14, 2)));
  EXPECT_ERROR(GridStorage::read(stream, path), InvalidArgument, "install c-blosc");
}

}  // namespace
}  // namespace qferry::test
