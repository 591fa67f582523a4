// Circuits, their measurements and their gradients.
#include "python/src/bindings.hpp"
#include "qferry/qferry.hpp"

namespace qferry::python {
namespace {

using namespace nb::literals;

/// What a call takes from the states: observables, the qubits of outcomes, or shots and a seed.
struct Measured {
  using Shots = std::pair<std::int64_t, std::uint64_t>;
  std::variant<std::vector<Observable>, std::vector<int>, Shots> what;

  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&what);
  }
};

Measured observables_of(
    const std::vector<std::variant<std::string, std::vector<Observable::Term>>>& given) {
  std::vector<Observable> all;
  all.reserve(given.size());
  for (const auto& each : given) {
    const auto* sum = std::get_if<std::string>(&each);
    all.push_back(sum != nullptr ? Observable::parse(*sum) : Observable{std::get<1>(each)});
  }
  return {std::move(all)};
}

MeasureOptions measure_options(std::optional<int> qubits, std::optional<std::string_view> dtype,
                               std::optional<std::size_t> memory_budget) {
  return {qubits, dtype_if_named(dtype), memory_budget};
}

Tensor measure_operand(const Tensor& samples, const Tensor* weights, const ChosenEncoding& chosen,
                       const Measured& measured, const MeasureOptions& options,
                       std::optional<Device> device, std::optional<Stream> stream,
                       const Tensor* out, bool wait) {
  Call call{{device, std::move(stream), wait}, {&samples, out, weights}};
  const Encoding encoding = chosen.encoding(call, weights);
  const Stream& on = call.stream();
  const ConstView rows = call.view(samples);
  const auto* observables = measured.as<std::vector<Observable>>();
  const auto* qubits = measured.as<std::vector<int>>();
  const auto* shots = measured.as<Measured::Shots>();
  if (out != nullptr) {
    return call.write(*out, [&](const View& values) {
      if (observables) return expectation_into(on, rows, values, encoding, *observables, options);
      if (qubits) return probabilities_into(on, rows, values, encoding, *qubits, options);
      if (values.shape().cols != shots->first)
        throw InvalidArgument{
            text::concat("out has ", values.shape().cols, " shots a row, not ", shots->first)};
      return sample_into(on, rows, values, encoding, shots->second, options);
    });
  }
  const Array values = observables ? expectation(on, rows, encoding, *observables, options)
                       : qubits    ? probabilities(on, rows, encoding, *qubits, options)
                                : sample(on, rows, encoding, shots->first, shots->second, options);
  return call.finish(tensor_of(values, samples.axes().size() < 2));
}

/// Without `measured`, of the states.
Completion queue_vjp(const Call& call, const Tensor& samples, const Tensor& cotangents,
                     const Gradients& gradients, const Encoding& encoding, const Measured* measured,
                     const MeasureOptions& options, const std::optional<View>& values) {
  const Stream& on = call.stream();
  const ConstView rows = call.view(samples);
  const ConstView given = call.view(cotangents);
  if (measured == nullptr) return encode_vjp_into(on, rows, given, gradients, encoding);
  if (const auto* observables = measured->as<std::vector<Observable>>())
    return expectation_vjp_into(on, rows, given, gradients, encoding, *observables, options,
                                values);
  return probabilities_vjp_into(on, rows, given, gradients, encoding,
                                std::get<std::vector<int>>(measured->what), options, values);
}

/// Into PyTorch's tensors, of which there is at least one gradient.
void write_vjp(const Tensor& samples, const Tensor* weights, const Tensor& cotangents,
               const ChosenEncoding& chosen, const Measured* measured,
               const MeasureOptions& options, const Tensor* of_samples, const Tensor* of_weights,
               const Tensor* values, bool wait) {
  Call call{{.wait = wait}, {&samples, weights, &cotangents, of_samples, of_weights, values}};
  const Tensor& first = of_samples != nullptr ? *of_samples : *of_weights;
  static_cast<void>(call.write(first, [&](const View& own) {
    const auto view = [&](const Tensor* output) {
      return output == nullptr ? std::nullopt
                               : std::optional{output == &first ? own : call.view(*output)};
    };
    return queue_vjp(call, samples, cotangents, {view(of_samples), view(of_weights)},
                     chosen.encoding(call, weights), measured, options, view(values));
  }));
}

/// Into new arrays, which are double if the samples or the weights are.
std::pair<std::optional<Tensor>, Tensor> new_vjp(
    const Tensor& samples, const Tensor* weights, const Tensor& cotangents,
    const ChosenEncoding& chosen, const Measured* measured, const MeasureOptions& options,
    bool of_samples, const std::vector<std::int64_t>& weight_axes, std::optional<Device> device,
    std::optional<Stream> stream, bool wait) {
  Call call{{device, std::move(stream), wait}, {&samples, weights, &cotangents}};
  const Encoding encoding = chosen.encoding(call, weights);
  const auto is_double = [](const Tensor* tensor) {
    return tensor != nullptr &&
           (tensor->dtype() == DType::float64 || tensor->dtype() == DType::complex128);
  };
  const bool is_wide = is_double(&samples) || is_double(weights);
  const DType real = is_wide ? DType::float64 : DType::float32;
  const DType complex = is_wide ? DType::complex128 : DType::complex64;
  const bool is_complex =
      samples.dtype() == DType::complex64 || samples.dtype() == DType::complex128;
  Gradients gradients;
  if (of_samples)
    gradients.samples = Array{call.stream(), samples.shape(), is_complex ? complex : real};
  gradients.weights = Array{
      call.stream(), {weight_axes.size() == 2 ? weight_axes[0] : 1, weight_axes.back()}, real};
  queue_vjp(call, samples, cotangents, gradients, encoding, measured, options, std::nullopt);
  Tensor of_weights = call.finish({*gradients.weights, weight_axes});
  if (!of_samples) return {std::nullopt, std::move(of_weights)};
  return {Tensor{*gradients.samples, samples.axes()}, std::move(of_weights)};
}

using Number = nb::typed<nb::object, double>;

/// Refuses a trainable tensor, which would be frozen. What is no number gets its own turn.
double value_of(const Number& number) {
  if (nb::hasattr(number, "requires_grad"))
    nb::module_::import_("qferry._gates").attr("refuse_trainable")(number);
  double value = 0;
  if (!nb::try_cast(number, value)) throw nb::next_overload();
  return value;
}

void bind_expression(nb::module_& module) {
  nb::class_<Expression> type{
      module, "Expression",
      "An angle in a circuit's features and weights. NumPy's functions take it."};
  type.def("__repr__", &Expression::to_string);
  for (const auto& [python, ours] :
       {std::pair{"add", "+"}, {"sub", "-"}, {"mul", "*"}, {"truediv", "/"}, {"pow", "**"}}) {
    const std::string_view sign = ours;
    const std::string forward = text::concat("__", python, "__");
    type.def(
        forward.c_str(),
        [sign](const Expression& a, const Expression& b) { return Expression::apply(sign, a, b); },
        nb::is_operator());
    type.def(
        forward.c_str(),
        [sign](const Expression& a, const Number& b) {
          return Expression::apply(sign, a, value_of(b));
        },
        nb::is_operator());
    type.def(
        text::concat("__r", python, "__").c_str(),
        [sign](const Expression& b, const Number& a) {
          return Expression::apply(sign, value_of(a), b);
        },
        nb::is_operator());
  }
  for (const char* name :
       {"sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log", "sqrt", "abs"})
    type.def(
        name, [name](const Expression& x) { return Expression::apply(name, x); },
        "That function of the angle.");
  type.def("__abs__", [](const Expression& x) { return abs(x); });
  type.def("__neg__", [](const Expression& x) { return -x; });
  type.def("__pos__", [](const Expression& x) { return x; });
  // A branch on a symbol would go one way for every row.
  const auto refuse_branch = []() -> bool {
    throw nb::type_error("a feature or a weight has no value yet, so it cannot be tested");
  };
  type.def("__bool__", [=](nb::handle /*self*/) { return refuse_branch(); });
  type.def("__eq__", [=](nb::handle /*self*/, nb::handle /*other*/) { return refuse_branch(); });
  type.def("__hash__", [](nb::handle self) { return std::hash<PyObject*>{}(self.ptr()) / 16; });
  type.def("__deepcopy__", [](const Expression& x, nb::handle /*memo*/) { return x; });
}

std::vector<Expression> expressions_of(const nb::list& angles) {
  std::vector<Expression> all;
  all.reserve(angles.size());
  for (const nb::handle angle : angles)
    all.push_back(nb::isinstance<Expression>(angle) ? nb::cast<Expression>(angle)
                                                    : nb::cast<double>(angle));
  return all;
}

std::optional<Encoding> start_of(const ChosenEncoding* start) {
  return start != nullptr ? std::optional{start->encoding()} : std::nullopt;
}

}  // namespace

void bind_circuits(nb::module_& module) {
  bind_expression(module);
  nb::class_<Circuit>{module, "Circuit"}
      .def(
          "__init__",
          [](Circuit* self, int qubits, const ChosenEncoding* start) {
            new (self) Circuit{qubits, start_of(start)};
          },
          "qubits"_a, "start"_a.none())
      .def_static(
          "from_qasm",
          [](std::string_view text, std::string_view features, const ChosenEncoding* start) {
            const auto first = start_of(start);
            const WithoutGil without_gil;
            return Circuit::from_qasm(text, features, first);
          },
          "text"_a, "features"_a, "start"_a.none())
      .def_static(
          "read_qasm",
          [](const nb::bytes& path, std::string_view features, const ChosenEncoding* start) {
            const auto first = start_of(start);
            const std::string name{path.c_str(), path.size()};
            const WithoutGil without_gil;
            return Circuit::read_qasm(name, features, first);
          },
          "path"_a, "features"_a, "start"_a.none())
      .def_static("gate_names", &Circuit::gate_names)
      .def("copy", [](const Circuit& self) { return self; })
      .def("without_start", &Circuit::without_start)
      .def("to_qasm", &Circuit::to_qasm)
      .def("draw", &Circuit::draw, "width"_a)
      .def("features", &Circuit::features, "count"_a)
      .def("weights", &Circuit::weights, "count"_a)
      .def_prop_ro("qubit_count", &Circuit::qubit_count)
      .def_prop_ro("feature_count", &Circuit::feature_count)
      .def_prop_ro("weight_count", &Circuit::weight_count)
      .def_prop_ro("gate_count", [](const Circuit& self) { return self.instructions().size(); })
      .def(
          "append",
          [](Circuit& self, std::string name, const nb::list& angles, std::vector<int> qubits,
             std::vector<int> controls, bool is_inverse, std::vector<std::complex<double>> matrix) {
            self.append({std::move(name),
                         expressions_of(angles),
                         std::move(qubits),
                         std::move(controls),
                         is_inverse,
                         {},
                         std::move(matrix)});
          },
          "name"_a, "angles"_a, "qubits"_a, "controls"_a, "is_inverse"_a, "matrix"_a)
      .def(
          "pauli_rotation",
          [](Circuit& self, const nb::list& angles, std::string_view word,
             const std::vector<int>& controls) {
            self.pauli_rotation(expressions_of(angles).at(0), word, controls);
          },
          "angles"_a, "word"_a, "controls"_a);
  module.def(
      "encoding_of_circuit", [](const Circuit& circuit) { return ChosenEncoding{circuit}; },
      "circuit"_a);
  module.def(
      "bind_on_host",
      [](const Circuit& circuit, const Tensor& weights, nb::object reduced) {
        return ChosenEncoding{circuit.bind(weights.host_view()), std::move(reduced)};
      },
      "circuit"_a, "weights"_a, "reduced"_a);

  nb::class_<Measured>{module, "Measured"}
      .def_static("observables", observables_of, "observables"_a)
      .def_static(
          "outcomes", [](std::vector<int> qubits) { return Measured{std::move(qubits)}; },
          "qubits"_a)
      .def_static(
          "shots",
          [](std::int64_t count, std::uint64_t seed) {
            return Measured{Measured::Shots{count, seed}};
          },
          "count"_a, "seed"_a);
  nb::class_<MeasureOptions>{module, "MeasureOptions"}.def(
      nb::new_(&measure_options), "qubits"_a.none(), "dtype"_a.none(), "memory_budget"_a.none());
  module.def("measure", measure_operand, "samples"_a, "weights"_a.none(), "encoding"_a,
             "measured"_a, "options"_a, "device"_a.none(), "stream"_a.none(), "out"_a.none(),
             "wait"_a);
  module.def("write_vjp", write_vjp, "samples"_a, "weights"_a.none(), "cotangents"_a, "encoding"_a,
             "measured"_a.none(), "options"_a, "of_samples"_a.none(), "of_weights"_a.none(),
             "values"_a.none(), "wait"_a);
  module.def("vjp", new_vjp, "samples"_a, "weights"_a.none(), "cotangents"_a, "encoding"_a,
             "measured"_a.none(), "options"_a, "of_samples"_a, "weight_axes"_a, "device"_a.none(),
             "stream"_a.none(), "wait"_a);
}

}  // namespace qferry::python
