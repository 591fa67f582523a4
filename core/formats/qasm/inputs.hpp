#pragma once

#include "core/formats/qasm/values.hpp"

namespace qferry::detail {

/// Finds all the inputs first, since a feature's column depends on the others' numbers.
struct QasmInputs {
  /// Declares them in `scope`. `lexer` is left where any fault is.
  QasmInputs(QasmLexer& lexer, std::string_view features_name, QasmScope& scope);

  int features = 0;
  int weights = 0;
};

}  // namespace qferry::detail
