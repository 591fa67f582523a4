#pragma once

#include <string>

namespace qferry::cli {

struct SelftestRequest {
  std::string device = "auto";
  bool as_json = false;
};

/// Prints its report, and then throws Error if a check has failed.
void run_selftest(const SelftestRequest& request);

}  // namespace qferry::cli
