#pragma once

#include <map>
#include <optional>
#include <string>

#include "cli/ranks.hpp"
#include "qferry/dtype.hpp"
#include "qferry/io.hpp"

namespace qferry::cli {

struct EncodeRequest {
  std::string input;
  std::string output;  // empty for a preview
  std::string encoding = "amplitude";
  std::map<std::string, std::string> settings;
  std::optional<int> qubits;
  DType dtype = DType::complex64;
  std::string device = "auto";
  TableOptions table;
  std::optional<std::size_t> memory;
  bool only_estimates = false;
};

/// "(iqp, 4 qubits) on cuda:0 and 3 more ranks".
[[nodiscard]] std::string method_of(const Encoding& encoding, int qubits, Device device,
                                    const Communicator& comm);

void run_encode(const EncodeRequest& request, Communicator& comm);

}  // namespace qferry::cli
