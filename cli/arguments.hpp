#pragma once

#include <functional>
#include <string>
#include <variant>

#include "cli/command.hpp"
#include "cli/ranks.hpp"

namespace qferry::cli {

inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;

using OwnJob = std::function<void()>;
/// Under a launcher, the ranks do it together.
using SharedJob = std::function<void(Communicator&)>;
/// Help, or a complaint about the arguments.
struct Usage {
  int status;
  std::string text;
  /// It is about a shared job, so other ranks may have the same complaint.
  bool is_shared = false;
};
using Job = std::variant<Usage, OwnJob, SharedJob>;

[[nodiscard]] Job parse_arguments(int argc, char** argv, const OwnJob& list_devices);

// The command that is chosen sets `job`.
void add_table_commands(Command& root, Job& job);
void add_grid_commands(Command& root, Job& job);

}  // namespace qferry::cli
