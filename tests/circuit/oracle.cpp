#include "tests/circuit/oracle.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>
#include <sstream>

namespace oracle {
namespace {

using qferry::Expression;
using qferry::Instruction;
using Number = std::complex<double>;
using std::numbers::pi;

constexpr Number imaginary{0, 1};

struct Signature {
  int angles;
  int controls;
  int targets;
  const char* base;
};

// clang-format off
const std::map<std::string, Signature>& signatures() {
  static const std::map<std::string, Signature> all{
      {"id", {0, 0, 1, "id"}}, {"global_phase", {1, 0, 0, "global_phase"}},
      {"x", {0, 0, 1, "x"}}, {"cx", {0, 1, 1, "x"}}, {"ccx", {0, 2, 1, "x"}},
      {"y", {0, 0, 1, "y"}}, {"cy", {0, 1, 1, "y"}},
      {"z", {0, 0, 1, "z"}}, {"cz", {0, 1, 1, "z"}}, {"ccz", {0, 2, 1, "z"}},
      {"h", {0, 0, 1, "h"}}, {"ch", {0, 1, 1, "h"}}, {"t", {0, 0, 1, "t"}}, {"tdg", {0, 0, 1, "tdg"}},
      {"s", {0, 0, 1, "s"}}, {"cs", {0, 1, 1, "s"}}, {"sdg", {0, 0, 1, "sdg"}}, {"csdg", {0, 1, 1, "sdg"}},
      {"sx", {0, 0, 1, "sx"}}, {"csx", {0, 1, 1, "sx"}}, {"c3sx", {0, 3, 1, "sx"}}, {"sxdg", {0, 0, 1, "sxdg"}},
      {"rx", {1, 0, 1, "X"}}, {"crx", {1, 1, 1, "X"}}, {"ry", {1, 0, 1, "Y"}}, {"cry", {1, 1, 1, "Y"}},
      {"rz", {1, 0, 1, "Z"}}, {"crz", {1, 1, 1, "Z"}},
      {"p", {1, 0, 1, "p"}}, {"cp", {1, 1, 1, "p"}}, {"u1", {1, 0, 1, "p"}}, {"cu1", {1, 1, 1, "p"}},
      {"r", {2, 0, 1, "r"}}, {"u2", {2, 0, 1, "u"}}, {"u", {3, 0, 1, "u"}}, {"cu", {4, 1, 1, "u"}},
      {"u3", {3, 0, 1, "u"}}, {"cu3", {3, 1, 1, "u"}},
      {"swap", {0, 0, 2, "swap"}}, {"cswap", {0, 1, 2, "swap"}}, {"iswap", {0, 0, 2, "iswap"}},
      {"dcx", {0, 0, 2, "dcx"}}, {"ecr", {0, 0, 2, "ecr"}},
      {"rxx", {1, 0, 2, "XX"}}, {"ryy", {1, 0, 2, "YY"}}, {"rzz", {1, 0, 2, "ZZ"}}, {"rzx", {1, 0, 2, "ZX"}},
      {"xx_plus_yy", {2, 0, 2, "plus"}}, {"xx_minus_yy", {2, 0, 2, "minus"}},
      {"rccx", {0, 1, 2, "rccx"}}, {"rcccx", {0, 2, 2, "rcccx"}},
      {"pauli_rotation", {1, 0, 3, "word"}}, {"unitary", {0, 0, 2, "unitary"}}};
  return all;
}

/// Row by row. The first qubit is the low bit.
Vector fixed_matrix(const std::string& base) {
  constexpr double r = std::numbers::sqrt2 / 2;
  constexpr Number i = imaginary;
  constexpr Number up{0.5, 0.5};
  constexpr Number down{0.5, -0.5};
  static const std::map<std::string, Vector> all{
      {"id", {1, 0, 0, 1}}, {"x", {0, 1, 1, 0}}, {"y", {0, -i, i, 0}}, {"z", {1, 0, 0, -1}},
      {"h", {r, r, r, -r}}, {"s", {1, 0, 0, i}}, {"sdg", {1, 0, 0, -i}},
      {"t", {1, 0, 0, {r, r}}}, {"tdg", {1, 0, 0, {r, -r}}},
      {"sx", {up, down, down, up}}, {"sxdg", {down, up, up, down}},
      {"swap",  {1, 0, 0, 0,  0, 0, 1, 0,  0, 1, 0, 0,  0, 0, 0, 1}},
      {"iswap", {1, 0, 0, 0,  0, 0, i, 0,  0, i, 0, 0,  0, 0, 0, 1}},
      {"dcx",   {1, 0, 0, 0,  0, 0, 0, 1,  0, 1, 0, 0,  0, 0, 1, 0}},
      {"ecr",   {0, r, 0, r * i,  r, 0, -r * i, 0,  0, r * i, 0, r,  -r * i, 0, r, 0}},
      {"rccx",  {1, 0, 0, 0,  0, 0, 0, -i,  0, 0, -1, 0,  0, i, 0, 0}},
      {"rcccx", {i, 0, 0, 0,  0, 0, 0, 1,  0, 0, -i, 0,  0, -1, 0, 0}}};
  return all.at(base);
}
// clang-format on

Vector word_rotation(const std::string& word, double angle) {
  const std::size_t size = std::size_t{1} << word.size();
  Vector matrix(size * size, -imaginary * std::sin(angle / 2));
  for (std::size_t k = 0; k < word.size(); ++k) {
    const Vector letter = fixed_matrix(std::string(1, static_cast<char>(word[k] | ' ')));
    for (std::size_t at = 0; at < matrix.size(); ++at)
      matrix[at] *= letter[2 * (at / size >> k & 1) + (at % size >> k & 1)];
  }
  for (std::size_t k = 0; k < size; ++k) matrix[k * size + k] += std::cos(angle / 2);
  return matrix;
}

Vector matrix_of(const Instruction& gate, std::vector<double> a) {
  const std::string base = signatures().at(gate.name).base;
  if (base == "unitary") return gate.matrix;
  if (a.empty()) return fixed_matrix(base);
  if (base == "word" || base[0] < 'a')
    return word_rotation(base == "word" ? gate.word : base, a[0]);
  const auto unit = [](double angle) { return std::polar(1.0, angle); };
  if (base == "global_phase") return {unit(a[0])};
  if (base == "p") return {1, 0, 0, unit(a[0])};
  if (gate.name == "u2") a.insert(a.begin(), pi / 2);
  const double c = std::cos(a[0] / 2);
  const double s = std::sin(a[0] / 2);
  const Number above = -imaginary * s * unit(-a[1]);
  const Number below = -imaginary * s * unit(a[1]);
  if (base == "r") return {c, above, below, c};
  if (base == "plus") return {1, 0, 0, 0, 0, c, above, 0, 0, below, c, 0, 0, 0, 0, 1};
  if (base == "minus") return {c, 0, 0, above, 0, 1, 0, 0, 0, 0, 1, 0, below, 0, 0, c};
  a.resize(4);
  return {c * unit(a[3]), -s * unit(a[2] + a[3]), s * unit(a[1] + a[3]),
          c * unit(a[1] + a[2] + a[3])};
}

void apply(Vector& state, const Instruction& gate, const Vector& matrix) {
  const int own_controls = signatures().at(gate.name).controls;
  std::size_t controls = 0;
  for (const int qubit : gate.controls) controls |= std::size_t{1} << qubit;
  for (int k = 0; k < own_controls; ++k) controls |= std::size_t{1} << gate.qubits[k];
  std::vector<std::size_t> offsets{0};
  for (const int qubit : std::span{gate.qubits}.subspan(own_controls)) {
    for (std::size_t k = 0, end = offsets.size(); k < end; ++k)
      offsets.push_back(offsets[k] | std::size_t{1} << qubit);
  }
  const std::size_t size = offsets.size();
  Vector before(size);
  for (std::size_t base = 0; base < state.size(); ++base) {
    if ((base & controls) != controls || (base & offsets.back()) != 0) continue;
    for (std::size_t k = 0; k < size; ++k) before[k] = std::exchange(state[base | offsets[k]], 0);
    for (std::size_t row = 0; row < size; ++row) {
      for (std::size_t k = 0; k < size; ++k) {
        state[base | offsets[row]] +=
            (gate.is_inverse ? std::conj(matrix[k * size + row]) : matrix[row * size + k]) *
            before[k];
      }
    }
  }
}

/// One formula for the library's symbols and for numbers.
template <class T>
T formula(std::uint64_t kind, const T& x, const T& w, double number) {
  using std::abs, std::acos, std::asin, std::atan, std::cos, std::exp, std::log, std::pow, std::sin,
      std::sqrt, std::tan;
  switch (kind) {
    case 0: return x * w + number;
    case 1: return number - (x - w / 2) * 3;
    case 2: return sin(x) * cos(w * x) - tan(w / 4);
    case 3: return asin(x / 3) + acos(w / 3) / (2 + atan(x));
    case 4: return exp(-x * x) * log(3 + w) + abs(w - 5) * sqrt(3 + x);
    case 5: return pow(x + 2.5, w / 4) - pow(w, T(2)) / 2;
    case 6: return T(number);
    default: return kind % 2 == 0 ? x : w;
  }
}

Vector random_unitary(std::mt19937_64& random, std::size_t size) {
  Vector rows(size * size);
  std::normal_distribution<double> normal;
  for (std::size_t row = 0; row < size; ++row) {
    const auto own = std::span{rows}.subspan(row * size, size);
    for (Number& value : own) value = {normal(random), normal(random)};
    for (std::size_t other = 0; other <= row; ++other) {
      Number overlap = 0;
      for (std::size_t k = 0; k < size; ++k) overlap += std::conj(rows[other * size + k]) * own[k];
      for (std::size_t k = 0; k < size; ++k)
        own[k] =
            other == row ? own[k] / std::sqrt(overlap) : own[k] - overlap * rows[other * size + k];
    }
  }
  return rows;
}

}  // namespace

Twin::Twin(int qubits, int features, int weights, const std::optional<qferry::Encoding>& start)
    : circuit{qubits, start}, x{circuit.features(features)}, w{circuit.weights(weights)} {}

void Twin::add(const Instruction& gate,
               std::function<std::vector<double>(Numbers, Numbers)> angles) {
  circuit.append(gate);
  angles_.push_back(std::move(angles));
}

void Twin::add_random_gates(std::mt19937_64& random, int count, bool may_be_any) {
  std::vector<int> qubits(circuit.qubit_count());
  std::iota(qubits.begin(), qubits.end(), 0);
  std::vector<std::string> names{"ry", "rx", "rz", "cx", "cx", "cz", "rzz", "x"};
  if (may_be_any) names.assign(names.size(), "u");
  for (const auto name :
       may_be_any ? qferry::Circuit::gate_names() : std::vector<std::string_view>{})
    names.emplace_back(name);
  for (std::size_t turn = 0; count > 0; ++turn) {
    if (turn % names.size() == 0) std::ranges::shuffle(names, random);
    Instruction gate{names[turn % names.size()]};
    const Signature& signature = signatures().at(gate.name);
    const bool is_free = gate.name == "unitary" || gate.name == "pauli_rotation";
    const std::size_t own = signature.controls + signature.targets - (is_free ? random() % 2 : 0);
    const std::size_t more = may_be_any && random() % 4 == 0 ? 1 + random() % 2 : 0;
    if (own + more > qubits.size()) continue;
    std::ranges::shuffle(qubits, random);
    gate.qubits.assign(qubits.begin(), qubits.begin() + static_cast<int>(own));
    gate.controls.assign(qubits.end() - static_cast<int>(more), qubits.end());
    gate.is_inverse = random() % 5 == 0;
    if (gate.name == "unitary") gate.matrix = random_unitary(random, std::size_t{1} << own);
    while (gate.name == "pauli_rotation" && gate.word.size() < own)
      gate.word += "XYZ"[random() % 3];
    std::vector<std::array<std::uint64_t, 4>> choices(signature.angles);
    const auto number = [](std::uint64_t bits) {
      return static_cast<double>(bits % 1000) / 100 - 5;
    };
    for (auto& choice : choices) {
      choice = {random() % 12, random() % x.size(), random() % w.size(), random()};
      gate.angles.push_back(formula(choice[0], x[choice[1]], w[choice[2]], number(choice[3])));
    }
    add(gate, [=](Numbers row, Numbers weights) {
      std::vector<double> angles;
      angles.reserve(choices.size());
      for (const auto& [kind, feature, weight, bits] : choices)
        angles.push_back(formula(kind, row[feature], weights[weight], number(bits)));
      return angles;
    });
    --count;
  }
}

Vector Twin::state(Numbers row, Numbers weights, Vector start) const {
  if (start.empty()) start.resize(std::size_t{1} << circuit.qubit_count()), start[0] = 1;
  for (std::size_t i = 0; i < angles_.size(); ++i) {
    const Instruction& gate = circuit.instructions()[i];
    apply(start, gate,
          matrix_of(gate, angles_[i] ? angles_[i](row, weights) : std::vector<double>{}));
  }
  return start;
}

double expectation(const Vector& state, const qferry::Observable& observable) {
  Number sum = 0;
  for (const auto& [word, weight] : observable.terms) {
    Vector image = state;
    std::istringstream letters{word};
    char letter = 0;
    for (int qubit = 0; letters >> letter >> qubit;) {
      const std::string name =
          letter == 'I' ? "id" : std::string(1, static_cast<char>(letter | ' '));
      apply(image, {name, {}, {qubit}}, fixed_matrix(name));
    }
    for (std::size_t i = 0; i < state.size(); ++i) sum += weight * std::conj(state[i]) * image[i];
  }
  return sum.real();
}

std::vector<double> probabilities(const Vector& state, const std::vector<int>& qubits) {
  std::vector<double> all(std::size_t{1} << qubits.size());
  for (std::size_t i = 0; i < state.size(); ++i) {
    std::size_t outcome = 0;
    for (std::size_t k = 0; k < qubits.size(); ++k) outcome |= (i >> qubits[k] & 1) << k;
    all[outcome] += std::norm(state[i]);
  }
  return all;
}

double slope(const std::function<double(Numbers)>& function, Numbers at, std::size_t index) {
  constexpr double step = 0x1p-12;
  std::vector<double> moved{at.begin(), at.end()};
  double sum = 0;
  for (const auto& [offset, weight] : {std::pair{-2, 1}, {-1, -8}, {1, 8}, {2, -1}}) {
    moved[index] = at[index] + offset * step;
    sum += weight * function(moved);
  }
  return sum / (12 * step);
}

}  // namespace oracle
