// Whole tables: on the host, as one array of states, and into a file.
#include <sstream>

#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(WholeTable);

/// At this width the states dwarf their samples, so that a file's rows are validated first.
constexpr int wide_qubits = 10;

std::string csv_of(const Rows<double>& samples) {
  std::ostringstream text;
  text.precision(17);
  for (std::int64_t i = 0; i < std::ssize(samples.values); ++i)
    text << samples.values[i] << ((i + 1) % samples.shape.cols == 0 ? '\n' : ',');
  return text.str();
}

TEST(Table, TellsItsNamesAndWhatItLeftOut) {
  const ScratchFolder folder;
  const Table table{folder.write("t.csv", "z,x,y\n3,1,2\n6,,5\n9,7,8\n"),
                    {.nulls = Nulls::drop},
                    TableUse::points};
  const HostArray points = table.values();
  EXPECT_THAT(points.values<double>(), testing::ElementsAre(1, 2, 3, 7, 8, 9));
  EXPECT_EQ(table.progress().dropped_rows, 1);
  EXPECT_ERROR(table.blaming([] { throw BadRow{1, "it is odd"}; }), BadRow, "(line 4): it is odd");

  const Table named{folder.write("u.csv", "a,b\n1,2\n0,0\n")};
  EXPECT_THAT(named.names(), testing::ElementsAre("a", "b"));
  EXPECT_ERROR(named.validate(Amplitude{}, 1), BadRow, "row 1 (line 3): all values are zero");
  EXPECT_ERROR(require_same_columns(named.names(), {"b", "a"}), InvalidArgument, "columns");
}

TEST_P(WholeTable, IsEncodedFromArraysThatHaveAnOwner) {
  const auto samples = std::make_shared<Rows<double>>(random_samples(random, "angle", 300, 3));
  const ConstView view = *samples;
  EXPECT_ERROR(TableSource{TableArrays{view}}, InvalidArgument, "owner");
  const EncodedTable all =
      encode_table(stream, TableSource{TableArrays{view.owned_by(samples)}}, Angle{});
  EXPECT_EQ(all.progress.rows, 300);
  EXPECT_TRUE(matches_oracle(all.states, *samples, "angle"));
}

TEST_P(WholeTable, TextIsParsedOnceThoughItsRowsAreValidatedFirst) {
  const ScratchFolder folder;
  const Rows<double> samples = random_samples(random, "angle", 40, wide_qubits);
  const auto path = folder.write("t.csv", csv_of(samples));
  bool has_validated = false;
  // A second reading would find no file.
  const auto remove_it = [&](const LoadProgress& progress) {
    has_validated |= progress.is_validating;
    std::filesystem::remove(path);
  };
  FileEncoder encoder{device, path, Angle{}, {.table = {.watcher = remove_it}}};
  EXPECT_EQ(encoder.write(folder.path("out.npy")).rows, 40);
  EXPECT_TRUE(has_validated);
  EXPECT_TRUE(matches_oracle(Array{stream, read_table(folder.path("out.npy"))}, samples, "angle"));
  EXPECT_THAT(folder.names(), testing::ElementsAre("out.npy"));
  EXPECT_ERROR(encoder.write(folder.path("again.npy")), InvalidArgument, "one pass");
}

TEST_P(WholeTable, ARowThatOnlyAKernelFindsBadKeepsItsLine) {
  const ScratchFolder folder;
  Rows<double> samples = random_samples(random, "angle", 40, wide_qubits);
  samples.at(31, 0) = samples.at(31, 1) = 1e200;  // their product overflows
  const auto path = folder.write("t.csv", "\n\n" + csv_of(samples));
  EXPECT_ERROR((FileEncoder{device, path, QiskitZz{}}.write(folder.path("out.npy"))), BadRow,
               "t.csv: row 31 (line 34)");
  EXPECT_THAT(folder.names(), testing::ElementsAre("t.csv"));
}

TEST_P(WholeTable, AWriterTakesRowsInPiecesAndKeepsTheOldFileUntilItCommits) {
  const ScratchFolder folder;
  const auto path = folder.write("out.npy", "old");
  const Rows<float> rows{{2, 2}, {1, 2, 3, 4}};
  {
    NpyWriter short_one{path, {3, 2, DType::float32}};
    short_one.append(Array{stream, rows});
    EXPECT_ERROR(short_one.append(Array{stream, rows.as<double>()}), InvalidArgument, "float64");
    EXPECT_THROW(short_one.commit(), InvalidArgument);
  }
  EXPECT_EQ(folder.read("out.npy"), "old");

  NpyWriter writer{path, {std::nullopt, 2, DType::float32}};
  writer.append(Array{stream, rows});
  writer.append(std::as_bytes(rows.row(0)));
  writer.commit();
  const HostArray read = read_table(path);
  EXPECT_EQ(read.shape(), (Shape{3, 2}));
  EXPECT_THAT(read.values<float>(), testing::ElementsAre(1, 2, 3, 4, 1, 2));
}

}  // namespace
}  // namespace qferry::test
