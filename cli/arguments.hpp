#pragma once

#include <functional>
#include <variant>

#include "cli/ranks.hpp"

namespace qferry::cli {

inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;

using OwnJob = std::function<void()>;
/// Under a launcher, the ranks do it together.
using SharedJob = std::function<void(Team&)>;
/// Or, once help or an error has been printed, the exit status.
using Job = std::variant<int, OwnJob, SharedJob>;

[[nodiscard]] Job parse_arguments(int argc, char** argv, const OwnJob& list_devices);

}  // namespace qferry::cli
