#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/support/command.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(Selftest);

std::map<std::string, std::string> results_in(const nlohmann::json& report) {
  std::map<std::string, std::string> results;
  for (const auto& check : report.at("checks")) results[check.at("name")] = check.at("result");
  return results;
}

// In this process, where ./dev check-gpu runs it under compute-sanitizer.
TEST_P(Selftest, ChecksPass) {
  if (is_emulated(device)) GTEST_SKIP() << "the next test runs them too, and here they are slow";
  const std::vector<SelfCheck> checks = self_checks(device);
  EXPECT_GT(checks.size(), 15);
  for (const SelfCheck& check : checks) {
    if (check.why_skipped.empty()) {
      EXPECT_NO_THROW(check.run()) << check.name;
    }
  }
}

TEST_P(Selftest, PassesAndReportsSpeedsAndVersions) {
  if (is_checker(device)) GTEST_SKIP() << "the checker's speeds mean nothing, and take long";
  const Result result = run_command({}, "selftest --json --device " + device.name());
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  const auto report = nlohmann::json::parse(result.out);
  EXPECT_EQ(report.at("ok"), true);
  EXPECT_EQ(report.at("device"), device.name());
  EXPECT_EQ(report.at("versions").get<std::string>().find("runtime") != std::string::npos,
            is_gpu(device));
  auto results = results_in(report);
  EXPECT_EQ(results.extract("peer copy").mapped(),
            is_gpu(device) && peer_of(device) ? "passed" : "skipped");
  EXPECT_THAT(results, testing::Each(testing::Pair(testing::_, "passed")));
  ASSERT_EQ(report.at("speeds").size(), 3);
  for (const auto& speed : report.at("speeds")) EXPECT_GT(speed.at("over_floor"), 0);
}

TEST(SelftestCommand, NamesWhatItSkipsAndRefusesAnAbsentDevice) {
  const Result result = run_command({}, "selftest --device cpu", "QFERRY_LAPACK=/absent.so");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, testing::HasSubstr("This tests the CPU, and no GPU."));
  EXPECT_THAT(result.out, testing::HasSubstr("skipped  fidelities by BLAS: cannot load"));
  EXPECT_THAT(result.out, testing::EndsWith(" passed, 0 failed, 3 skipped\n"));
  EXPECT_EQ(run_command({}, "selftest --device check:9").status, 1);
}

TEST(SelftestCommand, FailsWhenOneOfOurKernelsLosesABarrier) {
  if (!is_emulated(Device::best())) GTEST_SKIP() << "only the emulator can leave a barrier out";
  std::ifstream source{QFERRY_SOURCE "/backends/gpu/circuit/pass.cu"};
  int barrier = 1;
  for (std::string line; getline(source, line) && !line.ends_with("__syncthreads();");) ++barrier;
  const Result result = run_command(
      {}, "selftest --json", "QFERRY_EMULATOR_OMIT_BARRIER=pass.cu:" + std::to_string(barrier));
  EXPECT_EQ(result.status, 1);
  const auto report = nlohmann::json::parse(result.out);
  EXPECT_EQ(report.at("ok"), false);
  EXPECT_EQ(results_in(report).at("circuits"), "failed");
  EXPECT_EQ(results_in(report).at("encoding angle"), "passed");
}

}  // namespace
}  // namespace qferry::test
