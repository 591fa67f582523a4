#include "core/encode/plan.hpp"

#include <bit>

#include "core/encode/pauli_circuit.hpp"
#include "core/encode/rotations.hpp"

namespace qferry::detail {
namespace {

using hal::ProductMap;

/// Unset unless all the rotations are about Z and ZZ, and no two on the same qubits.
std::optional<hal::Layers> as_layers(const std::vector<PauliRotation>& rotations,
                                     hal::Angles angles, int reps) {
  hal::Layers layers{angles, reps, hal::Layers::Start::from_zero, {}};
  for (const auto& [sources, flips, signs] : rotations) {
    if (flips != 0 || signs != sources || std::popcount(sources) > 2) return std::nullopt;
    const int low = std::countr_zero(sources);
    const int high = std::countr_zero(std::bit_floor(sources));
    if ((layers.partners[low] >> high & 1) != 0) return std::nullopt;
    layers.partners[low] |= hal::QubitMask{1} << high;
    layers.partners[high] |= hal::QubitMask{1} << low;
  }
  return layers;
}

std::optional<EncodePlan::Form> form_of(const Recipe& recipe, int qubits) {
  using Form = std::optional<EncodePlan::Form>;
  const auto none = [](std::monostate) -> Form { return std::nullopt; };
  const auto circuit = [&](const PauliLayers& given) -> Form {
    return as_layers(rotations_of(given, recipe.order, qubits), given.angles, given.reps);
  };
  const auto as_it_is = [](const auto& family) -> Form { return family; };
  return std::visit(Overloaded{none, circuit, as_it_is}, recipe.family);
}

}  // namespace

EncodePlan::EncodePlan(const Encoding& encoding, int qubits)
    : form_{form_of(recipe_of(encoding), qubits)},
      circuit_{recipe_of(encoding).circuit},
      qubits_{qubits},
      first_qubit_is_top_{recipe_of(encoding).order == BitOrder::big},
      takes_short_rows_{recipe_of(encoding).width == Width::up_to_one_per_qubit} {
  const Recipe& recipe = recipe_of(encoding);
  if (form_ || recipe.as<PauliLayers>() == nullptr) return;
  if (!circuit_) circuit_ = BoundCircuit{circuit_without_gates(qubits)};
  circuit_->state = pauli_circuit(*recipe.as<PauliLayers>(), recipe.order, *circuit_->state);
}

hal::Matrix EncodePlan::by_bit(const ViewState& view, std::int64_t first_row,
                               std::int64_t rows) const {
  hal::Matrix matrix = matrix_of(view, first_row, rows);
  if (first_qubit_is_top_) {
    matrix.data = region_of(view).at(first_row, matrix.cols - 1);
    matrix.col_stride = -matrix.col_stride;
  }
  return matrix;
}

void EncodePlan::launch(Operation& op, const hal::EncodeArgs& args) const {
  launch_form(form(), op, args);
}

void launch_form(const EncodePlan::Form& form, Operation& op, const hal::EncodeArgs& args) {
  // A complex padding is a real one with a phase, which spares the tuned kernels knowing of it.
  const auto normalise = [&](Amplitude amplitude) {
    const std::complex<double> pad = args.samples.cols < args.states.cols ? amplitude.pad_with : 0;
    op.launch(hal::Normalise{args, pad.imag() == 0 ? pad.real() : std::abs(pad)});
    if (pad.imag() == 0) return;
    hal::Matrix padding = args.states;
    const auto element_bytes = static_cast<std::int64_t>(size_of(padding.dtype));
    padding.data = static_cast<std::byte*>(padding.data) +
                   args.samples.cols * padding.col_stride * element_bytes;
    padding.cols -= args.samples.cols;
    op.launch(hal::ShiftPhase{padding, {std::cos(std::arg(pad)), std::sin(std::arg(pad))}});
  };
  const auto product = [&](ProductMap map) { op.launch(hal::EncodeProduct{args, map}); };
  const auto iqp = [&](Iqp) { op.launch(hal::EncodeIqp{args}); };
  const auto layered = [&](const hal::Layers& all) { op.launch(hal::EncodeLayers{args, all}); };
  std::visit(Overloaded{normalise, product, iqp, layered}, form);
}

}  // namespace qferry::detail
