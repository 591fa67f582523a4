#pragma once

#include <sys/wait.h>

#include <cstdlib>

#include "tests/support/gate_settings.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {

struct Result {
  int status;
  std::string out;
  std::string err;
};

/// Runs the qferry command in `folder`. `before` is shell text that precedes it.
inline Result run_command(const ScratchFolder& folder, const std::string& arguments,
                          const std::string& before = "") {
  const ScratchFolder logs;
  // A user's command has none of these, and with them a GPU is slow to start.
  std::string line = "unset";
  for (const auto& setting : gate_settings) line.append(" ").append(setting.first);
  line += "; cd '" + folder.path("").string() + "' && " + before + " '" QFERRY_COMMAND "' " +
          arguments + " >'" + logs.path("out").string() + "' 2>'" + logs.path("err").string() + "'";
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, logs.read("out"), logs.read("err")};
}

}  // namespace qferry::test
