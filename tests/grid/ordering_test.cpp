// The promises of docs/ordering.md, for grids.
#include "tests/grid/support.hpp"
#include "tests/support/gate.hpp"

namespace qferry::test {
namespace {

class GridOrder : public OnEachDevice {
 protected:
  /// Runs every kernel and fills every pool, since a first use may wait for the device.
  GridOrder() {
    for (const Stream& on : {stream, other, third}) {
      std::vector<GridStorage> copies(16, storage);
      for (GridStorage& copy : copies)
        copy = GridStorage::merge(on, {storage, storage}).standalone(on, 0);
      storage.sample(on, 0, points).wait();
      storage.lookup(on, 0, voxels).wait();
      storage.to_dense(on, 0).wait();
    }
  }

  /// Takes and spoils the blocks that `on` has free.
  void overwrite_free_blocks(const Stream& on) const {
    for (int i = 0; i < 3; ++i) static_cast<void>(decoy.to(on));
  }

  Stream other{device};
  Stream third{device};
  Bytes grid = built({.name = "wanted"});
  GridStorage storage{stream, grid};
  GridStorage decoy{stream, built({.name = "decoy", .voxels = {{5, 5, 5}}})};
  Array points{stream, Rows<float>{{1, 3}, {1, 2, 3}}};
  Array voxels{stream, Rows<int>{{1, 3}, {1, 2, 3}}};
};
INSTANTIATE_TEST_SUITE_P(On, GridOrder, testing::ValuesIn(tested_devices()), name_after_device);

TEST_P(GridOrder, ManagedGridsServeTheHostAndEveryGpuOnceTheyAreWritten) {
  if (!has_managed_memory(device)) GTEST_SKIP() << "the device has no managed memory";
  const auto resource = managed_resource(device);
  static_cast<void>(storage.to(stream, resource));
  const HostArray expected = storage.sample(stream, 0, points).to_host();
  const Stream host{Device::cpu()};
  Gate gate{stream};
  const GridStorage shared = storage.to(stream, resource);
  gate.open_soon();
  {
    const GridAccess access = shared.access(host);
    EXPECT_EQ(std::memcmp(access.data(0), grid.data(), grid.size()), 0);
  }
  for (const Stream& on : {host, Stream{peer_of(device).value_or(device)}}) {
    const GridStorage merged = GridStorage::merge(on, {shared, shared});
    for (const GridStorage& grids : {shared, merged}) {
      const HostArray found = grids.sample(on, 0, Rows<float>{{1, 3}, {1, 2, 3}}).to_host();
      EXPECT_EQ(found.values<float>()[0], expected.values<float>()[0]);
    }
  }
}

TEST_P(GridOrder, AMergeWaitsForEverySourceAndTheHostForNone) {
  for (const bool first_opens_first : {false, true}) {
    const GridStorage seeds[] = {storage.to(other), decoy.to(third)};
    Gate first{other};
    Gate second{third};
    const std::uint64_t syncs = checker_counts().host_syncs;
    const GridStorage merged = GridStorage::merge(stream, {seeds[0].to(other), seeds[1].to(third)});
    const GridStorage chosen = merged.select(stream, {1, 0});
    const GridStorage part = chosen.split(stream)[1].standalone(stream, 0);
    EXPECT_EQ(checker_counts().host_syncs, syncs);
    (first_opens_first ? first : second).open();
    EXPECT_TRUE(is_held(stream));
    first.open();
    second.open();
    EXPECT_TRUE(same_bytes(contents(part), grid));
    EXPECT_TRUE(same_bytes(contents(merged), upstream::merge({grid, contents(decoy)})));
  }
}

TEST_P(GridOrder, ASourceMayBeDroppedAtOnce) {
  using Copy = GridStorage (*)(const GridStorage&, const Stream&);
  const Copy copies[] = {
      [](const GridStorage& from, const Stream& on) { return from.to(on); },
      [](const GridStorage& from, const Stream& on) { return GridStorage::merge(on, {from}); },
      [](const GridStorage& from, const Stream& on) { return from.split(on)[0]; }};
  for (const Copy copy : copies) {
    std::optional<GridStorage> source = storage.to(stream);
    Gate gate{other};
    const GridStorage result = copy(*source, other);
    source.reset();
    overwrite_free_blocks(stream);
    EXPECT_TRUE(is_held(stream));
    gate.open();
    EXPECT_TRUE(same_bytes(contents(result), grid));
  }
}

TEST_P(GridOrder, SoMayOneOfAnotherDevice) {
  const std::optional<Device> peer = peer_of(device);
  if (!peer) GTEST_SKIP() << "there is no second device like " << device;
  const Stream there{*peer};
  std::optional<GridStorage> source = storage.to(stream);
  Gate gate{there};
  const GridStorage result = source->to(there);
  source.reset();
  overwrite_free_blocks(stream);
  EXPECT_TRUE(is_held(stream));
  gate.open();
  EXPECT_TRUE(same_bytes(contents(result), grid));
}

TEST_P(GridOrder, ValuesWaitForTheGridAndKeepIt) {
  const GridStorage seed = storage.to(third);
  Gate gate{third};
  std::optional<GridStorage> late = seed.to(third);
  const Array results[] = {late->sample(other, 0, points), late->lookup(other, 0, voxels),
                           late->to_dense(other, 0)};
  late.reset();
  overwrite_free_blocks(third);
  EXPECT_TRUE(is_held(other));
  gate.open();
  for (const Array& result : results) {
    const HostArray values = result.to_host();
    EXPECT_THAT(values.values<float>(),
                testing::ElementsAre(new_nanovdb().lookup(grid, {{1, 2, 3}})[0]));
  }
}

TEST_P(GridOrder, AnAdoptedBlocksOwnerOutlivesTheWorkOfEveryStream) {
  auto owner = std::make_shared<Array>(stream, host_view(std::span{grid}));
  const std::weak_ptr<Array> watched = owner;
  const std::uint8_t* data = nullptr;
  {
    const auto access = owner->access<const std::uint8_t>(stream);
    data = access.data();
  }
  const std::array layout{storage.place(0)};
  std::optional<GridStorage> adopted =
      GridStorage::adopt(stream, device_view(device, data, owner->shape()).owned_by(owner), layout);
  owner.reset();

  Gate gate{other};
  const GridStorage copy = adopted->select(other, {0});
  adopted.reset();
  third.sync();
  EXPECT_FALSE(watched.expired());
  gate.open();
  EXPECT_TRUE(same_bytes(contents(copy), grid));
  stream.sync();
  EXPECT_TRUE(watched.expired());
}

}  // namespace
}  // namespace qferry::test
