// The command loses no file.
#include "tests/support/command.hpp"

namespace qferry::test {
namespace {

class CommandOutput : public testing::Test {
 protected:
  CommandOutput() {
    create_directory(folder.path("parts"));
    for (const char* name : {"t.csv", "parts/a.csv"}) static_cast<void>(folder.write(name, table));
  }

  Result on_cpu(const std::string& arguments) {
    return run_command(folder, arguments + " --device cpu");
  }

  static constexpr std::string_view table = "1,2\n3,4\n";
  ScratchFolder folder;
};

TEST_F(CommandOutput, IsNeverAnInputUnderAnyName) {
  std::filesystem::create_symlink("t.csv", folder.path("link"));
  for (const char* line : {"encode t.csv -o ./t.csv", "encode - -o t.csv < t.csv",
                           "encode t.csv -o link", "encode parts -o parts/a.csv",
                           "kernel parts --against t.csv -o t.csv", "kernel t.csv --plot t.csv"}) {
    const Result result = on_cpu(line);
    EXPECT_EQ(result.status, 2) << line;
    EXPECT_THAT(result.err, testing::HasSubstr("the input")) << line;
    EXPECT_EQ(folder.read("t.csv"), table);
    EXPECT_EQ(folder.read("parts/a.csv"), table);
  }
}

TEST_F(CommandOutput, CannotJoinTheFolderThatIsRead) {
  EXPECT_THAT(on_cpu("encode parts -o parts/states.npy").err,
              testing::HasSubstr("write outside that folder"));
  EXPECT_FALSE(exists(folder.path("parts/states.npy")));
}

TEST_F(CommandOutput, ADashIsStandardOutputAndAppendingAppends) {
  ASSERT_EQ(on_cpu("encode t.csv -o states.npy").status, 0);
  EXPECT_EQ(on_cpu("encode t.csv -o -").out, folder.read("states.npy"));
  static_cast<void>(folder.write("log", "earlier"));
  const std::string appending = R"(sh -c '"$0" "$@" >> log')";
  EXPECT_EQ(run_command(folder, "encode t.csv --device cpu -o /dev/stdout", appending).status, 0);
  EXPECT_EQ(folder.read("log"), "earlier" + folder.read("states.npy"));
}

TEST_F(CommandOutput, ARunThatFailsReplacesNone) {
  for (const char* outputs : {"-o old --plot /dev/full", "-o /dev/full --plot old"}) {
    static_cast<void>(folder.write("old", "old"));
    EXPECT_EQ(on_cpu(std::string{"kernel t.csv "} + outputs).status, 1);
    EXPECT_EQ(folder.read("old"), "old");
  }
}

TEST_F(CommandOutput, AKernelMatrixSaysWhichEncodingItTookUnasked) {
  EXPECT_THAT(on_cpu("kernel t.csv -o K.npy").err, testing::HasSubstr("--encoding"));
  EXPECT_THAT(on_cpu("kernel t.csv -o K.npy --encoding angle").err,
              testing::Not(testing::HasSubstr("--encoding")));
}

}  // namespace
}  // namespace qferry::test
