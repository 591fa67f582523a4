#include "tests/grid/support.hpp"

namespace qferry::test {
namespace {

class Adopt : public OnEachDevice {
 protected:
  Adopt() {
    std::size_t offset = 0;
    for (const Bytes& grid : assorted_grids()) {
      layout.push_back({offset, grid.size(), new_nanovdb().describe(grid).type});
      offset += grid.size();
    }
  }

  Array on_device(const Bytes& bytes) { return {stream, host_view(std::span{bytes})}; }

  Bytes whole = upstream::merge(assorted_grids());
  Array memory = on_device(whole);
  std::vector<GridPlace> layout;
};
INSTANTIATE_TEST_SUITE_P(On, Adopt, testing::ValuesIn(tested_devices()), name_after_device);

TEST_P(Adopt, TakesTheMemoryInPlace) {
  const std::uint64_t allocations = device.counters().allocations;
  const GridStorage storage = GridStorage::adopt(stream, memory, layout);
  EXPECT_EQ(device.counters().allocations, allocations);
  {
    const GridAccess grids = storage.access(stream);
    const auto bytes = memory.access<const std::uint8_t>(stream);
    EXPECT_EQ(grids.data(0), bytes.data());
  }
  EXPECT_EQ(storage.info(0).box, (VoxelBox{{-1, 0, 0}, {9, 9, 9}}));
  EXPECT_EQ(storage.info(4).name, std::string(300, 'n'));
  EXPECT_TRUE(same_bytes(contents(GridStorage::merge(stream, {storage, storage})),
                         upstream::merge({whole, whole})));

  const auto bare =
      new_nanovdb().describe(contents(storage.standalone(stream, 4, BlindData::drop)));
  EXPECT_TRUE(bare.checksum_is_right);
  EXPECT_EQ(bare.checksum, device.is_cpu() ? Checksum::full : Checksum::head);
}

TEST_P(Adopt, ABoxThatIsNotStoredIsFoundOnlyOnTheHost) {
  const Bytes boxless = built({.type = GridType::int32, .has_statistics = false});
  const GridStorage read{stream, boxless};
  const GridStorage adopted =
      GridStorage::adopt(stream, on_device(boxless), std::array{read.place(0)});
  if (device.is_cpu()) {
    EXPECT_EQ(adopted.to_dense(stream, 0).shape(), read.to_dense(stream, 0).shape());
  } else {
    EXPECT_ERROR(adopted.to_dense(stream, 0), InvalidArgument, "without a bounding box");
  }
}

TEST_P(Adopt, GridsThatWereNumberedApartAreWrittenAsOneBatch) {
  const ScratchFolder folder;
  GridStorage::adopt(stream, on_device(joined(assorted_grids())), layout)
      .write(folder.path("raw"), GridCodec::raw);
  EXPECT_TRUE(same_bytes(bytes_in(folder.read("raw")), whole));
}

TEST_P(Adopt, ALayoutMustCoverTheMemoryExactly) {
  const auto expect_refused = [&](const auto& change, const std::string& cause) {
    std::vector<GridPlace> wrong = layout;
    change(wrong);
    EXPECT_ERROR(GridStorage::adopt(stream, memory, wrong), InvalidArgument, cause);
  };
  expect_refused([](auto& places) { places[1].offset += 32; }, "leaves a gap after");
  expect_refused([](auto& places) { places[1].offset -= 32; }, "overlaps");
  expect_refused([](auto& places) { places[1].offset += 8; }, "must be aligned to 32");
  expect_refused([](auto& places) { places[4].bytes -= 8; }, "must be aligned to 32");
  expect_refused([](auto& places) { places[1].bytes = ~std::size_t{31}; }, "overflow");
  expect_refused([](auto& places) { places[4].bytes += 32; }, "grid 4: it ends at byte");
  expect_refused([](auto& places) { places.pop_back(); }, "describes only");
  expect_refused([](auto& places) { places.clear(); }, "describes only 0 of");
  expect_refused([](auto& places) { places[1].type = GridType::float32; },
                 "grid 1: the type is Vec3f in the header, but float in the layout");
  expect_refused(
      [](auto& places) {
        places[3].bytes += places[4].bytes;
        places.pop_back();
      },
      "grid 3: the grid size is");
  expect_refused(
      [](auto& places) {
        places.insert(places.begin(), GridPlace{0, 0, GridType::float32});
      },
      "grid 0: the grid size (0)");
}

TEST_P(Adopt, TheMemoryMustBeGridsAlignedOwnedAndOnTheDevice) {
  EXPECT_ERROR(GridStorage::adopt(stream, on_device(Bytes(whole.size())), layout), InvalidArgument,
               "grid 0: the magic number");
  EXPECT_ERROR(GridStorage::adopt(stream, on_device(changed(whole, 41, '?')), layout),
               InvalidArgument, "grid 0: the head checksum");
  const auto access = memory.access<const std::uint8_t>(stream);
  const auto owner = std::make_shared<Array>(memory);
  const auto view = [&](std::int64_t offset, std::int64_t bytes) {
    return device_view(device, access.data() + offset, {1, bytes});
  };
  EXPECT_ERROR(GridStorage::adopt(stream, view(16, 736).owned_by(owner), layout), InvalidArgument,
               "not aligned to 32");
  EXPECT_ERROR(GridStorage::adopt(stream, view(0, std::ssize(whole)), layout), InvalidArgument,
               "no owner");
  const Stream elsewhere{device.is_cpu() ? Device::open("check:1") : Device::cpu()};
  EXPECT_ERROR(GridStorage::adopt(elsewhere, memory, layout), InvalidArgument,
               "the memory is on " + device.name());
}

}  // namespace
}  // namespace qferry::test
