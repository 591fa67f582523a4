#include <algorithm>
#include <fstream>

#include "tests/encode/circuit_oracle.hpp"
#include "tests/support/command.hpp"

namespace qferry::test {
namespace {

using testing::HasSubstr;

std::string tuple_of(Shape shape) {
  return (testing::Message{} << '(' << shape.rows << ", " << shape.cols << ')').GetString();
}

class Command : public OnEachDevice {
 protected:
  Result run(const std::string& arguments, const std::string& before = "") {
    return run_command(folder, arguments, before);
  }

  Result encode_file(const std::string& content, const std::string& arguments,
                     const std::string& before = "") {
    static_cast<void>(folder.write("input", content));
    return run("encode --device " + device.name() + " " + arguments + " input", before);
  }

  /// Reads out.npy without the library, and checks its header on the way.
  template <class Element>
  Array output(Shape shape) {
    const std::string file = folder.read("out.npy");
    const std::string header = npy_file(sizeof(Element) == 8 ? "<c8" : "<c16", tuple_of(shape), "");
    Rows<Element> states{shape};
    EXPECT_EQ(file.substr(0, header.size()), header);
    EXPECT_EQ(file.size(), header.size() + states.values.size() * sizeof(Element));
    file.copy(reinterpret_cast<char*>(states.values.data()), states.values.size() * sizeof(Element),
              header.size());
    return {Stream{Device::cpu()}, states};
  }

  void expect_failure_keeps_old_file(const std::string& content, const std::string& arguments,
                                     const std::string& message, const std::string& before = "") {
    static_cast<void>(folder.write("out.npy", "old"));
    const Result result = encode_file(content, arguments + " -o out.npy", before);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr(message));
    EXPECT_EQ(folder.read("out.npy"), "old");
    EXPECT_THAT(folder.names(), testing::ElementsAre("input", "out.npy"));
  }

  ScratchFolder folder;
};
INSTANTIATE_TEST_SUITE_P(On, Command, testing::ValuesIn(tested_devices()), name_after_device);

TEST_P(Command, ListsTheDevice) {
  const Result result = run("devices");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out.find(device.name()) != std::string::npos, !is_checker(device));
  EXPECT_EQ(result.out.find(device.description()) != std::string::npos, !is_checker(device));
}

TEST_P(Command, EveryEncodingFromNpy) {
  for (const std::string_view encoding : Encoding::names()) {
    const auto samples = random_samples(random, encoding, 5, 3);
    // Indices come as a plain list.
    const std::string shape = encoding == "basis" ? "(5,)" : tuple_of(samples.shape);
    const Result result =
        encode_file(npy_file("<f8", shape, bytes_of(samples.values)),
                    "-o out.npy --qubits 3 --dtype complex128 --encoding " + std::string{encoding});
    ASSERT_EQ(result.status, 0) << result.err;
    EXPECT_TRUE(matches_oracle(output<Complex128>({5, 8}), samples, encoding));
  }
}

TEST_P(Command, SetsTheOptionsOfAnEncoding) {
  const Rows<double> samples{{1, 3}, {0.5, 1, -2}};
  ASSERT_EQ(encode_file("0.5,1,-2\n",
                        "-o out.npy --dtype complex128 --encoding qiskit-pauli --set reps=3 "
                        "--set paulis=Y,ZX --set entanglement=2-0,0-1")
                .status,
            0);
  EXPECT_LE(
      relative_error(read_states(output<Complex128>({1, 8})).values,
                     oracle::qiskit_pauli(samples.values, {{"Y"}, {"ZX", {{2, 0}, {0, 1}}}}, 3, 2)),
      1e-12);

  EXPECT_THAT(encode_file("1,1,0\n", "--encoding basis --set bit_order=big").out,
              HasSubstr("|110>  1.0000"));
  EXPECT_THAT(encode_file("1,0\n1,2\n", "--encoding basis --set bit_order=big").err,
              HasSubstr("neither 0 nor 1"));
  EXPECT_THAT(encode_file("0,0,0\n", "--set pad_with=2").out, HasSubstr("|11>  1.0000"));
  for (const auto& [arguments, text] :
       {std::pair{"--encoding qiskit-z --set rep=2", "qiskit-z takes: reps, alpha"},
        {"--set pad_with", "is not NAME=VALUE"},
        {"--set pad_with=1 --set pad_with=2", "set twice"}}) {
    const Result result = encode_file("1,2\n", arguments);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(text));
  }
}

TEST_P(Command, PreviewsWithoutAnOutputFile) {
  const Result result = encode_file("a,b,name\n3,4,x\n", "--exclude name");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, HasSubstr("|1>  0.6400  " + std::string(40, '#') + "\n  |0>  0.3600  " +
                                    std::string(22, '#')));
  EXPECT_THAT(folder.names(), testing::ElementsAre("input"));
}

TEST_P(Command, JoinsBatchesInOrder) {
  // 128 MiB a state, so each is a batch.
  ASSERT_EQ(encode_file("5\n6\n7\n", "--encoding basis --qubits 24 -o out.npy").status, 0);
  EXPECT_EQ(file_size(folder.path("out.npy")), 128 + (std::size_t{3} << 27));
  std::ifstream file{folder.path("out.npy"), std::ios::binary};
  for (std::int64_t row = 0; row < 3; ++row) {
    float value = 0;
    file.seekg(128 + (row << 27) + 8 * (5 + row))
        .read(reinterpret_cast<char*>(&value), sizeof value);
    EXPECT_EQ(value, 1);
  }
  expect_failure_keeps_old_file("index\n5\n6\n-7\n", "--encoding basis --qubits 24",
                                "row 2 (line 4): the basis index is out");
}

TEST_P(Command, BadInputKeepsTheOldFile) {
  expect_failure_keeps_old_file("a,b\n1,2\nnan,3\n", "", "input: row 1 (line 3): a value is NaN");
  expect_failure_keeps_old_file("1,2\n0,0\n", "", "row 1 (line 2): all values are zero");
  expect_failure_keeps_old_file("", "", "empty");
  expect_failure_keeps_old_file("1,2,3\n", "--qubits 1", "wrong width");
  expect_failure_keeps_old_file("1,2\n", "--qubits 45", "out of memory");
  expect_failure_keeps_old_file("1,2\n", "--qubits 64", "overflows");
}

TEST_P(Command, ALateBadRowIsFoundBeforeAnyStateIsMade) {
  // States this large fit nowhere, so any other order of events gives another message.
  const auto expect = [&](const char* content, const std::string& encoding, const char* message) {
    expect_failure_keeps_old_file(content, "--qubits 45 --encoding " + encoding, message);
  };
  expect("1,0\n0,-0\nnan,1\n", "amplitude", "row 1 (line 2): all values are zero");
  expect("1,0\ninf,nan\n", "amplitude", "row 1 (line 2): a value is NaN");
  expect("0\n-inf\n", "basis", "row 1 (line 2): a value is infinite");
  expect("0\n0.5\n", "basis", "row 1 (line 2): the basis index is not a whole number");
  expect("35184372088831\n35184372088832\n", "basis", "row 1 (line 2): the basis index is out");
  expect_failure_keeps_old_file(
      npy_file("<c8", "(3, 1)", bytes_of(std::vector<float>{1, 0, 0, 1, 0, 0})), "--qubits 45",
      "row 2: all");
}

TEST_P(Command, ReadsAPipeAndWritesOne) {
  // In several batches, so that the header has to wait for the count of rows.
  const std::string rest = "--memory 16M --device " + device.name();
  const Result result = run("encode - -o /dev/stdout " + rest + " | cat >out.npy; true",
                            "yes 3,4 | head -n 70000 | gzip |");
  Rows<double> samples{{70000, 2}};
  for (std::size_t i = 0; i < samples.values.size(); ++i) samples.values[i] = i % 2 == 0 ? 3 : 4;
  EXPECT_TRUE(matches_oracle(output<Complex64>({70000, 2}), samples, "amplitude")) << result.err;
}

TEST_P(Command, CountsWhatItLeavesOutOrFills) {
  const std::string text = ",a,b\n0,3,4\n1,,1\n2,1,\n,,\n";
  const Result dropped = encode_file(text, "--nulls drop -o out.npy");
  EXPECT_THAT(dropped.err, HasSubstr("input: dropped 2 rows with missing values"));
  EXPECT_THAT(dropped.err, HasSubstr("skipped 1 row of empty cells"));
  EXPECT_THAT(dropped.err, HasSubstr("left out column 0"));
  EXPECT_TRUE(matches_oracle(output<Complex64>({1, 2}), {{1, 2}, {3, 4}}, "amplitude"));
  EXPECT_THAT(encode_file(text, "--nulls zero -o out.npy").err, HasSubstr("filled 2 rows"));
  EXPECT_TRUE(matches_oracle(output<Complex64>({3, 2}), {{3, 2}, {3, 4, 0, 1, 1, 0}}, "amplitude"));
}

TEST_P(Command, EstimatesWithoutWorking) {
  const std::string file = npy_file("<f8", "(2, 1)", bytes_of(std::vector<double>{0, 0}));
  const Result result = encode_file(file, "--qubits 30 --estimate -o out.npy");
  EXPECT_THAT(result.out, HasSubstr("2 x 1073741824 complex64"));
  EXPECT_THAT(result.out, HasSubstr("Host memory: up to 32."));
  EXPECT_THAT(folder.names(), testing::ElementsAre("input"));
  expect_failure_keeps_old_file(file, "--qubits 30 --memory 1.5G",
                                "more than the memory budget of 1.5 GiB");
}

TEST_P(Command, WritesThroughAnOpenDescriptor) {
  // The second name sees the states only if the file was written, not replaced.
  EXPECT_EQ(encode_file("1\n", "-o /dev/fd/3 3>first", "touch first && ln first out.npy &&").status,
            0);
  EXPECT_TRUE(matches_oracle(output<Complex64>({1, 2}), {{1, 1}, {1}}, "amplitude"));
}

TEST_P(Command, AFailedWriteKeepsTheOldFile) {
  expect_failure_keeps_old_file("1,2\n", "--qubits 22", "cannot write out.npy: File too large",
                                "ulimit -f 16000;");
  EXPECT_THAT(encode_file("1,2\n", "-o absent/out.npy").err,
              HasSubstr("No such file or directory"));
  EXPECT_THAT(encode_file("1,2\n", "-o /dev/full").err, HasSubstr("No space left"));
}

TEST_P(Command, WrongUsageExitsWithTwo) {
  for (const char* arguments :
       {"--encoding angel", "--dtype float32", "--qubits 0", "--qubits two", "--encoding basis",
        "--device cuda:x", "--frobnicate", "--nulls skip", "--memory lots"}) {
    EXPECT_EQ(encode_file("1\n", arguments).status, 2) << arguments;
  }
  EXPECT_EQ(run("").status, 2);
  EXPECT_EQ(run("encode").status, 2);
}

TEST_P(Command, OptionsTakeTheUsualForms) {
  static_cast<void>(folder.write("-a.csv", "a,b,c\n3,4,9\n"));
  for (const char* arguments : {"encode --columns=a,b -oout.npy -- -a.csv",
                                "encode ./-a.csv --columns a --columns b --output=out.npy",
                                "encode ./-a.csv --exclude c -o=out.npy",
                                "encode --exclude -1 --output out.npy ./-a.csv"}) {
    ASSERT_EQ(run(arguments).status, 0) << arguments;
    EXPECT_NEAR(read_states(output<Complex64>({1, 2})).at(0, 1).real(), 0.8, 1e-6) << arguments;
    remove(folder.path("out.npy"));
  }
  for (const auto& [arguments, cause] :
       {std::pair{"encode a.csv -o", "-o needs a value"},
        {"encode a.csv -o --estimate", "-o needs a value"},
        {"encode a.csv -o --dtype=complex128", "-o needs a value"},
        {"encode a.csv --exclude -o s.npy", "--exclude needs a value"},
        {"encode -output a.csv", "write --output, with two dashes"},
        {"encode a.csv -o s.csv", "--output: it writes a .npy file, and no .csv"},
        {"kernel a.csv --plot k.jpg", "--plot: it writes a .png file, and no .jpg"},
        {"grid merge a.nvdb -o b.vdb", "--output: it writes a .nvdb file, and no .vdb"},
        {"--version encode", "'encode' must come right after 'qferry'"},
        {"encode a.csv -o b -o c", "--output is given more than once"},
        {"encode a.csv b.csv", "'b.csv' is one argument too many; an output goes after -o"},
        {"encode a.csv --enc angle", "qferry encode has no option --enc"},
        {"encode a.csv --estimate=no", "--estimate takes no value"},
        {"encode a.csv --columns ,", "--columns: it names no column"},
        {"encode a.csv --weights w.npy", "--weights requires --circuit"},
        {"measure a.csv", "--observable is required"},
        {"encdoe", "qferry has no subcommand 'encdoe'"}}) {
    const Result result = run(arguments);
    EXPECT_EQ(result.status, 2) << arguments;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
  EXPECT_EQ(run("help").out, run("--help").out);
  EXPECT_THAT(run("--version").out, testing::StartsWith("qferry 0."));
}

TEST_P(Command, HelpListsEachEncodingAndItsOptions) {
  const Result help = run("encode --help");
  EXPECT_EQ(help.status, 0);
  for (const std::string_view name : Encoding::names()) EXPECT_THAT(help.out, HasSubstr(name));
  EXPECT_THAT(help.out, testing::AllOf(HasSubstr("reps"), HasSubstr("reverse_linear")));
}

}  // namespace
}  // namespace qferry::test
