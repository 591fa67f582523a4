#pragma once

#include <span>

#include "core/encode/options.hpp"

namespace qferry::detail {

struct EncodingEntry {
  EncodingInfo info;
  /// May throw InvalidArgument for options that no number of qubits would suit.
  Recipe (*recipe)(const Options&);
};

[[nodiscard]] std::span<const EncodingEntry> encoding_table();

}  // namespace qferry::detail
