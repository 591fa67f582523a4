// Reads the statements of OpenQASM 3 and 2, and unfolds gates and loops as it goes.
#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/circuit/gates.hpp"
#include "core/circuit/pauli_word.hpp"
#include "core/circuit/state.hpp"
#include "core/formats/io/unicode.hpp"
#include "core/formats/qasm/inputs.hpp"
#include "core/formats/qasm/writer.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

constexpr std::size_t max_qasm_bytes = std::size_t{256} << 20;
constexpr int max_statement_depth = 100;

constexpr std::array refused_keywords{"reset",  "if",  "while", "def", "opaque", "switch",
                                      "defcal", "cal", "box",   "let", "extern"};

/// The language's names, and those of qelib1.inc, that are not ours too.
struct OtherName {
  std::string_view name;
  const char* ours;
  int controls = 0;
};
constexpr std::array other_names{
    OtherName{"U", "u"},      OtherName{"CX", "cx"},        OtherName{"gphase", "global_phase"},
    OtherName{"phase", "p"},  OtherName{"cphase", "cp"},    OtherName{"c3x", "x", 3},
    OtherName{"c4x", "x", 4}, OtherName{"c3sqrtx", "c3sx"}, OtherName{"rc3x", "rcccx"}};

struct Definition {
  std::vector<std::string_view> angles;
  std::vector<std::string_view> qubits;
  QasmLexer body;
  std::size_t bytes;
  std::optional<Instruction> ours;
};

struct Modifiers {
  /// For each control, whether it acts on 0.
  std::vector<bool> on_zero;
  std::int64_t power = 1;
};

class QasmReader {
 public:
  explicit QasmReader(std::string_view text) : text_{text}, values_{text.size()} {}

  Circuit read(std::string_view features, const std::optional<Encoding>& start) {
    std::optional<QasmInputs> inputs;
    by_line([&] {
      QasmLexer lexer{text_};
      try {
        inputs.emplace(lexer, features, globals_);
      } catch (const InvalidArgument&) {
        line_ = lexer.line();
        throw;
      }
      for (lexer = QasmLexer{text_}; !lexer.peek().empty();) statement(lexer, globals_);
    });
    if (qubits_ > 0 && values_.physical_qubits > 0)
      throw InvalidArgument{"the text has both declared qubits and those of hardware, such as $0"};
    if (qubits_ + values_.physical_qubits == 0)
      throw InvalidArgument{"the text declares no qubits"};
    if (inputs->features == 0 && !features.empty() && features != "x")
      throw InvalidArgument{concat("no input has the features' name, ", quoted_token(features))};

    Circuit circuit{qubits_ + values_.physical_qubits, start};
    static_cast<void>(circuit.features(inputs->features));
    static_cast<void>(circuit.weights(inputs->weights));
    by_line([&] {
      for (auto& [gate, line] : gates_) {
        line_ = line;
        circuit.append(std::move(gate));
      }
    });
    return circuit;
  }

 private:
  template <class Work>
  void by_line(Work work) {
    try {
      work();
    } catch (const InvalidArgument& error) {
      throw InvalidArgument{concat("line ", line_, ": ", error.what())};
    }
  }

  void statement(QasmLexer& lexer, QasmScope& scope) {
    line_ = lexer.line();
    if (++depth_ > max_statement_depth)
      throw InvalidArgument{
          concat("gates and loops nest more than ", max_statement_depth, " deep")};
    const std::string_view word = lexer.peek();
    if (std::ranges::find(refused_keywords, word) != refused_keywords.end()) {
      throw InvalidArgument{concat(word,
                                   " is not supported: a circuit here is gates alone, in "
                                   "loops of fixed length, and then measurements")};
    }
    if (lexer.accept("{")) {
      QasmScope inner{&scope};
      while (!lexer.accept("}")) statement(lexer, inner);
    } else if (lexer.accept("for")) {
      loop(lexer, scope);
    } else if (word == "barrier" || word == "delay" || (word == "input" && depth_ == 1)) {
      lexer.skip_statement();
    } else if (depth_ == 1 && lexer.accept("gate")) {
      define_gate(lexer);
    } else {
      if (!(depth_ == 1 && declare_global(lexer)) && !declare_number(lexer, scope) &&
          !measure(lexer, scope)) {
        call(lexer, scope);
      }
      lexer.expect(";");
    }
    --depth_;
  }

  std::optional<int> optional_size(QasmLexer& lexer, const QasmScope& scope) {
    if (!lexer.accept("[")) return std::nullopt;
    const int size = values_.whole_number(lexer, scope);
    lexer.expect("]");
    return size;
  }

  bool declare_global(QasmLexer& lexer) {
    if (lexer.accept("OPENQASM")) {
      values_.is_version_2 = lexer.peek().starts_with('2');
      if (!values_.is_version_2 && !lexer.peek().starts_with('3'))
        lexer.refuse_token("version 3 or 2");
      lexer.take();
      return true;
    }
    if (lexer.accept("include")) {
      const std::string_view quoted = lexer.peek();
      const std::string_view file =
          quoted.size() < 2 ? quoted : quoted.substr(1, quoted.size() - 2);
      if (file != "stdgates.inc" && file != "qelib1.inc")
        lexer.refuse_token("stdgates.inc or qelib1.inc, since no other file is read");
      lexer.take();
      return true;
    }
    const bool are_qubits = lexer.accept("qubit") || lexer.accept("qreg");
    if (!are_qubits && !lexer.accept("bit") && !lexer.accept("creg")) return false;
    std::optional<int> size = optional_size(lexer, globals_);
    const std::string_view name = lexer.take_name();
    if (!size) size = optional_size(lexer, globals_);
    if (!are_qubits) {
      globals_.declare(name, QasmBits{});
      if (lexer.accept("=") && !measure(lexer, globals_)) lexer.take();
      return true;
    }
    const int count = size.value_or(1);
    if (count < 1 || count > Circuit::max_qubits - qubits_)
      throw InvalidArgument{concat("a circuit has 1 to ", Circuit::max_qubits, " qubits")};
    globals_.declare(name,
                     QasmQubits{std::exchange(qubits_, qubits_ + count), count, size.has_value()});
    return true;
  }

  /// Any variable is a constant, as no statement can change it.
  bool declare_number(QasmLexer& lexer, QasmScope& scope) {
    const bool is_const = lexer.accept("const");
    const bool is_whole = lexer.accept("int") || lexer.accept("uint");
    if (!is_whole && !lexer.accept("float")) {
      if (is_const) lexer.refuse_token("int, uint or float");
      return false;
    }
    optional_size(lexer, scope);
    const std::string_view name = lexer.take_name();
    lexer.expect("=");
    scope.declare(name, is_whole ? Expression(values_.whole_number(lexer, scope))
                                 : values_.expression(lexer, scope));
    return true;
  }

  bool measure(QasmLexer& lexer, const QasmScope& scope) {
    if (std::get_if<QasmBits>(scope.find(lexer.peek())) != nullptr && !is_gate(lexer.peek())) {
      lexer.take();
      optional_size(lexer, scope);
      lexer.expect("=");
      if (lexer.peek() != "measure") lexer.refuse_token("measure");
    }
    if (!lexer.accept("measure")) return false;
    const QasmQubits qubits = values_.operand(lexer, scope);
    values_.spend(qubits.count);
    std::fill_n(measured_at_.begin() + qubits.first, qubits.count, line_);
    if (lexer.accept("->")) {
      lexer.take_name();
      optional_size(lexer, scope);
    }
    return true;
  }

  void loop(QasmLexer& lexer, const QasmScope& scope) {
    if (lexer.accept("int") || lexer.accept("uint") || lexer.accept("float"))
      optional_size(lexer, scope);
    const std::string_view name = lexer.take_name();
    lexer.expect("in");
    std::vector<Expression> listed;
    std::vector<int> bounds;
    if (lexer.accept("{")) {
      do listed.push_back(values_.expression(lexer, scope));
      while (lexer.accept(","));
      lexer.expect("}");
    } else {
      lexer.expect("[");
      do bounds.push_back(values_.whole_number(lexer, scope));
      while (lexer.accept(":"));
      lexer.expect("]");
      if (bounds.size() == 2) bounds.insert(bounds.begin() + 1, 1);
      if (bounds.size() != 3 || bounds[1] == 0)
        throw InvalidArgument{"a loop's range is [first:last] or [first:step:last]"};
    }
    const QasmLexer body = lexer;
    const std::size_t bytes = lexer.skip_statement().size();
    values_.spend(bytes);
    const auto run = [&](const Expression& value) {
      values_.spend(bytes + name.size());
      QasmScope inner{&scope, {{name, value}}};
      QasmLexer again = body;
      statement(again, inner);
    };
    std::ranges::for_each(listed, run);
    if (bounds.empty()) return;
    for (int i = bounds[0]; bounds[1] > 0 ? i <= bounds[2] : i >= bounds[2]; i += bounds[1]) run(i);
  }

  void define_gate(QasmLexer& lexer) {
    const auto names_until = [&](std::string_view end) {
      std::vector<std::string_view> names;
      while (lexer.peek() != end) {
        if (!names.empty()) lexer.expect(",");
        names.push_back(lexer.take_name());
      }
      return names;
    };
    const std::string_view name = lexer.take_name();
    std::vector<std::string_view> angles;
    if (lexer.accept("(")) {
      angles = names_until(")");
      lexer.take();
    }
    Definition definition{std::move(angles), names_until("{"), lexer, 0, std::nullopt};
    const std::string_view body = lexer.skip_statement();
    const std::string_view whole{&name.front(), &body.back() + 1};
    definition.bytes = whole.size();
    definition.ours = gate_defined_by(name, whole);
    if (!definitions_.emplace(name, std::move(definition)).second)
      throw InvalidArgument{concat("the gate ", quoted_token(name), " is defined twice")};
  }

  [[nodiscard]] bool is_gate(std::string_view name) const {
    return definitions_.contains(name) || find_gate(name) != nullptr;
  }

  /// Gives the gate's name, which follows them.
  std::string_view read_modifiers(QasmLexer& lexer, const QasmScope& scope, Modifiers& modifiers) {
    while (true) {
      const std::string_view word = lexer.take_name();
      if (word != "ctrl" && word != "negctrl" && word != "inv" && word != "pow") return word;
      int count = word == "inv" ? -1 : 1;
      if (word != "inv" && lexer.accept("(")) {
        count = values_.whole_number(lexer, scope);
        lexer.expect(")");
      }
      lexer.expect("@");
      if (word == "inv" || word == "pow") {
        modifiers.power = std::clamp<std::int64_t>(modifiers.power * count, -(1 << 30), 1 << 30);
      } else if (count < 1 || count > Circuit::max_qubits - std::ssize(modifiers.on_zero)) {
        throw InvalidArgument{concat("a gate cannot have ", count, " more controls")};
      } else {
        modifiers.on_zero.resize(modifiers.on_zero.size() + count, word == "negctrl");
      }
    }
  }

  void call(QasmLexer& lexer, const QasmScope& scope) {
    Modifiers modifiers;
    const std::string_view name = read_modifiers(lexer, scope, modifiers);
    std::vector<Expression> angles;
    if (lexer.accept("(")) {
      while (!lexer.accept(")")) {
        if (!angles.empty()) lexer.expect(",");
        angles.push_back(values_.expression(lexer, scope));
      }
    }
    std::vector<QasmQubits> operands;
    std::optional<int> repeats;
    while (lexer.peek() != ";" && (operands.empty() || lexer.accept(","))) {
      const QasmQubits& own = operands.emplace_back(values_.operand(lexer, scope));
      if (own.is_register && std::exchange(repeats, own.count).value_or(own.count) != own.count)
        throw InvalidArgument{"the registers of one gate differ in length"};
    }
    if (lexer.peek() != ";") lexer.refuse_token("';'");
    if (operands.size() < modifiers.on_zero.size())
      throw InvalidArgument{concat(quoted_token(name), " has fewer qubits than controls")};
    for (int k = 0; k < repeats.value_or(1); ++k) {
      std::vector<int> qubits;
      qubits.reserve(operands.size());
      for (const QasmQubits& own : operands)
        qubits.push_back(own.first + (own.is_register ? k : 0));
      check_qubits(qubits, Circuit::max_qubits, name.substr(0, 60));
      apply_modified(name, angles, qubits, modifiers);
    }
  }

  void apply_modified(std::string_view name, const std::vector<Expression>& angles,
                      std::span<const int> qubits, const Modifiers& modifiers) {
    const std::size_t controls = modifiers.on_zero.size();
    const auto flip_zeros = [&] {
      for (std::size_t k = 0; k < controls; ++k) {
        if (modifiers.on_zero[k]) emit({"x", {}, {qubits[k]}});
      }
    };
    flip_zeros();
    const std::size_t first = gates_.size();
    controls_.insert(controls_.end(), qubits.begin(), qubits.begin() + static_cast<int>(controls));
    for (std::int64_t i = 0; i < std::abs(modifiers.power); ++i)
      apply(name, angles, qubits.subspan(controls));
    controls_.resize(controls_.size() - controls);
    if (modifiers.power < 0) {
      const auto made = std::span{gates_}.subspan(first);
      values_.spend(made.size());
      std::ranges::reverse(made);
      for (auto& [gate, line] : made) gate.is_inverse = !gate.is_inverse;
    }
    flip_zeros();
  }

  void apply(std::string_view name, const std::vector<Expression>& angles,
             std::span<const int> qubits) {
    values_.spend(1 + angles.size() + qubits.size());
    Instruction gate{std::string{name.substr(0, 60)}};
    if (const auto defined = definitions_.find(name); defined != definitions_.end()) {
      if (!defined->second.ours) return unfold(name, defined->second, angles, qubits);
      gate = *defined->second.ours;
    } else if (const auto* other = std::ranges::find(other_names, name, &OtherName::name);
               other != other_names.end()) {
      const auto controls = qubits.first(std::min<std::size_t>(other->controls, qubits.size()));
      gate = {other->ours, {}, {}, {controls.begin(), controls.end()}};
      qubits = qubits.subspan(controls.size());
    } else if (find_gate(name) == nullptr) {
      throw InvalidArgument{concat("unknown gate ", quoted_token(name))};
    }
    gate.angles = angles;
    gate.qubits.assign(qubits.begin(), qubits.end());
    gate.controls.insert(gate.controls.end(), controls_.begin(), controls_.end());
    emit(std::move(gate));
  }

  void unfold(std::string_view name, const Definition& definition,
              const std::vector<Expression>& angles, std::span<const int> qubits) {
    if (angles.size() != definition.angles.size() || qubits.size() != definition.qubits.size()) {
      throw InvalidArgument{concat(quoted_token(name), " takes ",
                                   counted(definition.angles.size(), "angle"), " and ",
                                   counted(definition.qubits.size(), "qubit"))};
    }
    values_.spend(definition.bytes);
    QasmScope inner{&globals_};
    for (std::size_t k = 0; k < angles.size(); ++k) inner.declare(definition.angles[k], angles[k]);
    for (std::size_t k = 0; k < qubits.size(); ++k)
      inner.declare(definition.qubits[k], QasmQubits{qubits[k], 1, false});
    QasmLexer body = definition.body;
    const int line = line_;
    statement(body, inner);
    line_ = line;
  }

  void emit(Instruction gate) {
    size_ = size_.with(gate);
    for (const auto* qubits : {&gate.controls, &gate.qubits}) {
      for (const int qubit : *qubits) {
        if (measured_at_[qubit] == 0) continue;
        throw InvalidArgument{concat("a gate follows the measurement of qubit ", qubit, " on line ",
                                     measured_at_[qubit],
                                     "; only final measurements are supported")};
      }
    }
    gates_.emplace_back(std::move(gate), line_);
  }

  std::string_view text_;
  QasmEvaluator values_;
  QasmScope globals_;
  std::map<std::string_view, Definition> definitions_;
  int qubits_ = 0;
  std::vector<int> measured_at_ = std::vector<int>(Circuit::max_qubits);
  /// Of the gates that are being unfolded.
  std::vector<int> controls_;
  /// Each with its line.
  std::vector<std::pair<Instruction, int>> gates_;
  CircuitSize size_;
  int line_ = 1;
  int depth_ = 0;
};

}  // namespace
}  // namespace detail

Circuit Circuit::from_qasm(std::string_view text, std::string_view features,
                           const std::optional<Encoding>& start) {
  if (text.size() > detail::max_qasm_bytes) {
    throw InvalidArgument{"OpenQASM text is at most " +
                          text::readable_bytes(detail::max_qasm_bytes)};
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return detail::QasmReader{text}.read(features, start);
}

Circuit Circuit::read_qasm(const std::filesystem::path& path, std::string_view features,
                           const std::optional<Encoding>& start) {
  auto file = std::make_unique<detail::InputFile>(path);
  try {
    file->unpack();
    detail::TextInput input{std::move(file)};
    std::string content;
    while (content.size() <= detail::max_qasm_bytes && input.append_to(content, 1 << 20)) {
    }
    return from_qasm(content, features, start);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{text::named(path.string(), error.what())};
  }
}

}  // namespace qferry
