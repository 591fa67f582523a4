#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/encode/pauli_circuit.hpp"
#include "core/encode/qubits.hpp"
#include "core/measure/readouts.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

struct Shots {
  std::int64_t count;
  std::uint64_t seed;
};
using Measured = std::variant<const std::vector<Observable>*, const std::vector<int>*, Shots>;

/// A named encoding is the start of a circuit without gates.
Encoding as_circuit(const Encoding& encoding, const ConstView& samples, std::optional<int> qubits) {
  if (encoding.is_circuit()) return encoding;
  return with_circuit(recipe_of(encoding),
                      {circuit_without_gates(resolve_qubits(encoding, samples, qubits))});
}

/// One call, from its checks to its end.
class Measurement {
 public:
  Measurement(const Stream& stream, const char* name, Capture capture, const ConstView& samples,
              const Encoding& encoding, const Measured& what, const MeasureOptions& options)
      : op_{stream, name, capture},
        encoding_{as_circuit(encoding, samples, options.qubits)},
        plan_{encoding_,
              resolve_qubits(encoding_, samples, options.qubits, max_measured_qubits(encoding_))},
        requested_{options.dtype},
        shape_{samples.shape().rows, 0} {
    const CircuitState& circuit = *plan_.circuit()->state;
    const auto observables = [&](const std::vector<Observable>* all) {
      readout_ = read_observables(circuit, plan_.has_form(), *all);
      shape_.cols = std::ssize(*all);
    };
    const auto outcomes = [&](const std::vector<int>* qubits) {
      readout_ = read_outcomes(circuit, plan_.has_form(), *qubits);
      shape_.cols = std::int64_t{1} << qubits->size();
    };
    const auto shots = [&](Shots given) {
      if (given.count < 0) throw InvalidArgument{concat("there cannot be ", given.count, " shots")};
      readout_ = read_shots(circuit, given.seed);
      shape_.cols = given.count;
      gives_indices_ = true;
    };
    std::visit(Overloaded{observables, outcomes, shots}, what);
    call_.samples = op_.read(samples, "samples");
    call_.memory_budget = options.memory_budget;
  }

  [[nodiscard]] Array into_new() {
    choose_precision(std::nullopt);
    call_.values = op_.result(shape_, gives_indices_ ? DType::int64 : scalar_type(call_.dtype));
    queue_readout(op_, plan_, *readout_, call_);
    return op_.finish(*call_.values);
  }

  [[nodiscard]] Completion into(const std::optional<View>& values) {
    if (values) {
      require_like_results(*values, "results");
      call_.values = op_.write(*values, "results");
    }
    choose_precision(values && !gives_indices_ ? std::optional{values->dtype()} : std::nullopt);
    queue_readout(op_, plan_, *readout_, call_);
    return op_.finish();
  }

  Measurement& with_gradients(const ConstView& cotangents, const Gradients& gradients) {
    require_like_results(cotangents, "cotangents");
    call_.cotangents = op_.read(cotangents, "cotangents");
    call_.write_gradients(op_, encoding_, gradients);
    return *this;
  }

 private:
  void require_like_results(const ConstView& view, std::string_view role) const {
    const DType dtype = view.dtype();
    const bool is_real = dtype == DType::float32 || dtype == DType::float64;
    if (view.shape() == shape_ && (gives_indices_ ? dtype == DType::int64 : is_real)) return;
    throw InvalidArgument{concat("the ", role, " are ", shape_.rows, " x ", shape_.cols,
                                 gives_indices_ ? " int64" : " float32 or float64", ", not ",
                                 describe(view.shape(), dtype))};
  }

  void choose_precision(std::optional<DType> of_output) {
    const DType usual = resolve_dtype(encoding_, call_.samples.dtype, std::nullopt);
    const DType real = scalar_type(requested_.value_or(of_output.value_or(usual)));
    if (real != DType::float32 && real != DType::float64)
      throw InvalidArgument{concat("the precision is float32 or float64, not ", name_of(real))};
    call_.dtype = real == DType::float32 ? DType::complex64 : DType::complex128;
  }

  Operation op_;
  Encoding encoding_;
  EncodePlan plan_;
  std::optional<DType> requested_;
  Shape shape_;
  bool gives_indices_ = false;
  std::unique_ptr<Readout> readout_;
  ReadoutCall call_{};
};

constexpr const char* expectation_name = "qferry::expectation";
constexpr const char* probabilities_name = "qferry::probabilities";
constexpr const char* sample_name = "qferry::sample";

}  // namespace
}  // namespace detail

using detail::Capture;
using detail::Measurement;

Array expectation(const Stream& stream, const ConstView& samples, const Encoding& encoding,
                  const std::vector<Observable>& observables, const MeasureOptions& options) {
  return Measurement{
      stream, detail::expectation_name, Capture::refused, samples, encoding, &observables, options}
      .into_new();
}

Completion expectation_into(const Stream& stream, const ConstView& samples, const View& values,
                            const Encoding& encoding, const std::vector<Observable>& observables,
                            const MeasureOptions& options) {
  return Measurement{
      stream, detail::expectation_name, Capture::allowed, samples, encoding, &observables, options}
      .into(values);
}

Completion expectation_vjp_into(const Stream& stream, const ConstView& samples,
                                const ConstView& cotangents, const Gradients& gradients,
                                const Encoding& encoding,
                                const std::vector<Observable>& observables,
                                const MeasureOptions& options, const std::optional<View>& values) {
  return Measurement{
      stream, detail::expectation_name, Capture::allowed, samples, encoding, &observables, options}
      .with_gradients(cotangents, gradients)
      .into(values);
}

Array probabilities(const Stream& stream, const ConstView& samples, const Encoding& encoding,
                    const std::vector<int>& qubits, const MeasureOptions& options) {
  return Measurement{
      stream, detail::probabilities_name, Capture::refused, samples, encoding, &qubits, options}
      .into_new();
}

Completion probabilities_into(const Stream& stream, const ConstView& samples, const View& values,
                              const Encoding& encoding, const std::vector<int>& qubits,
                              const MeasureOptions& options) {
  return Measurement{
      stream, detail::probabilities_name, Capture::allowed, samples, encoding, &qubits, options}
      .into(values);
}

Completion probabilities_vjp_into(const Stream& stream, const ConstView& samples,
                                  const ConstView& cotangents, const Gradients& gradients,
                                  const Encoding& encoding, const std::vector<int>& qubits,
                                  const MeasureOptions& options,
                                  const std::optional<View>& values) {
  return Measurement{
      stream, detail::probabilities_name, Capture::allowed, samples, encoding, &qubits, options}
      .with_gradients(cotangents, gradients)
      .into(values);
}

Array sample(const Stream& stream, const ConstView& samples, const Encoding& encoding,
             std::int64_t shots, std::uint64_t seed, const MeasureOptions& options) {
  return Measurement{stream,   detail::sample_name,        Capture::refused, samples,
                     encoding, detail::Shots{shots, seed}, options}
      .into_new();
}

Completion sample_into(const Stream& stream, const ConstView& samples, const View& shots,
                       const Encoding& encoding, std::uint64_t seed,
                       const MeasureOptions& options) {
  const detail::Shots what{shots.shape().cols, seed};
  return Measurement{stream, detail::sample_name, Capture::allowed, samples, encoding, what,
                     options}
      .into(shots);
}

}  // namespace qferry
