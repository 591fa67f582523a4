#include "core/encode/backward.hpp"

#include <algorithm>

#include "core/runtime/buffer.hpp"
#include "core/runtime/layout.hpp"

namespace qferry::detail {
namespace {

using hal::Layers;

/// For each array of the workspace, unless one row needs more: enough to fill any GPU.
constexpr std::size_t workspace_bytes = std::size_t{128} << 20;

constexpr Layers hadamards_alone{{}, 1, Layers::Start::from_states, {}};

}  // namespace

BackwardPass::BackwardPass(const Stream& stream, const EncodePlan& plan, GradientOperands operands)
    : stream_{stream},
      plan_{plan},
      device_{backend_of(stream.device())},
      operands_{std::move(operands)} {
  const bool is_amplitude = std::holds_alternative<Amplitude>(plan.form());
  const bool is_product = std::holds_alternative<hal::ProductMap>(plan.form());
  const int tile_qubits = std::holds_alternative<PauliCircuit>(plan.form())
                              ? hal::pauli_tile_qubits
                              : hal::gradient_tile_qubits;
  tiles_ = std::int64_t{1} << std::max(0, plan.qubits() - tile_qubits);
  const std::int64_t sums = is_amplitude ? 2 : operands_.samples.shape.cols;
  const auto [rows, amplitudes] = operands_.cotangents.shape;
  const DType dtype = operands_.cotangents.dtype;
  const std::size_t row_bytes = std::max(dense_bytes({tiles_, sums}, DType::float64),
                                         is_product ? 0 : dense_bytes({1, amplitudes}, dtype));
  rows_at_once_ = std::min(
      rows, std::max<std::int64_t>(1, static_cast<std::int64_t>(workspace_bytes / row_bytes)));

  sums_ = allocate_matrix(stream, {rows_at_once_ * tiles_, sums}, DType::float64);
  if (is_product) return;
  states_ = allocate_matrix(stream, {rows_at_once_, amplitudes}, dtype);
  if (is_amplitude) {
    overlaps_ = allocate_matrix(stream, {rows_at_once_, sums}, DType::float64);
  } else {
    adjoints_ = allocate_matrix(stream, {rows_at_once_, amplitudes}, dtype);
  }
}

void BackwardPass::queue(Fence& fence, hal::StatusWord status) const {
  for (const ViewState* view : {&sums_, &states_, &adjoints_, &overlaps_}) {
    if (view->buffer) use(fence, *view);
  }
  const std::int64_t rows = operands_.samples.shape.rows;
  for (std::int64_t first = 0; first < rows; first += rows_at_once_) {
    status.first_row = first;
    queue_rows(first, std::min(rows_at_once_, rows - first), status);
  }
}

void BackwardPass::queue_rows(std::int64_t first, std::int64_t rows, hal::StatusWord status) const {
  hal::GradientKernels& kernels = device_.gradient_kernels();
  hal::Stream& queue = backend_of(stream_);
  hal::GradientArgs args{plan_.by_bit(operands_.samples, first, rows),
                         matrix_of(operands_.cotangents, first, rows),
                         {},
                         matrix_of(sums_, 0, rows * tiles_),
                         plan_.qubits(),
                         status};
  const hal::Matrix gradients = plan_.by_bit(operands_.gradients, first, rows);
  if (states_.buffer) {
    args.states = matrix_of(states_, 0, rows);
    plan_.launch(stream_, {args.samples, args.states, args.qubits, status});
  }
  if (adjoints_.buffer) start_adjoint(args, first);

  std::visit(
      Overloaded{
          [&](Amplitude amplitude) {
            kernels.overlaps(queue, args, {amplitude.pad_with.real(), amplitude.pad_with.imag()});
          },
          [&](hal::ProductMap map) { kernels.product_gradients(queue, args, map); },
          [&](Iqp) {
            run_layers(args, hadamards_alone);
            kernels.phase_gradients(queue, args, std::nullopt);
          },
          [&](const Layers& layers) { undo_layers(args, layers); },
          [&](const PauliCircuit& circuit) {
            for (int rep = 0; rep < circuit.reps; ++rep) {
              for (auto pass = circuit.passes.rbegin(); pass != circuit.passes.rend(); ++pass) {
                kernels.undo_pauli(queue, args, *pass);
              }
            }
          }},
      plan_.form());

  if (!overlaps_.buffer) return kernels.add_tiles(queue, args.sums, gradients);
  kernels.add_tiles(queue, args.sums, matrix_of(overlaps_, 0, rows));
  args.sums = matrix_of(overlaps_, 0, rows);
  kernels.project(queue, args, gradients);
}

void BackwardPass::start_adjoint(hal::GradientArgs& args, std::int64_t first) const {
  hal::Stream& queue = backend_of(stream_);
  const std::int64_t rows = args.samples.rows;
  const ViewState source = slice_rows(operands_.cotangents, first, rows);
  if (is_row_major(source)) {
    device_.copy(queue, adjoints_.data, source.data, dense_bytes(source.shape, source.dtype));
  } else {
    device_.copy_strided(queue, region_of(slice_rows(adjoints_, 0, rows)), region_of(source));
  }
  args.cotangents = matrix_of(adjoints_, 0, rows);
  device_.zero(queue, sums_.data, dense_bytes({args.sums.rows, args.sums.cols}, DType::float64));
}

void BackwardPass::run_layers(const hal::GradientArgs& args, const Layers& layers) const {
  for (const hal::Matrix& vectors : {args.states, args.cotangents}) {
    device_.encode_kernels().layered(backend_of(stream_),
                                     {args.samples, vectors, args.qubits, args.status}, layers);
  }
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
    device_.gradient_kernels().phase_gradients(backend_of(stream_), args, layers);
  }
}

}  // namespace qferry::detail
