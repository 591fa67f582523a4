#pragma once

#include <string>

#include "core/hal/program.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/expression.hpp"

namespace qferry::detail {

inline constexpr int max_expression_depth = 2'000;

struct Node {
  hal::Opcode op = hal::Opcode::number;
  double number = 0;
  /// Of a feature or a weight.
  int column = 0;
  std::shared_ptr<const Node> left = nullptr;
  std::shared_ptr<const Node> right = nullptr;

  // Of the whole tree.
  int size = 1;
  int depth = 1;
  /// How many of the first columns it needs.
  int features = 0;
  int weights = 0;
  bool has_finite_numbers = true;
  /// The circuit that its symbols are of. With 0 it suits any.
  std::uint64_t owner = 0;
};

inline const Node& node_of(const Expression& expression) { return *Internals::state(expression); }

/// `kind` is a feature or a weight.
[[nodiscard]] Expression symbol(hal::Opcode kind, int column, std::uint64_t owner = 0);

/// Only people get rounded numbers. In a gate's definition, the features stand for its angles.
enum class Spelling : std::uint8_t { for_people, qasm, qasm_in_gate };
[[nodiscard]] std::string text_of(const Expression& expression, Spelling spelling);

}  // namespace qferry::detail
