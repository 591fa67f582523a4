#include "core/encode/backward.hpp"

#include <algorithm>

namespace qferry::detail {
namespace {

using hal::Layers;

/// For each array of the workspace, unless one row needs more: enough to fill any GPU.
constexpr std::size_t workspace_bytes = std::size_t{128} << 20;

constexpr Layers hadamards_alone{{}, 1, Layers::Start::from_states, {}};

std::int64_t gradient_tiles(const EncodePlan& plan) {
  return std::int64_t{1} << std::max(0, plan.qubits() - hal::gradient_tile_qubits);
}

std::int64_t sums_of_tile(const EncodePlan& plan, std::int64_t width) {
  return std::holds_alternative<Amplitude>(plan.form()) ? 2 : width;
}

}  // namespace

std::size_t BackwardPass::row_bytes(const EncodePlan& plan, std::int64_t width, DType dtype) {
  return dense_bytes({gradient_tiles(plan) + 1, sums_of_tile(plan, width)}, DType::float64) +
         dense_bytes({2, std::int64_t{1} << plan.qubits()}, dtype);
}

BackwardPass::BackwardPass(Operation& op, const EncodePlan& plan, std::int64_t width,
                           Shape cotangents, DType dtype)
    : op_{op}, plan_{plan}, tiles_{gradient_tiles(plan)} {
  const bool is_amplitude = std::holds_alternative<Amplitude>(plan.form());
  const bool is_product = std::holds_alternative<hal::ProductMap>(plan.form());
  const std::int64_t sums = sums_of_tile(plan, width);
  const auto [rows, amplitudes] = cotangents;
  const std::size_t largest = std::max(dense_bytes({tiles_, sums}, DType::float64),
                                       is_product ? 0 : dense_bytes({1, amplitudes}, dtype));
  rows_at_once_ = std::min(
      rows, std::max<std::int64_t>(1, static_cast<std::int64_t>(workspace_bytes / largest)));

  sums_ = op.scratch({rows_at_once_ * tiles_, sums}, DType::float64);
  if (is_product) return;
  states_ = op.scratch({rows_at_once_, amplitudes}, dtype);
  if (is_amplitude) {
    overlaps_ = op.scratch({rows_at_once_, sums}, DType::float64);
  } else {
    adjoints_ = op.scratch({rows_at_once_, amplitudes}, dtype);
  }
}

void BackwardPass::queue(GradientOperands operands, hal::StatusWord status) {
  operands_ = std::move(operands);
  const std::int64_t rows = operands_.samples.shape.rows;
  for (std::int64_t first = 0; first < rows; first += rows_at_once_) {
    queue_rows(first, std::min(rows_at_once_, rows - first), status);
    status.first_row += rows_at_once_;
  }
}

void BackwardPass::queue_rows(std::int64_t first, std::int64_t rows, hal::StatusWord status) const {
  hal::GradientArgs args{plan_.by_bit(operands_.samples, first, rows),
                         matrix_of(operands_.cotangents, first, rows),
                         {},
                         matrix_of(sums_, 0, rows * tiles_),
                         plan_.qubits(),
                         status};
  const hal::Matrix gradients = plan_.by_bit(operands_.gradients, first, rows);
  if (states_.data != nullptr) {
    args.states = matrix_of(states_, 0, rows);
    plan_.launch(op_, {args.samples, args.states, args.qubits, status});
  }
  if (adjoints_.data != nullptr) start_adjoint(args, first);

  const auto overlaps = [&](Amplitude form) {
    op_.launch(hal::SumOverlaps{args, {form.pad_with.real(), form.pad_with.imag()}});
  };
  const auto product = [&](hal::ProductMap map) { op_.launch(hal::ProductGradients{args, map}); };
  const auto iqp = [&](Iqp) {
    run_layers(args, hadamards_alone);
    op_.launch(hal::PhaseGradients{args, std::nullopt});
  };
  const auto layered = [&](const Layers& layers) { undo_layers(args, layers); };
  std::visit(Overloaded{overlaps, product, iqp, layered}, plan_.form());

  if (overlaps_.data == nullptr) return op_.launch(hal::AddTiles{args.sums, gradients});
  op_.launch(hal::AddTiles{args.sums, matrix_of(overlaps_, 0, rows)});
  args.sums = matrix_of(overlaps_, 0, rows);
  op_.launch(hal::Project{args, gradients});
}

void BackwardPass::start_adjoint(hal::GradientArgs& args, std::int64_t first) const {
  const std::int64_t rows = args.samples.rows;
  op_.copy(slice_rows(adjoints_, 0, rows), slice_rows(operands_.cotangents, first, rows));
  args.cotangents = matrix_of(adjoints_, 0, rows);
  op_.zero(slice_rows(sums_, 0, args.sums.rows));
}

void BackwardPass::run_layers(const hal::GradientArgs& args, const Layers& layers) const {
  for (const hal::Matrix& vectors : {args.states, args.cotangents})
    op_.launch(hal::EncodeLayers{{args.samples, vectors, args.qubits, args.status}, layers});
}

/// A layer's derivatives are the same on either side of its own rotations. Taken on the near side,
/// each step back is a layer like the forward one, with the angles negated.
void BackwardPass::undo_layers(const hal::GradientArgs& args, const Layers& layers) const {
  Layers inverse = layers;
  inverse.angles.scale = -layers.angles.scale;
  for (int rep = 0; rep < layers.reps; ++rep) {
    inverse.reps = rep == 1 ? 2 : 1;
    inverse.start = rep == 1 ? Layers::Start::from_states_at_rotations : Layers::Start::from_states;
    if (rep > 0) run_layers(args, inverse);
    op_.launch(hal::PhaseGradients{args, layers});
  }
}

}  // namespace qferry::detail
