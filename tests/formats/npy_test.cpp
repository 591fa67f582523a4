#include <numeric>

#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

class Npy : public testing::Test {
 protected:
  template <class T>
  Rows<T> read(const std::string& content, const TableOptions& options = {}) {
    const HostArray table = read_table(folder.write("array.npy", content), options);
    return {table.shape(), {table.values<T>().begin(), table.values<T>().end()}};
  }

  ScratchFolder folder;
  const std::string six_floats = bytes_of(std::vector<float>{1, 2, 3, 4, 5, 6});
};

TEST_F(Npy, AnyRankBecomesRows) {
  EXPECT_EQ(read<float>(npy_file("<f4", "(2, 3)", six_floats)).shape, (Shape{2, 3}));
  EXPECT_EQ(read<float>(npy_file("<f4", "(6,)", six_floats)).shape, (Shape{1, 6}));
  EXPECT_EQ(read<float>(npy_file("<f4", "(1, 2, 3)", six_floats)).shape, (Shape{1, 6}));
  EXPECT_EQ(read<float>(npy_file("<f4", "()", six_floats.substr(0, 4))).shape, (Shape{1, 1}));
}

TEST_F(Npy, FortranOrderAndChosenColumns) {
  const std::string file = npy_file("<f4", "(2, 3)", six_floats, true);
  EXPECT_THAT(read<float>(file).values, testing::ElementsAre(1, 3, 5, 2, 4, 6));
  EXPECT_THAT(read<float>(file, {.exclude = {"1"}}).values, testing::ElementsAre(1, 5, 2, 6));
  EXPECT_THAT(read<float>(npy_file("<f4", "(2, 3)", six_floats), {.columns = {"2", "0"}}).values,
              testing::ElementsAre(3, 1, 6, 4));
  EXPECT_THAT(read<float>(npy_file("<f4", "(1, 2, 3)", six_floats, true)).values,
              testing::ElementsAre(1, 3, 5, 2, 4, 6));
  EXPECT_ERROR(read<float>(file, {.exclude = {"label"}}), InvalidArgument, "position from 0 to 2");
}

TEST_F(Npy, BigEndianAndVersionTwo) {
  EXPECT_THAT(read<std::int16_t>(npy_file(">i2", "(1, 2)", "\x01\x02\xff\xfe")).values,
              testing::ElementsAre(258, -2));
  const std::string one_and_two{"\x3f\x80\0\0\x40\0\0\0", 8};
  EXPECT_THAT(read<Complex64>(npy_file(">c8", "(1,)", one_and_two)).values,
              testing::ElementsAre(Complex64{1, 2}));
  std::string file = npy_file("<f4", "(2, 3)", six_floats);
  file[6] = 2;
  file.insert(10, 2, '\0');
  EXPECT_THAT(read<float>(file).values, testing::ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Npy, NamesTheCauseOfBadContent) {
  const auto file = [&](const char* descr, const char* shape) {
    return npy_file(descr, shape, six_floats);
  };
  EXPECT_ERROR(read<float>(file("<f4", "(4, 3)")), InvalidArgument, "row 2: the file is truncated");
  EXPECT_ERROR(read<float>(file("<f4", "(100000000000, 3)")), InvalidArgument, "truncated");
  EXPECT_ERROR(read<float>(file("<f4", "(4611686018427387904, 4)")), InvalidArgument, "overflows");
  EXPECT_ERROR(read<float>(file("<f4", "(1, 4294967296, 4294967296)")), InvalidArgument,
               "overflows");
  EXPECT_ERROR(read<float>(file("<f4", "(-2, 3)")), InvalidArgument, "damaged");
  EXPECT_ERROR(read<float>(file("<f4", "(0, 3)")), InvalidArgument, "no rows");
  EXPECT_ERROR(read<float>(file("<f4", "(3, 0)")), InvalidArgument, "empty");
  EXPECT_ERROR(read<float>(file("<f4", "(1, 100000000000)")), InvalidArgument,
               "a row holds at most");
  EXPECT_ERROR(read<float>(std::string{"\x93NUMPY\2\0\0\0\0\1", 12}), InvalidArgument,
               "longer than 1 MiB");
  EXPECT_ERROR(read<float>(file("|O", "(2, 3)")), InvalidArgument, "'|O' is not supported");
  EXPECT_ERROR(read<float>("1,2\n3,4\n"), InvalidArgument, "does not start as a .npy");
}

TEST_F(Npy, EveryTruncationIsRefusedAndNoDamageCrashes) {
  const std::string good = npy_file("<f4", "(2, 3)", six_floats);
  for (std::size_t length = 1; length < good.size(); ++length) {
    EXPECT_ERROR(read<float>(good.substr(0, length)), InvalidArgument, "truncated");
  }
  std::mt19937_64 random{11};
  for (int trial = 0; trial < 2000; ++trial) {
    std::string damaged = good;
    for (int i = 0; i < 2; ++i) damaged[6 + random() % 70] = good[random() % 70];
    try {
      const HostArray table = read_table(folder.write("array.npy", damaged));
      EXPECT_LE(table.shape().rows * table.shape().cols * size_of(table.dtype()), damaged.size());
    } catch (const InvalidArgument& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("array.npy: "));
    }
  }
}

QFERRY_SUITE_ON_EACH_DEVICE(NpyOutput);

TEST_P(NpyOutput, IsByteForByteWhatNumPyWrites) {
  const ScratchFolder folder;
  // More than one piece of the download.
  Rows<Complex128> values{{3, 750000}};
  for (std::size_t i = 0; i < values.values.size(); ++i)
    values.values[i] = {static_cast<double>(i), -0.5};
  write_npy(folder.path("out.npy"), Array{stream, values});
  EXPECT_TRUE(folder.read("out.npy") == npy_file("<c16", "(3, 750000)", bytes_of(values.values)));
}

TEST_P(NpyOutput, ABadRowLeavesTheOldFile) {
  const ScratchFolder folder;
  const auto path = folder.write("out.npy", "old");
  EXPECT_ERROR(write_npy(path, encode(stream, Rows<float>{{1, 2}}, Amplitude{})), BadRow, "row 0");
  EXPECT_EQ(folder.read("out.npy"), "old");
  EXPECT_THAT(folder.names(), testing::ElementsAre("out.npy"));
}

TEST_P(NpyOutput, KeepsALinkAndThePermissions) {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  const auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("real.npy", "old"), owner_only);
  fs::create_symlink("real.npy", folder.path("link.npy"));
  write_npy(folder.path("link.npy"), Array{stream, Rows<std::uint8_t>{{1, 2}, {65, 66}}});
  EXPECT_TRUE(fs::is_symlink(folder.path("link.npy")));
  EXPECT_EQ(folder.read("real.npy"), npy_file("|u1", "(1, 2)", "AB"));
  EXPECT_EQ(fs::status(folder.path("real.npy")).permissions(), owner_only);
}

}  // namespace
}  // namespace qferry::test
