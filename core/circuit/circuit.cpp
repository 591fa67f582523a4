#include <algorithm>

#include "core/base/text.hpp"
#include "core/circuit/expression.hpp"
#include "core/circuit/gates.hpp"
#include "core/circuit/pauli_word.hpp"
#include "core/circuit/state.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

constexpr std::int64_t max_circuit_size = 5'000'000;
constexpr std::size_t kept_compilations = 64;

void check_matrix(const Instruction& gate) {
  const std::size_t size = gate.qubits.size() == 1 ? 2 : 4;
  if (gate.qubits.empty() || gate.qubits.size() > 2 || gate.matrix.size() != size * size) {
    throw InvalidArgument{concat("a unitary is 2 x 2 on one qubit or 4 x 4 on two, not ",
                                 counted(gate.matrix.size(), "value"), " on ", gate.qubits.size())};
  }
  constexpr double tolerance = 1e-6;  // passes one that was rounded to single precision
  for (std::size_t i = 0; i < size * size; ++i) {
    std::complex<double> overlap = i / size == i % size ? -1 : 0;
    for (std::size_t k = 0; k < size; ++k)
      overlap += std::conj(gate.matrix[k * size + i / size]) * gate.matrix[k * size + i % size];
    if (!(std::abs(overlap) <= tolerance))
      throw InvalidArgument{concat("the matrix is not unitary, to within ", tolerance)};
  }
}

void check_shape(const Instruction& gate) {
  const GateKind* kind = find_gate(gate.name);
  if (kind == nullptr) {
    throw InvalidArgument{concat("unknown gate '", gate.name.substr(0, 60),
                                 "'; use one of: ", comma_separated(Circuit::gate_names()))};
  }
  const bool is_word = gate.name == "pauli_rotation";
  const auto require_count = [&](std::size_t given, std::size_t wanted, std::string_view noun) {
    if (given != wanted)
      throw InvalidArgument{concat(gate.name, " takes ", counted(wanted, noun), ", not ", given)};
  };
  require_count(gate.angles.size(), kind->angles, "angle");
  require_count(gate.word.size(), is_word ? gate.qubits.size() : 0, "letter");
  if (gate.word.find_first_not_of("XYZ") != std::string::npos)
    throw InvalidArgument{concat("a word has the letters X, Y and Z, not '", gate.word, "'")};
  if (gate.name == "unitary") return check_matrix(gate);
  require_count(gate.matrix.size(), 0, "matrix element");
  if (!is_word) require_count(gate.qubits.size(), kind->qubits, "qubit");
}

std::vector<Expression> new_symbols(hal::Opcode kind, int& declared, int count,
                                    std::uint64_t owner) {
  if (count < 0 || count > Circuit::max_symbols - declared) {
    throw InvalidArgument{concat("a circuit has 0 to ", Circuit::max_symbols,
                                 " features and as many weights, not ",
                                 std::int64_t{declared} + count)};
  }
  std::vector<Expression> symbols;
  symbols.reserve(count);
  for (int i = 0; i < count; ++i) symbols.push_back(symbol(kind, declared + i, owner));
  declared += count;
  return symbols;
}

}  // namespace

CircuitSize CircuitSize::with(const Instruction& gate) const {
  CircuitSize more{gates + 1, parts + std::ssize(gate.qubits) + std::ssize(gate.controls)};
  for (const Expression& angle : gate.angles) more.parts += node_of(angle).size;
  if (more.gates <= Circuit::max_gates && more.parts <= max_circuit_size) return more;
  throw InvalidArgument{concat("a circuit has at most ", Circuit::max_gates, " gates, with ",
                               max_circuit_size, " qubits, operations and operands among them")};
}

CircuitState::Any CircuitState::remembered(const std::string& key,
                                           const std::function<Any()>& make) const {
  std::unique_lock lock{mutex_};
  const auto found = std::ranges::find(compiled_, key, &decltype(compiled_)::value_type::first);
  if (found != compiled_.end()) {
    compiled_.splice(compiled_.begin(), compiled_, found);
    return found->second;
  }
  lock.unlock();  // one compilation may ask for another
  Any made = make();
  Any oldest;  // is dropped outside the lock, since that frees device memory
  const std::lock_guard again{mutex_};
  compiled_.emplace_front(key, made);
  if (compiled_.size() > kept_compilations) {
    oldest = std::move(compiled_.back().second);
    compiled_.pop_back();
  }
  return made;
}

}  // namespace detail

Circuit::Circuit(int qubits, const std::optional<Encoding>& start)
    : state_{std::make_shared<detail::CircuitState>(detail::CircuitParts{qubits, start})} {
  if (qubits < 1 || qubits > max_qubits)
    throw InvalidArgument{text::concat("a circuit has 1 to ", max_qubits, " qubits, not ", qubits)};
  if (start && start->is_circuit())
    throw InvalidArgument{"a circuit starts with a named encoding, not with another circuit"};
}

detail::CircuitState& Circuit::edit() {
  if (state_.use_count() > 1)
    state_ = std::make_shared<detail::CircuitState>(static_cast<detail::CircuitParts&>(*state_));
  state_->forget();
  return *state_;
}

Circuit Circuit::without_start() const {
  Circuit gates_alone = *this;
  if (state_->start) gates_alone.edit().start.reset();
  return gates_alone;
}

std::vector<Expression> Circuit::features(int count) {
  detail::CircuitState& own = edit();
  return detail::new_symbols(hal::Opcode::feature, own.features, count, own.identity);
}

std::vector<Expression> Circuit::weights(int count) {
  detail::CircuitState& own = edit();
  return detail::new_symbols(hal::Opcode::weight, own.weights, count, own.identity);
}

int Circuit::qubit_count() const { return state_->qubits; }
int Circuit::feature_count() const { return state_->features; }
int Circuit::weight_count() const { return state_->weights; }
const std::vector<Instruction>& Circuit::instructions() const { return state_->gates; }

std::vector<std::string_view> Circuit::gate_names() {
  std::vector<std::string_view> names;
  for (const detail::GateKind& kind : detail::gate_table()) names.push_back(kind.name);
  return names;
}

void Circuit::append(Instruction gate) {
  using text::concat;
  detail::check_shape(gate);
  std::vector<int> qubits = gate.qubits;
  qubits.insert(qubits.end(), gate.controls.begin(), gate.controls.end());
  detail::check_qubits(std::move(qubits), state_->qubits, gate.name);
  for (const Expression& angle : gate.angles) {
    const detail::Node& node = detail::node_of(angle);
    if (!node.has_finite_numbers)
      throw InvalidArgument{concat("an angle of ", gate.name, " holds NaN or infinity")};
    const bool is_foreign = node.owner != 0 && node.owner != state_->identity;
    if (is_foreign || node.features > state_->features || node.weights > state_->weights)
      throw InvalidArgument{concat("an angle of ", gate.name, " has a symbol of another circuit")};
  }
  const detail::CircuitSize size = state_->size.with(gate);
  edit().gates.push_back(std::move(gate));
  state_->size = size;
}

void Circuit::pauli_rotation(Radians theta, std::string_view word,
                             const std::vector<int>& controls) {
  const detail::PauliWord parsed{word, state_->qubits};
  append({"pauli_rotation", {theta}, parsed.qubits, controls, false, parsed.letters});
}

}  // namespace qferry
