// The command as one of several ranks.
#pragma once

#include <string>

#include "qferry/communicator.hpp"

namespace qferry::cli {

/// Throws unless every rank was given these arguments.
void require_same_command(Communicator& comm, int argc, char** argv);

/// A name without a number is that of the rank's own GPU.
[[nodiscard]] Device open_for_rank(Communicator& comm, const std::string& name);

/// For work that one process does best. The others learn how it ended.
void on_first_rank(Communicator& comm, const std::function<void()>& work);

}  // namespace qferry::cli
