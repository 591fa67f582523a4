// Orders fused gates into passes over the state, and the stages of each pass.
#pragma once

#include "core/circuit/fusion.hpp"

namespace qferry::detail {

struct Schedule {
  std::vector<hal::Pass> passes;
  std::vector<hal::Stage> stages;
  std::vector<hal::Step> steps;
  std::vector<hal::Term> terms;
  std::vector<hal::SignFlip> signs;
  std::vector<hal::Factor> factors;
};

[[nodiscard]] Schedule schedule(const std::vector<Fused>& gates, int qubits);

}  // namespace qferry::detail
