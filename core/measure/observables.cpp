#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/text.hpp"
#include "core/circuit/pauli_word.hpp"
#include "core/hal/measure.hpp"
#include "core/measure/readouts.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

/// Keeps the parts of the sums no larger than the states.
constexpr int observables_at_once = 32;

struct WeightedWord {
  PauliWord word;
  double weight;
  int observable;
};

/// Some words, and the part of the circuit that they depend on.
struct WordGroup {
  Cone cone;
  std::vector<WeightedWord> words;
};

std::vector<WeightedWord> words_of(const std::vector<Observable>& observables, int qubits) {
  std::vector<WeightedWord> words;
  for (int index = 0; index < std::ssize(observables); ++index) {
    if (observables[index].terms.empty()) words.push_back({{"I", qubits}, 0, index});
    for (const auto& [text, weight] : observables[index].terms) {
      words.push_back({{text, qubits}, weight, index});
      if (!std::isfinite(weight))
        throw InvalidArgument{concat("the weight of '", text, "' is NaN or infinite")};
    }
  }
  return words;
}

/// Below some qubits a state costs no less, as its launches are what takes the time.
double cost_of(const Cone& cone) {
  constexpr int free_qubits = 9;
  const int qubits = std::clamp(static_cast<int>(cone.qubits.size()), free_qubits, 1000);
  return std::ldexp(static_cast<double>(cone.primitives.size() + 10), qubits);
}

/// Neighbours in the list share a state where that is less work than two.
std::vector<WordGroup> grouped(const Lowered& circuit, bool has_start,
                               std::vector<WeightedWord> words) {
  std::string letters;
  std::vector<int> qubits;
  for (const WeightedWord& each : words) {
    letters += each.word.letters;
    qubits.insert(qubits.end(), each.word.qubits.begin(), each.word.qubits.end());
  }
  Cone of_all = light_cone(circuit, letters, qubits);
  if (has_start) of_all.qubits = whole_circuit(circuit).qubits;
  if (has_start || of_all.qubits.size() <= hal::circuit_tile_qubits)
    return {{std::move(of_all), std::move(words)}};

  std::vector<WordGroup> groups;
  double cost = 0;
  for (const WeightedWord& each : words) {
    Cone own = light_cone(circuit, each.word.letters, each.word.qubits);
    Cone both = groups.empty() ? Cone{} : merged(groups.back().cone, own);
    const double apart = groups.empty() ? 0 : cost_of(groups.back().cone);
    if (!groups.empty() && cost_of(both) <= apart + cost_of(own)) {
      groups.back().cone = std::move(both);
      cost -= apart;
    } else {
      groups.push_back({std::move(own), {}});
    }
    groups.back().words.push_back(each);
    cost += cost_of(groups.back().cone);
    if (cost >= cost_of(of_all)) return {{std::move(of_all), std::move(words)}};
  }
  return groups;
}

hal::PauliTerm term_of(const WeightedWord& given, const Cone& cone, int qubits) {
  hal::PauliTerm term{0, 0, given.weight, given.observable, 0, false};
  for (std::size_t k = 0; k < given.word.qubits.size(); ++k) {
    const std::uint64_t bit = std::uint64_t{1} << cone.position_of(given.word.qubits[k]);
    if (given.word.letters[k] != 'Z') term.flips |= bit;
    if (given.word.letters[k] != 'X') term.signs |= bit;
  }
  // Each Y brings a factor of -i.
  const int quarter_turns = std::popcount(term.flips & term.signs) % 4;
  term.is_imaginary = quarter_turns % 2 == 1;
  if (quarter_turns == 1 || quarter_turns == 2) term.factor = -term.factor;
  const std::uint64_t top_signs = term.signs >> std::max(0, qubits - hal::register_qubits);
  for (unsigned k = 0; k < hal::held_amplitudes; ++k)
    term.pattern |= std::popcount(k & top_signs) % 2 << k;
  return term;
}

struct ObservablePlan {
  /// What is measured on one program's states.
  struct Sums {
    int term_count;
    int count;
    DeviceTables::Table<hal::PauliTerm> terms;
    DeviceTables::Table<hal::Range> terms_of;
    DeviceTables::Table<hal::TotalRow> columns;
  };

  ObservablePlan(const Lowered& circuit, bool has_start, const std::vector<Observable>& all) {
    std::vector<bool> is_begun(all.size());
    for (const WordGroup& group : grouped(circuit, has_start, words_of(all, circuit.qubits))) {
      const int qubits = programs.emplace_back(circuit, group.cone).qubits;
      std::vector<hal::PauliTerm> terms;
      terms.reserve(group.words.size());
      for (const WeightedWord& word : group.words)
        terms.push_back(term_of(word, group.cone, qubits));
      // Terms that flip alike share their reads.
      std::ranges::sort(terms, {}, [](const hal::PauliTerm& term) {
        return std::tuple{term.observable, term.flips, term.is_imaginary, term.signs, term.factor};
      });
      std::vector<hal::Range> terms_of;
      std::vector<hal::TotalRow> columns;
      for (int i = 0; i < std::ssize(terms); ++i) {
        if (const int column = terms[i].observable; i == 0 || column != columns.back().row) {
          terms_of.push_back({i, 0});
          columns.push_back({column, is_begun[column]});
          is_begun[column] = true;
        }
        ++terms_of.back().count;
      }
      sums.push_back({static_cast<int>(terms.size()), static_cast<int>(columns.size()),
                      tables.add(terms), tables.add(terms_of), tables.add(columns)});
    }
  }

  std::vector<Program> programs;
  std::vector<Sums> sums;
  DeviceTables tables;
};

class ObservableReadout final : public Readout {
 public:
  explicit ObservableReadout(std::shared_ptr<const ObservablePlan> plan) : plan_{std::move(plan)} {}

  [[nodiscard]] std::span<const Program> programs() const override { return plan_->programs; }

  void reserve(Workspace& workspace, DType real) override {
    std::int64_t most = 0;
    for (std::size_t i = 0; i < plan_->sums.size(); ++i)
      most = std::max(most, std::min(plan_->sums[i].count, observables_at_once) * parts_of(i));
    parts_ = workspace.reserve(most, real);
  }

  void measure(const StateRun& run, const ViewState& values) override {
    const ObservablePlan::Sums& sums = plan_->sums[run.program];
    const hal::Region tables = plan_->tables.on(run.op);
    for (int first = 0; first < sums.count; first += observables_at_once) {
      const int count = std::min(observables_at_once, sums.count - first);
      const Operand parts =
          run.workspace.view(parts_, {count * values.shape.rows, parts_of(run.program)});
      run.op.launch(hal::MeasureTerms{tables, sums.terms.in(tables),
                                      sums.terms_of.in(tables) + first, count, run.states, parts});
      run.op.launch(hal::AddParts{folded(run.op, parts), matrix_of(transposed(values)), false,
                                  sums.columns.in(tables) + first, tables});
    }
  }

  void start_adjoints(const StateRun& run, const ViewState& cotangents,
                      const Operand& adjoints) override {
    const ObservablePlan::Sums& sums = plan_->sums[run.program];
    const hal::Region tables = plan_->tables.on(run.op);
    run.op.launch(hal::ApplyTerms{tables, sums.terms.in(tables), sums.term_count,
                                  matrix_of(cotangents), run.states, adjoints});
  }

 private:
  [[nodiscard]] std::int64_t parts_of(std::size_t program) const {
    return std::int64_t{1} << std::max(0, plan_->programs[program].qubits - hal::register_qubits);
  }

  std::shared_ptr<const ObservablePlan> plan_;
  Workspace::Part parts_;
};

}  // namespace

std::unique_ptr<Readout> read_observables(const CircuitState& circuit, bool has_start,
                                          const std::vector<Observable>& observables) {
  if (observables.empty()) throw InvalidArgument{"there are no observables; give one, such as Z0"};
  std::string key = has_start ? "observables after a start" : "observables";
  const auto add_bytes = [&](auto number) {
    key.append(reinterpret_cast<const char*>(&number), sizeof number);
  };
  for (const Observable& observable : observables) {
    add_bytes(observable.terms.size());
    for (const auto& [text, weight] : observable.terms) {
      add_bytes(weight);
      add_bytes(text.size());
      key += text;
    }
  }
  return std::make_unique<ObservableReadout>(circuit.compiled(key, [&] {
    return ObservablePlan{*lowered_of(circuit), has_start, observables};
  }));
}

}  // namespace qferry::detail
