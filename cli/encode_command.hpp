#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/ranks.hpp"
#include "qferry/dtype.hpp"
#include "qferry/encoding.hpp"
#include "qferry/io.hpp"

namespace qferry::cli {

struct EncodeRequest {
  std::string input;
  std::string output;  // empty for a preview
  std::string encoding = "amplitude";
  bool names_encoding = false;
  std::map<std::string, std::string> settings;
  std::string circuit;  // empty for a named encoding alone
  std::string weights;
  std::string features = "x";
  /// With any, it is a measurement.
  std::vector<std::string> observables;
  std::optional<int> qubits;
  DType dtype = DType::complex64;
  std::string device = "auto";
  TableOptions table;
  std::optional<std::size_t> memory;
  bool only_estimates = false;
};

/// Reads any circuit and its weights, on every rank.
[[nodiscard]] Encoding encoding_of(const EncodeRequest& request, Communicator& comm);

/// "(iqp, 4 qubits) on cuda:0 and 3 more ranks".
[[nodiscard]] std::string method_of(const Encoding& encoding, int qubits, Device device,
                                    const Communicator& comm);

void run_encode(const EncodeRequest& request, Communicator& comm);

}  // namespace qferry::cli
