// The command under a launcher, beside the command alone.
#include <sstream>

#include "tests/support/command.hpp"

namespace qferry::test {
namespace {

using testing::HasSubstr;

std::string launcher(int ranks) { return QFERRY_MPIEXEC " " + std::to_string(ranks); }

class Ranks : public testing::Test {
 protected:
  /// Seven rows, of which 1 and 2 lack a value.
  Ranks() {
    write("gaps.csv", "a,b,c\n1,2,3\n,1,1\n2,,2\n3,1,0\n\n0,1,4\n5,5,1\n2,7,1\n");
    write("rows.npy", npy_of(random_samples(random, "iqp", 11, 9)));
  }

  static std::string npy_of(const Rows<double>& rows) {
    return npy_file("<f8",
                    (testing::Message{} << '(' << rows.shape.rows << ", " << rows.shape.cols << ')')
                        .GetString(),
                    bytes_of(rows.values));
  }

  void write(const std::string& name, const std::string& content) {
    static_cast<void>(folder.write(name, content));
  }

  /// Gives what the ranks have said.
  std::string run_both(int ranks, const std::string& arguments) {
    EXPECT_EQ(run_command(folder, arguments + " -o alone.npy").status, 0);
    const Result result = run_command(folder, arguments + " -o shared.npy", launcher(ranks));
    EXPECT_EQ(result.status, 0) << result.err;
    return result.err;
  }

  std::string expect_same_bits(int ranks, const std::string& arguments) {
    std::string said = run_both(ranks, "encode " + arguments);
    EXPECT_TRUE(folder.read("alone.npy") == folder.read("shared.npy"))
        << ranks << ": " << arguments;
    return said;
  }

  void expect_same_matrix(int ranks, const std::string& arguments) {
    run_both(ranks, "kernel --dtype float64 " + arguments);
    const HostArray alone = read_table(folder.path("alone.npy"));
    const HostArray shared = read_table(folder.path("shared.npy"));
    EXPECT_EQ(shared.shape(), alone.shape());
    const auto expected = alone.values<double>();
    const auto actual = shared.values<double>();
    EXPECT_THAT(std::vector(actual.begin(), actual.end()),
                testing::Pointwise(testing::DoubleNear(1e-13),
                                   std::vector(expected.begin(), expected.end())));
  }

  /// Has each rank print its status and message, since a launcher ends the rest when one fails.
  void expect_failure(const std::string& arguments, const std::string& message,
                      const std::string& before = "", const std::string& status = "1") {
    write("out.npy", "old");
    const std::vector<std::string> names = folder.names();
    const std::string wrapper = " sh -c 'r=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}; " + before +
                                R"( said=$("$0" "$@" 2>&1); echo "$? $said"')";
    const Result result = run_command(folder, arguments, launcher(3) + wrapper);
    std::vector<std::string> endings;
    std::istringstream said{result.out};
    for (std::string line; std::getline(said, line);) {
      if (line.starts_with(status)) endings.push_back(line);
    }
    const std::string start = status == "1" ? "1 qferry: " : status + " ";  // usage has no name
    const auto explains = testing::AllOf(testing::StartsWith(start), HasSubstr(message));
    EXPECT_THAT(endings, testing::UnorderedElementsAre(explains, status + " ", status + " "))
        << result.err;
    EXPECT_EQ(folder.read("out.npy"), "old");
    EXPECT_EQ(folder.names(), names);
  }

  std::mt19937_64 random{10};
  ScratchFolder folder;
};

TEST_F(Ranks, WriteTheStatesOfOneProcessBitForBit) {
  for (int ranks = 1; ranks <= 4; ++ranks) expect_same_bits(ranks, "rows.npy --encoding iqp");
}

TEST_F(Ranks, ShareTextAndRowsThatAreDropped) {
  EXPECT_THAT(expect_same_bits(3, "gaps.csv --nulls zero"), HasSubstr("filled 2 rows"));
  EXPECT_THAT(expect_same_bits(4, "gaps.csv --nulls drop --encoding qiskit-zz"),
              testing::AllOf(HasSubstr("dropped 2 rows"), HasSubstr("5 x 8 complex64")));
}

TEST_F(Ranks, MayOutnumberTheRows) {
  write("two.csv", "3,4\n1,2\n");
  write("one.npy", npy_file("<f8", "(2,)", bytes_of(std::vector{3.0, 4.0})));
  expect_same_bits(4, "two.csv");
  expect_same_bits(3, "one.npy --dtype complex128");
  expect_same_matrix(4, "one.npy --against two.csv");
}

TEST_F(Ranks, WorkOutOneKernelMatrixAndItsPicture) {
  expect_same_matrix(3, "rows.npy --encoding iqp");
  const HostArray square = read_table(folder.path("shared.npy"));
  for (int i = 0; i < 11; ++i) EXPECT_EQ(square.values<double>()[std::size_t{12} * i], 1);
  write("other.csv", "a,b,c\n1,1,2\n0,3,1\n");
  const std::string arguments = "gaps.csv --against other.csv --nulls drop --encoding angle";
  expect_same_matrix(4, arguments + " --plot shared.png");
  EXPECT_EQ(run_command(folder, "kernel --dtype float64 --plot alone.png " + arguments).status, 0);
  EXPECT_TRUE(folder.read("shared.png") == folder.read("alone.png"));
}

TEST_F(Ranks, PrintOnce) {
  const std::string preview = "encode rows.npy --encoding iqp";
  EXPECT_EQ(run_command(folder, preview, launcher(3)).out, run_command(folder, preview).out);
}

TEST_F(Ranks, AllHearOfTheFirstBadRow) {
  auto samples = random_samples(random, "angle", 9, 2);
  samples.at(4, 1) = samples.at(8, 0) = NAN;
  write("bad.npy", npy_of(samples));
  expect_failure("encode bad.npy -o out.npy", "bad.npy: row 4: a value is NaN");
  expect_failure("kernel bad.npy --against bad.npy -o out.npy", "bad.npy: row 4: a value is NaN");
}

TEST_F(Ranks, AllHearOfOneRanksFailedWriteOrLackOfMemory) {
  // Large, since MPI keeps files of its own under the same limit.
  write("many.npy", npy_of(random_samples(random, "angle", 600, 14)));
  expect_failure("encode many.npy --encoding angle -o out.npy", "File too large (rank 2)",
                 "[ $r != 2 ] || ulimit -f 65536;");
  write("tall.npy", npy_of(random_samples(random, "angle", 1, 46)));
  expect_failure("encode tall.npy --encoding angle -o /dev/null", "out of memory");
}

TEST_F(Ranks, OfAnyLauncherNeverEachDoTheWholeJob) {
  // MPI counts one process here, as it does under the launcher of another MPI.
  for (const char* launcher : {"FLUX_JOB_SIZE=2", "FLUX_JOB_SIZE=2 SLURM_STEP_NUM_TASKS=1",
                               "PALS_RANKID=1", "PALS_RANKID=0 PALS_LOCAL_SIZE=2"}) {
    const Result result = run_command(folder, "encode rows.npy -o whole.npy", launcher);
    EXPECT_THAT(result.err, testing::HasSubstr("2 processes were launched")) << launcher;
    EXPECT_FALSE(exists(folder.path("whole.npy"))) << launcher;
  }
  const std::string only_rank = "PALS_RANKID=0 PALS_LOCAL_SIZE=1";
  EXPECT_EQ(run_command(folder, "encode rows.npy -o whole.npy", only_rank).status, 0);
}

TEST_F(Ranks, RefuseWhatTheyCannotShare) {
  expect_failure("encode - -o out.npy", "cannot read one pipe");
  expect_failure("encode absent.csv -o out.npy", "absent.csv: No such file");
  expect_failure("encode rows.npy --qbits 3", "--qbits", "", "2");
  expect_failure("encode rows.npy -o /dev/stdout", "several ranks cannot write");
  expect_failure("encode rows.npy -o", "different arguments", R"(set -- "$@" $r.npy;)");
  EXPECT_EQ(run_command(folder, "devices", "OMPI_COMM_WORLD_SIZE=2").status, 0);
  const std::string as_one_of_two = "OMPI_COMM_WORLD_SIZE=2 QFERRY_ALONE=1";
  EXPECT_EQ(run_command(folder, "encode rows.npy -o out.npy", as_one_of_two).status, 0);
}

}  // namespace
}  // namespace qferry::test
