#include "qferry/nanovdb.hpp"
#include "tests/grid/support.hpp"
#include "tests/support/watched_memory.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(Grids);

std::vector<GridStorage> one_each(const Stream& stream, const std::vector<Bytes>& grids) {
  std::vector<GridStorage> storages;
  storages.reserve(grids.size());
  for (const Bytes& grid : grids) storages.emplace_back(stream, grid);
  return storages;
}

TEST_P(Grids, MetadataAgreesWithNanoVdbAndReadsNothingBack) {
  const GridStorage storage{stream, joined(assorted_grids())};
  const Counters before = device.counters();
  ASSERT_EQ(storage.size(), assorted_grids().size());
  std::size_t offset = 0;
  for (std::size_t i = 0; i < storage.size(); ++i) {
    const upstream::Description expected = new_nanovdb().describe(assorted_grids()[i]);
    EXPECT_EQ(storage.info(i).name, expected.name);
    EXPECT_EQ(storage.info(i).active_voxels, expected.active_voxels);
    EXPECT_EQ(storage.info(i).voxel_size[0], expected.voxel_size);
    EXPECT_EQ(storage.place(i), (GridPlace{offset, expected.bytes, expected.type}));
    offset += expected.bytes;
  }
  EXPECT_EQ(storage.bytes(), offset);
  EXPECT_EQ(storage.info(0).box, (VoxelBox{{-1, 0, 0}, {9, 9, 9}}));
  EXPECT_EQ(storage.device(), device);
  EXPECT_ERROR(storage.info(5), InvalidArgument, "no grid 5 among 5 grids");

  const GridAccess access = storage.access(stream);
  EXPECT_EQ(static_cast<const void*>(nanovdb_grid<nanovdb::Vec3f>(access, 1)),
            static_cast<const std::byte*>(access.data(0)) + storage.place(1).offset);
  EXPECT_ERROR(nanovdb_grid<float>(access, 1), InvalidArgument, "grid 1 holds Vec3f, not float");
  EXPECT_EQ(device.counters().bytes_downloaded, before.bytes_downloaded);
}

TEST_P(Grids, MergeEqualsNanoVdbsByteForByte) {
  const std::vector<Bytes>& grids = assorted_grids();
  const GridStorage merged = GridStorage::merge(stream, one_each(stream, grids));
  const Bytes expected = upstream::merge(grids);
  EXPECT_TRUE(same_bytes(contents(merged), expected));
  EXPECT_TRUE(same_bytes(contents(GridStorage{stream, joined(grids)}), expected));

  const GridStorage none{Stream{Device::cpu()}};
  const GridStorage again =
      GridStorage::merge(stream, {none, merged, none, {stream, grids[1]}, merged});
  EXPECT_TRUE(same_bytes(contents(again), upstream::merge({expected, grids[1], expected})));
  for (std::size_t i = 0; i < again.size(); ++i) {
    const upstream::Description grid = new_nanovdb().describe(contents(again, i));
    EXPECT_TRUE(grid.checksum_is_right) << i;
    EXPECT_EQ(grid.name, again.info(i).name);
  }
}

TEST_P(Grids, SelectSliceAndSplitEqualNanoVdbs) {
  const Bytes whole = upstream::merge(assorted_grids());
  const std::vector<Bytes> apart = upstream::split(whole);
  const GridStorage storage{stream, whole};
  EXPECT_TRUE(same_bytes(contents(storage.select(stream, {4, 0, 2, 2})),
                         upstream::merge({apart[4], apart[0], apart[2], apart[2]})));
  EXPECT_TRUE(same_bytes(contents(storage.slice(stream, 1, 2)), apart[1]));
  EXPECT_TRUE(
      same_bytes(contents(storage.slice(stream, 3, 5)), upstream::merge({apart[3], apart[4]})));
  EXPECT_EQ(storage.slice(stream, 5, 5).size(), 0);
  EXPECT_ERROR(storage.select(stream, {0, 5}), InvalidArgument, "no grid 5");
  EXPECT_ERROR(storage.slice(stream, 2, 6), InvalidArgument, "no slice from 2 to 6");
  EXPECT_ERROR(storage.slice(stream, 2, 1), InvalidArgument, "no slice from 2 to 1");

  const std::vector<GridStorage> parts = storage.split(stream);
  ASSERT_EQ(parts.size(), apart.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    EXPECT_TRUE(same_bytes(contents(parts[i].to(stream)), apart[i])) << i;
    EXPECT_EQ(parts[i].place(0).offset, 0);
  }
  EXPECT_TRUE(same_bytes(contents(GridStorage::merge(stream, parts)), whole));
}

TEST_P(Grids, ThousandsOfSmallGridsAmongLargeOnes) {
  const std::vector<Bytes>& grids = assorted_grids();
  std::vector<std::size_t> indices(3000, 2);
  for (const std::size_t at : {0, 700, 701, 2999}) indices[at] = at % 2;
  std::vector<Bytes> chosen;
  chosen.reserve(indices.size());
  for (const std::size_t index : indices) chosen.push_back(grids[index]);
  EXPECT_TRUE(same_bytes(contents(GridStorage{stream, joined(grids)}.select(stream, indices)),
                         upstream::merge(chosen)));
}

TEST_P(Grids, OldChecksumsStayRight) {
  std::vector<Bytes> grids;
  for (const GridType type : {GridType::float32, GridType::vec3f, GridType::fpn}) {
    for (const Checksum checksum : {Checksum::full, Checksum::head, Checksum::off}) {
      grids.push_back(old_nanovdb().build(
          {.type = type, .checksum = checksum, .voxels = {{0, 0, 0}, {-1, 5000, 8}, {1, 1, 200}}}));
    }
  }
  const GridStorage merged = GridStorage::merge(stream, one_each(stream, grids));
  EXPECT_TRUE(same_bytes(contents(merged), upstream::merge(grids)));
  for (std::size_t i = 0; i < grids.size(); ++i) {
    const upstream::Description grid = old_nanovdb().describe(contents(merged, i));
    EXPECT_TRUE(grid.checksum_is_right) << i;
    EXPECT_EQ(grid.checksum, old_nanovdb().describe(grids[i]).checksum);
    EXPECT_EQ(grid.index, i);
  }
}

TEST_P(Grids, OddSizesArePaddedOnImport) {
  std::vector<Bytes> odd;
  std::vector<Bytes> padded;
  for (const Bytes& grid : assorted_grids()) {
    odd.push_back(upstream::lengthen(grid, 1 + 7 * odd.size()));
    padded.push_back(upstream::lengthen(grid, 32));
  }
  EXPECT_TRUE(same_bytes(contents(GridStorage{stream, joined(odd)}), upstream::merge(padded)));
  EXPECT_TRUE(same_bytes(contents(GridStorage::merge(stream, one_each(stream, odd))),
                         upstream::merge(padded)));
}

TEST_P(Grids, AStandaloneGridKeepsItsBlindDataUnlessAskedNotTo) {
  const Bytes whole = upstream::merge(assorted_grids());
  const GridStorage storage{stream, whole};
  for (std::size_t i = 0; i < storage.size(); ++i) {
    EXPECT_TRUE(same_bytes(contents(storage.standalone(stream, i)), upstream::split(whole)[i]))
        << i;
  }
  EXPECT_EQ(storage.standalone(stream, 4).info(0).name, std::string(300, 'n'));

  const GridStorage bare = storage.standalone(stream, 4, BlindData::drop);
  const upstream::Description grid = new_nanovdb().describe(contents(bare));
  EXPECT_EQ(grid.name, std::string(255, 'n'));
  EXPECT_EQ(bare.info(0).name, grid.name);
  EXPECT_FALSE(grid.has_long_name);
  EXPECT_EQ(std::tuple(grid.index, grid.count, grid.blind_count), std::tuple(0, 1, 0));
  EXPECT_EQ(grid.bytes, built({.type = GridType::fpn}).size());
  EXPECT_EQ(bare.bytes(), grid.bytes);
  EXPECT_EQ(grid.checksum, Checksum::full);
  EXPECT_TRUE(grid.checksum_is_right);
  EXPECT_TRUE(new_nanovdb()
                  .describe(contents(GridStorage::merge(stream, {bare, bare}), 1))
                  .checksum_is_right);
}

TEST_P(Grids, AnOldGridIsNormalisedWithItsOwnKindOfChecksum) {
  const Bytes old = old_nanovdb().build({.name = std::string(400, 'o')});
  const GridStorage storage{stream, joined({old, old})};
  EXPECT_EQ(storage.info(1).name, std::string(400, 'o'));
  const Bytes bare = contents(storage.standalone(stream, 1, BlindData::drop));
  const upstream::Description grid = old_nanovdb().describe(bare);
  EXPECT_EQ(grid.bytes, old_nanovdb().build({}).size());
  EXPECT_EQ(grid.checksum, Checksum::full);
  EXPECT_TRUE(grid.checksum_is_right);
}

TEST_P(Grids, OpenVdb11sTailFollowsPaddingAndDroppedBlindData) {
  using upstream::as_of_openvdb_11;
  const Bytes grid = built({.blind_bytes = 5000});
  const GridStorage padded{stream, as_of_openvdb_11(upstream::lengthen(grid, 3))};
  EXPECT_TRUE(same_bytes(contents(padded), as_of_openvdb_11(upstream::lengthen(grid, 32))));
  EXPECT_TRUE(same_bytes(contents(padded.standalone(stream, 0, BlindData::drop)),
                         as_of_openvdb_11(built({}))));
}

TEST_P(Grids, RepairRecomputesStaleChecksums) {
  for (const Checksum checksum : {Checksum::full, Checksum::head, Checksum::off}) {
    const Bytes good = built({.checksum = checksum, .blind_bytes = 64});
    const Bytes stale = changed(changed(good, 40, 'G'), good.size() - 1, 'x');
    const GridStorage storage{stream, joined({stale, stale}), {.repair = true}};
    for (const GridStorage& each :
         {storage.slice(stream, 1, 2), storage.standalone(stream, 1, BlindData::drop)}) {
      const upstream::Description grid = new_nanovdb().describe(contents(each));
      EXPECT_TRUE(grid.checksum_is_right);
      EXPECT_EQ(std::tie(grid.name, grid.checksum), std::tuple("Grid", checksum));
    }
  }
  const Bytes old = old_nanovdb().build({});
  const GridStorage storage{stream, changed(old, old.size() - 4, 1.5F), {.repair = true}};
  EXPECT_EQ(old_nanovdb().describe(contents(storage)).checksum, Checksum::head);
  EXPECT_TRUE(new_nanovdb().describe(contents(storage)).checksum_is_right);
}

TEST_P(Grids, InfoPlacesVoxelsInTheWorld) {
  const GridStorage storage{stream, built({.origin = {1, 2, 3}, .is_turned = true})};
  EXPECT_THAT(storage.info(0).matrix, testing::ElementsAre(0.6, -0.8, 0, 0.8, 0.6, 0, 0, 0, 2));
  EXPECT_THAT(storage.info(0).origin, testing::ElementsAre(1, 2, 3));
}

TEST_P(Grids, EachCopyAllocatesOnce) {
  const GridStorage storage{stream, joined(assorted_grids())};
  const auto allocations_of = [&](const auto& call) {
    const std::uint64_t before = device.counters().allocations;
    static_cast<void>(call());
    return device.counters().allocations - before;
  };
  EXPECT_EQ(allocations_of([&] { return GridStorage::merge(stream, {storage, storage}); }), 1);
  EXPECT_EQ(allocations_of([&] { return storage.select(stream, {3, 1, 1}); }), 1);
  EXPECT_EQ(allocations_of([&] { return storage.split(stream); }), 1);
  EXPECT_EQ(allocations_of([&] { return storage.to(stream); }), 1);
}

TEST_P(Grids, EmptyStorageKeepsItsDeviceAndStreamAndAllocatesNothing) {
  const GridStorage host{Stream{Device::cpu()}};
  const GridStorage some{stream, assorted_grids()[2]};
  const std::uint64_t before = device.counters().allocations;
  for (const GridStorage& none :
       {GridStorage{stream}, GridStorage{stream, Bytes{}}, host.to(stream), some.select(stream, {}),
        GridStorage::merge(stream, {}), GridStorage::merge(stream, {host, host})}) {
    EXPECT_EQ(none.stream(), stream);
    EXPECT_EQ(none.device(), device);
    EXPECT_EQ(none.size() + none.bytes(), 0);
    EXPECT_THAT(none.split(stream), testing::IsEmpty());
  }
  EXPECT_EQ(device.counters().allocations, before);
}

TEST_P(Grids, AGivenResourceIsUsed) {
  const auto own = device.memory_resource();
  const WatchedMemory watched{device};
  const auto resource = device.memory_resource();
  device.set_memory_resource(own);
  {
    const Bytes& grid = assorted_grids()[0];
    const GridStorage plain{stream, grid};
    EXPECT_THAT(watched.log().live, testing::IsEmpty());
    const std::vector<GridStorage> made{{stream, grid, {}, resource},
                                        plain.to(stream, resource),
                                        plain.select(stream, {0}, resource),
                                        plain.slice(stream, 0, 1, resource),
                                        plain.split(stream, resource)[0],
                                        plain.standalone(stream, 0, BlindData::keep, resource),
                                        GridStorage::merge(stream, {plain}, resource)};
    EXPECT_EQ(watched.log().live.size(), made.size());
    for (const GridStorage& storage : made) EXPECT_TRUE(same_bytes(contents(storage), grid));
  }
  EXPECT_THAT(watched.log().live, testing::IsEmpty());
  EXPECT_EQ(watched.log().wrong_frees, 0);

  const Stream elsewhere{device.is_cpu() ? Device::open("check:1") : Device::cpu()};
  EXPECT_ERROR(GridStorage{stream}.to(elsewhere, resource), InvalidArgument,
               "the memory resource is bound to " + device.name());
}

TEST_P(Grids, MovingBetweenDevicesIsExplicit) {
  const Bytes whole = upstream::merge(assorted_grids());
  const Stream elsewhere{device.is_cpu() ? Device::open("check:1")
                                         : peer_of(device).value_or(Device::cpu())};
  const GridStorage there = GridStorage{stream, whole}.to(elsewhere);
  EXPECT_EQ(there.stream(), elsewhere);
  EXPECT_TRUE(same_bytes(contents(there.to(stream)), whole));
  EXPECT_ERROR(GridStorage::merge(stream, {there}), InvalidArgument, "copy them first");
  EXPECT_ERROR(there.select(stream, {0}), InvalidArgument, "are on " + elsewhere.device().name());
  EXPECT_ERROR(there.access(stream), InvalidArgument, "copy them first");
  EXPECT_ERROR(there.to_dense(stream, 0), InvalidArgument, "copy them first");
}

}  // namespace
}  // namespace qferry::test
