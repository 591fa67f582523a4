// The adjoint method: the states are made again, then they and their cotangents are taken back
// through the circuit together. Nothing is kept from any repeat, so memory does not grow with them.
#pragma once

#include "core/encode/plan.hpp"
#include "core/hal/gradient.hpp"

namespace qferry::detail {

struct GradientOperands {
  ViewState samples;
  ViewState cotangents;
  ViewState gradients;
};

/// The workspace for some of a batch's rows, and the kernels that work through all of them.
class BackwardPass {
 public:
  /// For samples of that `width`, and cotangents of up to that shape. Throws OutOfMemory.
  BackwardPass(Operation& op, const EncodePlan& plan, std::int64_t width, Shape cotangents,
               DType dtype);

  void queue(GradientOperands operands, hal::StatusWord status);

  /// The most workspace that it takes for a row.
  [[nodiscard]] static std::size_t row_bytes(const EncodePlan& plan, std::int64_t width,
                                             DType dtype);

 private:
  void queue_rows(std::int64_t first, std::int64_t rows, hal::StatusWord status) const;
  /// Gives `args` new states, a copy of the cotangents that may be overwritten, and sums of zero.
  void start_adjoint(hal::GradientArgs& args, std::int64_t first) const;
  void run_layers(const hal::GradientArgs& args, const hal::Layers& layers) const;
  void undo_layers(const hal::GradientArgs& args, const hal::Layers& layers) const;

  Operation& op_;
  const EncodePlan& plan_;
  GradientOperands operands_;
  std::int64_t tiles_;
  std::int64_t rows_at_once_;
  ViewState sums_;
  ViewState states_;
  ViewState adjoints_;
  ViewState overlaps_;
};

}  // namespace qferry::detail
