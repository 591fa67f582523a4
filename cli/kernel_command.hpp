#pragma once

#include <string>

#include "cli/encode_command.hpp"

namespace qferry::cli {

struct KernelRequest {
  EncodeRequest samples;
  std::string against;  // empty for the input with itself
  std::string plot;
};

void run_kernel(const KernelRequest& request, Communicator& comm);

}  // namespace qferry::cli
