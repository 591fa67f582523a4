#include <zlib.h>
#ifdef NANOVDB_USE_BLOSC
#include <blosc.h>
#endif

#include <fstream>
#include <thread>

#include "tests/grid/support.hpp"

namespace qferry::test {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

// From the format's description, and not from the library.
constexpr std::size_t size_at = 32;
constexpr std::size_t blind_offset_at = 640;
constexpr std::size_t tree_at = 672;
constexpr std::size_t leaf_count_at = tree_at + 32;
constexpr std::size_t root_at = 736;
constexpr std::size_t metadata_at = 16;

/// Files are read for a device of the checker, which must see none of a bad one.
class BadGridFile : public testing::Test {
 protected:
  void expect_refused(const Bytes& file, const std::string& cause,
                      const GridReadOptions& options = {}) {
    const auto path = folder.write("bad.nvdb", text_of(file));
    const std::uint64_t allocations = stream.device().counters().allocations;
    EXPECT_ERROR(GridStorage::read(stream, path, options), InvalidArgument, cause);
    EXPECT_EQ(stream.device().counters().allocations, allocations);
  }

  /// As the second of a raw file's grids.
  void expect_bad_grid(const Bytes& bad, const std::string& cause) {
    expect_refused(joined({assorted_grids()[2], bad}), "bad.nvdb: grid 1: " + cause);
  }

  Bytes file_of(const Bytes& grids, GridCodec codec = GridCodec::none) {
    new_nanovdb().write(folder.path("good"), {grids}, static_cast<int>(codec));
    return bytes_in(folder.read("good"));
  }

  /// `grid`'s file, whose ZIP data is `start` and then `zeros` more bytes, and which claims `size`.
  Bytes zipped(const Bytes& start, std::size_t zeros, U64 size) {
    Bytes data(start.size() + zeros / 100 + 1000);
    z_stream zip{};
    deflateInit(&zip, Z_BEST_SPEED);
    zip.next_out = reinterpret_cast<Bytef*>(data.data());
    zip.avail_out = data.size();
    Bytes piece = start;
    for (std::size_t left = zeros + start.size(); left > 0;
         piece.assign(std::min<std::size_t>(left, 1 << 20), {})) {
      zip.next_in = reinterpret_cast<Bytef*>(piece.data());
      zip.avail_in = piece.size();
      left -= piece.size();
      deflate(&zip, left == 0 ? Z_FINISH : Z_NO_FLUSH);
    }
    data.resize(zip.total_out);
    deflateEnd(&zip);
    Bytes head = file_of(grid, GridCodec::zip);
    head.resize(payload_at + 8);
    head = changed(changed(head, metadata_at, size), metadata_at + 8, data.size() + 8);
    return joined({changed(head, payload_at, data.size()), data});
  }

  ScratchFolder folder;
  Stream stream{Device::open("check:0")};
  Bytes grid = built({.checksum = Checksum::off, .voxels = {{0, 0, 0}, {8, 0, 0}}});
  std::size_t payload_at = metadata_at + 176 + sizeof "grid";
  std::size_t upper_at = tree_at + read_at<U64>(grid, tree_at + 16);
  std::size_t lower_at = tree_at + read_at<U64>(grid, tree_at + 8);
};

TEST_F(BadGridFile, OtherFormatsAreNamed) {
  expect_refused({}, "the file is empty");
  expect_refused(bytes_in("\x1f\x8b\x08"), "gzipped");
  expect_refused(bytes_in(" BDV and more"), "OpenVDB");
  expect_refused(bytes_in("0BDVonaN"), "big-endian");
  expect_refused(bytes_in("x,y,z\n1,2,3\n"), "not a NanoVDB file");
  EXPECT_ERROR(GridStorage::read(stream, folder.path("absent")), FileError, "absent");
  EXPECT_ERROR(GridStorage::read(stream, folder.path("")), FileError, "directory");
}

TEST_F(BadGridFile, AFileThatIsCutAnywhereSaysSo) {
  const Bytes two = upstream::merge({assorted_grids()[2], grid});
  std::vector<Bytes> files{two};
  for (const GridCodec codec : file_codecs()) files.push_back(file_of(two, codec));
  for (const Bytes& file : files) {
    for (std::size_t size = 1; size < file.size(); size += 1 + size / 8) {
      const auto path = folder.write("cut", text_of({file.begin(), file.begin() + size}));
      EXPECT_THAT([&] { static_cast<void>(GridStorage::read(stream, path)); },
                  testing::ThrowsMessage<InvalidArgument>(
                      testing::ContainsRegex("grid [01]: .*(cut short|are left)")));
    }
  }
  expect_refused({two.begin(), two.begin() + std::ssize(assorted_grids()[2])},
                 "grid 0: the grid count is 2, but the file is cut short");
  EXPECT_EQ(GridStorage::read(stream, folder.path("bad.nvdb"), {.repair = true}).size(), 1);
}

TEST_F(BadGridFile, TheSegmentsFieldsAreChecked) {
  const Bytes file = file_of(grid);
  expect_refused(changed<U32>(file, 8, 33U << 21), "grid 0: the segment's version is 33.0.0");
  expect_refused(changed<U16>(file, 12, 60000), "grid 0: the segment's grid count is 60000");
  expect_refused(changed<U16>(file, 12, 0), "grid 0: the segment's magic number");
  expect_refused(changed<U16>(file, 14, 9), "grid 0: the segment's codec (9)");
  expect_refused(changed<U64>(file, metadata_at, ~U64{0}), "grid 0: the grid size is 1844");
  expect_refused(changed<U64>(file, metadata_at + 8, 5), "grid 0: the stored size is 5");
  expect_refused(changed<U64>(file, metadata_at + 24, 5), "grid 0: the voxel count in the file's");
  expect_refused(changed<U32>(file, metadata_at + 32, 2), "grid 0: the type in the file's");
  expect_refused(changed<U32>(file, metadata_at + 136, ~0U), "grid 0: the name size is 4294967295");
  expect_refused(changed<U32>(file, metadata_at + 140, 3), "grid 0: the node count in the file's");
  expect_refused(changed<U64>(file, payload_at + size_at, 800),
                 "grid 0: the grid size is 800 in the header");
  expect_refused(joined({file, Bytes(40)}), "grid 1: the segment's magic number");
}

TEST_F(BadGridFile, TheHeadersFieldsAreChecked) {
  expect_bad_grid(changed<U64>(grid, 0, 1), "the magic number");
  expect_bad_grid(changed<U32>(grid, 16, 31U << 21), "the version is 31.0.0");
  expect_bad_grid(changed<U32>(grid, 24, 1), "the grid index (1)");
  expect_bad_grid(changed<U64>(grid, size_at, 0), "the grid size is 0");
  expect_bad_grid(changed<U64>(grid, size_at, grid.size() + 32), "the grid size is");
  std::array<char, 256> endless{};
  endless.fill('x');
  expect_bad_grid(changed(grid, 40, endless), "the name has no end");
  expect_bad_grid(changed<U32>(grid, 648, 1), "the blind metadata offset");
  for (const U64 offset : {U64{0}, U64{72}, U64{grid.size()}, ~U64{0} - 700}) {
    expect_bad_grid(changed(grid, tree_at + 24, offset), "the root offset");
    expect_bad_grid(changed(grid, tree_at, offset), "the leaf offset");
  }
  expect_bad_grid(changed<U32>(grid, leaf_count_at, ~0U), "the leaf count (4294967295) needs more");
  expect_bad_grid(changed<U32>(grid, leaf_count_at, 1),
                  "the leaf count is 1, but the tree has more");
  expect_bad_grid(changed<U32>(grid, root_at + 24, ~0U), "the root's tile count");
  expect_bad_grid(changed<U32>(grid, root_at + 24, 0),
                  "the upper node count is 1, but the tree has 0");
}

TEST_F(BadGridFile, EveryChildOffsetIsChecked) {
  for (const std::size_t at : {root_at + 64 + 8, upper_at + 8256, lower_at + 1088}) {
    for (const std::int64_t offset :
         {std::ssize(grid), INT64_MIN, -std::ssize(grid), std::int64_t{40}}) {
      expect_bad_grid(changed(grid, at, offset), "a child offset (" + std::to_string(offset));
    }
  }
  const Bytes packed = built({.type = GridType::fpn, .checksum = Checksum::off});
  expect_bad_grid(changed<std::uint8_t>(packed, tree_at + read_at<U64>(packed, tree_at) + 15, 0xe0),
                  "the bit width (128)");
}

TEST_F(BadGridFile, BlindDataIsChecked) {
  const Bytes named = built({.name = std::string(319, 'n'), .checksum = Checksum::off});
  const auto entry_at = read_at<U64>(named, blind_offset_at);
  expect_bad_grid(changed<U64>(named, entry_at, named.size()), "the offset (");
  expect_bad_grid(changed<std::int64_t>(named, entry_at, -64), "the offset (-64)");
  expect_bad_grid(changed<U64>(named, entry_at + 8, U64{1} << 62), "the offset (288) and count");
  expect_bad_grid(changed(named, named.size() - 1, 'n'), "the long name has no end");
}

TEST_F(BadGridFile, DamageIsFoundByTheChecksums) {
  for (const upstream::NanoVdb* library : {&new_nanovdb(), &old_nanovdb()}) {
    const Bytes good = library->build({});
    expect_bad_grid(changed(good, 41, '?'), "the head checksum");
    expect_bad_grid(changed(good, good.size() - 4, 1.5F), "the tail checksum");
  }
}

TEST_F(BadGridFile, CompressedDataMustGiveExactlyTheGrid) {
  expect_refused(zipped(grid, 1, grid.size()), "the ZIP data holds more");
  expect_refused(zipped({grid.begin(), grid.end() - 1}, 0, grid.size()), "the ZIP data ends after");
  const Bytes zip = file_of(grid, GridCodec::zip);
  expect_refused(changed<U32>(zip, zip.size() - 4, 0), "grid 0: the ZIP data is damaged");
  expect_refused(changed<U64>(zip, payload_at, ~U64{0}), "grid 0: the compressed length");
  expect_refused(changed<U64>(zip, metadata_at, U64{1} << 40), "bytes of ZIP data can hold");
  if (file_codecs().back() != GridCodec::blosc) return;
  const Bytes blosc = file_of(grid, GridCodec::blosc);
  expect_refused(changed<U64>(blosc, metadata_at, U64{1} << 40), "needs more frames");
  expect_refused(changed<U32>(blosc, payload_at + 8 + 4, 1 << 30),
                 "a BLOSC frame holds 1073741824");
  expect_refused(changed<U32>(blosc, payload_at + 8 + 12, 1 << 30),
                 "BLOSC data has a damaged header");
  expect_refused(changed<U32>(blosc, payload_at + 8 + 16, 1 << 30), "BLOSC data is damaged");
}

#ifdef NANOVDB_USE_BLOSC
TEST_F(BadGridFile, BloscFramesOfAnyItemSizeAreReadButNotOfHugeBlocks) {
  const Bytes large = built({.blind_bytes = 10 << 20});
  const auto file_with = [&](std::size_t item_bytes, std::size_t block_bytes) {
    Bytes frame(large.size() + BLOSC_MAX_OVERHEAD);
    frame.resize(blosc_compress_ctx(5, BLOSC_SHUFFLE, item_bytes, large.size(), large.data(),
                                    frame.data(), frame.size(), "zlib", block_bytes, 1));
    Bytes head = changed(file_of(large, GridCodec::blosc), metadata_at + 8, frame.size() + 8);
    head.resize(payload_at + 8);
    return joined({changed(head, payload_at, frame.size()), frame});
  };
  for (const std::size_t item_bytes : {1, 3, 8, 255}) {
    const auto path = folder.write("good", text_of(file_with(item_bytes, 0)));
    EXPECT_TRUE(same_bytes(contents(GridStorage::read(stream, path)), large)) << item_bytes;
  }
  expect_refused(file_with(255, large.size()), "grid 0: the BLOSC block size");
}
#endif

/// Since the last call.
std::size_t peak_resident_mib() {
  std::ifstream status{"/proc/self/status"};
  std::size_t kib = 0;
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  status >> kib;
  std::ofstream{"/proc/self/clear_refs"} << "5";
  return kib >> 10;
}

TEST_F(BadGridFile, ASmallFileThatInflatesHugelyIsRefusedBeforeItDoes) {
  constexpr std::size_t zeros = 128 << 20;
  const U64 size = grid.size() + zeros;
  const Bytes long_grid = changed(grid, size_at, size);
  const Bytes many_leaves = changed<U32>(long_grid, leaf_count_at, 2 + zeros / 2144);
  const std::vector<std::pair<Bytes, std::string>> bombs{
      {zipped(Bytes(grid.size()), zeros, size), "grid 0: the magic number"},
      {zipped(many_leaves, zeros, size), "the node count in the file's metadata"},
      {changed(zipped(many_leaves, zeros, size), metadata_at + 140, std::array<U32, 3>{}),
       "but the tree has 2"},
      {zipped(changed<U32>(long_grid, 636, 77), zeros, size), "the type in the file's metadata"},
      {zipped(changed<U32>(long_grid, 648, zeros / 288), zeros, size), "the blind data count"},
      {zipped(changed<U32>(long_grid, root_at + 24, zeros / 32), zeros, size),
       "repeats an earlier one"}};
  for (const auto& [file, cause] : bombs) {
    peak_resident_mib();
    const std::size_t before = peak_resident_mib();
    expect_refused(file, cause);
    EXPECT_LT(peak_resident_mib(), before + 64) << cause;  // a sanitizer's own share is 16 MiB
  }
  expect_refused(zipped(long_grid, zeros, size), "past the limit of 1", {.max_bytes = 1 << 20});
}

TEST_F(BadGridFile, SpareCapacityCountsAgainstTheLimitAlone) {
  const Bytes roomy = upstream::lengthen(built({}), 8 << 20);
  const auto path = folder.write("roomy.nvdb", text_of(file_of(roomy, GridCodec::zip)));
  EXPECT_TRUE(same_bytes(contents(GridStorage::read(stream, path)), roomy));
  expect_refused(roomy, "past the limit of 4", {.max_bytes = 4 << 20});
}

TEST_F(BadGridFile, OnlyAGridWithFvdbsBlindDataMayHaveStaleChecksums) {
  const Bytes summed = built({.blind_bytes = 64});
  const Bytes stale = changed(summed, 40, std::to_array("renamed"));
  expect_bad_grid(stale, "the head checksum is wrong");
  const std::size_t blind_name_at = read_at<U64>(summed, blind_offset_at) + 32;
  const Bytes of_fvdb = changed(stale, blind_name_at, std::to_array("fvdb_jdata"));
  const GridStorage read = GridStorage::read(stream, folder.write("a.nvdb", text_of(of_fvdb)));
  EXPECT_EQ(read.info(0).name, "renamed");
  EXPECT_TRUE(new_nanovdb().describe(contents(read)).checksum_is_right);
}

TEST_F(BadGridFile, AFileThatShrinksWhileItIsReadIsWholeOrAnError) {
  const Bytes roomy = upstream::lengthen(built({.checksum = Checksum::off}), 32 << 20);
  for (int delay = 0; delay < 8; ++delay) {
    const auto path = folder.write("a.nvdb", text_of(roomy));
    const std::jthread cutter{[&] {
      std::this_thread::sleep_for(std::chrono::milliseconds{delay});
      resize_file(path, 1000);
    }};
    try {
      EXPECT_TRUE(same_bytes(contents(GridStorage::read(stream, path)), roomy));
    } catch (const InvalidArgument& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("a.nvdb: .*(changed while|grid size)"));
    }
  }
}

}  // namespace
}  // namespace qferry::test
