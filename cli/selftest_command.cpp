#include "cli/selftest_command.hpp"

#include <future>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/arguments.hpp"
#include "qferry/qferry.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

/// For one check. A wrong wait on a device hangs, and must be reported too.
constexpr std::chrono::seconds patience{45};

class SelftestReport {
 public:
  SelftestReport(Device device, bool as_json) : as_json_{as_json} {
    const std::string versions = device.versions();
    report_ = {{"qferry", QFERRY_VERSION},
               {"compiler", __VERSION__},
               {"device", device.name()},
               {"description", device.description()},
               {"versions", versions},
               {"checks", nlohmann::json::array()},
               {"speeds", nlohmann::json::array()}};
    if (as_json) return;
    std::cout << device.name() << ": " << device.description() << "\nqferry " QFERRY_VERSION
              << (versions.empty() ? "" : ", ") << versions << '\n';
    if (device.is_cpu()) std::cout << "This tests the CPU, and no GPU.\n";
    std::cout << '\n';
  }

  void add(const std::string& name, const std::string& result, const std::string& cause = "") {
    ++counts_[result];
    report_["checks"].push_back({{"name", name}, {"result", result}, {"cause", cause}});
    if (as_json_) return;
    std::cout << std::left << std::setw(9) << result << name << (cause.empty() ? "" : ": ") << cause
              << '\n'
              << std::flush;
  }

  void add(const SelfSpeed& speed) {
    const double rate = speed.bytes / speed.seconds / 1e9;
    const double over_floor = speed.seconds / speed.floor_seconds;
    if (!as_json_) {
      std::cout << (report_["speeds"].empty() ? "\n" : "") << std::left << std::setw(38)
                << speed.name << std::right << std::fixed << std::setprecision(1) << std::setw(8)
                << rate << " GB/s" << std::setprecision(2) << std::setw(8) << over_floor
                << " times the floor\n";
    }
    report_["speeds"].push_back({{"name", speed.name},
                                 {"seconds", speed.seconds},
                                 {"gb_per_second", rate},
                                 {"over_floor", over_floor}});
  }

  [[nodiscard]] int failures() { return counts_["failed"]; }

  void finish() {
    report_["ok"] = failures() == 0;
    if (as_json_) {
      std::cout << report_.dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
    } else {
      std::cout << '\n'
                << counts_["passed"] << " passed, " << failures() << " failed, "
                << counts_["skipped"] << " skipped";
    }
    std::cout << '\n' << std::flush;
  }

 private:
  bool as_json_;
  nlohmann::ordered_json report_;
  std::map<std::string, int> counts_;
};

/// Reports a failure, and gives whether there was none. After a hang it ends the process.
bool attempt(SelftestReport& report, const std::string& name, const std::function<void()>& work) {
  std::future<void> end = std::async(std::launch::async, work);
  if (end.wait_for(patience) == std::future_status::timeout) {
    report.add(name, "failed", text::concat("it did not end within ", patience.count(), " s"));
    report.finish();
    std::_Exit(exit_failure);
  }
  try {
    end.get();
    return true;
  } catch (const std::exception& error) {
    report.add(name, "failed", error.what());
    return false;
  }
}

}  // namespace

void run_selftest(const SelftestRequest& request) {
  const Device device = Device::open(request.device);
  SelftestReport report{device, request.as_json};
  for (const SelfCheck& check : self_checks(device)) {
    if (!check.why_skipped.empty()) {
      report.add(check.name, "skipped", check.why_skipped);
    } else if (attempt(report, check.name, check.run)) {
      report.add(check.name, "passed");
    }
  }
  std::vector<SelfSpeed> speeds;
  if (report.failures() == 0) attempt(report, "timing", [&] { speeds = self_speeds(device); });
  for (const SelfSpeed& speed : speeds) report.add(speed);
  report.finish();
  if (report.failures() > 0) throw Error{"the self-test failed on " + device.name()};
}

}  // namespace qferry::cli
