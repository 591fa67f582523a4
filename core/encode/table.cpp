// Every named encoding. C++, C, the command, Python and the conformance tests all read this table.
#include "core/encode/table.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using hal::ProductKind;
using hal::ProductMap;

template <ProductKind Kind>
Recipe plain_product(const Options& /*options*/) {
  return {ProductMap{Kind}};
}

int reps_of(const Options& options) {
  constexpr int max_reps = 10000;
  const std::int64_t reps = options.integer("reps");
  if (reps >= 1 && reps <= max_reps) return static_cast<int>(reps);
  throw InvalidArgument{concat("reps is from 1 to ", max_reps, ", not ", reps)};
}

Recipe qiskit_layers(const Options& options, std::vector<std::string> words) {
  return {PauliLayers{std::move(words),
                      options.tuples("entanglement"),
                      reps_of(options),
                      {options.real("alpha"), std::numbers::pi, false}}};
}

std::vector<EncodingEntry> make_table() {
  const auto reps = [](std::int64_t count) {
    return EncodingOption{"reps", OptionType::integer, count};
  };
  const EncodingOption alpha{"alpha", OptionType::real, QiskitPauli{}.alpha};
  const EncodingOption entanglement{
      "entanglement",
      OptionType::tuples,
      "full",
      {"full", "linear", "reverse_linear", "pairwise", "circular", "sca"}};
  // clang-format off
  return {
      {{"amplitude", "the row, padded and scaled to length 1",
        {{"pad_with", OptionType::complex, Amplitude{}.pad_with.real()}}},
       [](const Options& options) {
         return Recipe{Amplitude{options.complex("pad_with")}, Width::amplitudes};
       }},

      {{"angle", "cos(x)|0> + sin(x)|1> on each qubit"}, plain_product<ProductKind::angle>},

      {{"basis", "the basis state of an index or, with bit_order, of a row of bits",
        {{"bit_order", OptionType::choice, std::nullopt, {"little", "big"}}}},
       [](const Options& options) {
         if (!options.has("bit_order")) return Recipe{ProductMap{ProductKind::basis}, Width::one_index};
         return Recipe{ProductMap{ProductKind::bit}, Width::one_per_qubit,
                       options.choice<BitOrder>("bit_order")};
       }},

      {{"phase", "|0> + exp(ix)|1> on each qubit"}, plain_product<ProductKind::phase>},

      {{"iqp-z", "phase, then a Hadamard gate on each qubit"}, plain_product<ProductKind::iqp_z>},

      {{"iqp", "iqp-z with a phase for each pair of qubits too"},
       [](const Options& /*options*/) { return Recipe{Iqp{}, Width::one_per_qubit_and_pair}; }},

      {{"pennylane-angle", "PennyLane's AngleEmbedding",
        {{"rotation", OptionType::choice, "X", {"X", "Y", "Z"}}}},
       [](const Options& options) {
         constexpr std::array about{ProductKind::rotation_x, ProductKind::rotation_y,
                                    ProductKind::rotation_z};
         return Recipe{ProductMap{about.at(options.choice<std::size_t>("rotation")), 0.5},
                       Width::up_to_one_per_qubit, BitOrder::big};
       }},

      {{"pennylane-iqp", "PennyLane's IQPEmbedding",
        {reps(PennyLaneIqp{}.reps), {"pairs", OptionType::tuples}}},
       [](const Options& options) {
         const Entangling pairs = options.has("pairs") ? options.tuples("pairs") : Entanglement::full;
         const auto* listed = std::get_if<QubitTuples>(&pairs);
         if (listed && std::ranges::any_of(*listed, [](const auto& pair) { return pair.size() != 2; }))
           throw InvalidArgument{"pairs cannot be of another length; use pairs of qubits such as [(0, 1), (1, 2)]"};
         return Recipe{PauliLayers{{"Z", "ZZ"}, pairs, reps_of(options), {1, 0, true}, "pairs"},
                       Width::one_per_qubit, BitOrder::big};
       }},

      {{"qiskit-z", "Qiskit's z_feature_map", {reps(QiskitZ{}.reps), alpha}},
       [](const Options& options) {
         return Recipe{ProductMap{ProductKind::phase_layers, options.real("alpha"), reps_of(options)}};
       }},

      {{"qiskit-zz", "Qiskit's zz_feature_map", {reps(QiskitZz{}.reps), entanglement, alpha}},
       [](const Options& options) { return qiskit_layers(options, {"Z", "ZZ"}); }},

      {{"qiskit-pauli", "Qiskit's pauli_feature_map",
        {{"paulis", OptionType::words, QiskitPauli{}.paulis}, reps(QiskitPauli{}.reps), entanglement,
         alpha}},
       [](const Options& options) { return qiskit_layers(options, options.words("paulis")); }},
  };
  // clang-format on
}

}  // namespace

std::span<const EncodingEntry> encoding_table() {
  static const auto* const table = new std::vector{make_table()};
  return *table;
}

}  // namespace qferry::detail
