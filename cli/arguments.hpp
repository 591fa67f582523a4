#pragma once

#include <functional>
#include <variant>

#include "cli/ranks.hpp"

namespace qferry::cli {

inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;

/// Every rank runs it.
using Job = std::function<void(Team&)>;

/// The work to do or, once help or an error has been printed, the exit status.
[[nodiscard]] std::variant<Job, int> parse_arguments(int argc, char** argv,
                                                     const Job& list_devices);

}  // namespace qferry::cli
