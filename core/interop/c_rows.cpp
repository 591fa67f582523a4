#include "core/base/text.hpp"
#include "core/interop/c_arguments.hpp"
#include "core/interop/c_status.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/circuit.hpp"
#include "qferry/encode.hpp"
#include "qferry/fidelity.hpp"
#include "qferry/measure.hpp"

struct qferry_circuit {  // NOLINT(readability-identifier-naming): the C interface's name
  qferry::Circuit circuit;
};

namespace qferry::detail::c {
namespace {

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw InvalidArgument{concat(name, " is a null pointer")};
  return *pointer;
}

template <class T>
std::span<const T> list_of(const T* first, int count, const char* name) {
  if (count < 1) throw InvalidArgument{concat("count = ", count, " is less than 1")};
  return {&required(first, name), static_cast<std::size_t>(count)};
}

struct RowsCall {
  explicit RowsCall(const qferry_call& given)
      : stream{stream_of(given.device, given.stream)},
        samples{view_of(given.samples, "samples")},
        others{view_of(given.others, "others")},
        results{view_of(given.results, "results")},
        cotangents{view_of(given.cotangents, "cotangents")},
        gradients{view_of(given.sample_gradients, "sample_gradients"),
                  view_of(given.weight_gradients, "weight_gradients")},
        encoding{chosen_encoding(given)} {
    if (!samples || (!results && !cotangents))
      throw InvalidArgument{"a call needs its samples, and results or cotangents; set their types"};
    if (cotangents.has_value() != (gradients.samples || gradients.weights))
      throw InvalidArgument{"cotangents and gradients need each other; set the types of both"};
  }

  Stream stream;
  std::optional<View> samples;
  std::optional<View> others;
  std::optional<View> results;
  std::optional<View> cotangents;
  Gradients gradients;
  Encoding encoding;

 private:
  [[nodiscard]] std::optional<View> view_of(const qferry_matrix& matrix, const char* name) const {
    if (matrix.type == 0) return std::nullopt;
    const Block block{name,
                      matrix.data,
                      dtype_of(matrix.type, "type"),
                      {"rows", matrix.rows},
                      {"cols", matrix.cols},
                      {"ld", matrix.ld}};
    return Internals::make<View>(table_of(stream, block, is_fortran(matrix.order)));
  }
  [[nodiscard]] Encoding chosen_encoding(const qferry_call& given) const {
    if ((given.circuit == nullptr) == (given.encoding == nullptr))
      throw InvalidArgument{"a call needs a circuit or an encoding, and not both"};
    const std::optional<View> weights = view_of(given.weights, "weights");
    if (given.circuit == nullptr) {
      if (weights) throw InvalidArgument{"only a circuit takes weights"};
      return encoding_of(given.encoding);
    }
    return weights ? given.circuit->circuit.bind(*weights) : Encoding{given.circuit->circuit};
  }
};

template <class Queue>
int run_call(const qferry_call* given, Queue queue, bool takes_others = false) {
  return status_of([&] {
    const RowsCall call{required(given, "call")};
    if (call.others && !takes_others) throw InvalidArgument{"only a fidelity kernel takes others"};
    if (given->wait != 0) refuse_capture(call.stream, "waiting");
    const Completion done = queue(call);
    if (given->wait != 0) done.wait();
  });
}

}  // namespace
}  // namespace qferry::detail::c

namespace c = qferry::detail::c;

int qferry_circuit_create(const char* qasm, const char* features, const char* start,
                          qferry_circuit** circuit) {
  return c::status_of([&] {
    c::required(circuit, "circuit") = nullptr;
    *circuit = new qferry_circuit{qferry::Circuit::from_qasm(
        &c::required(qasm, "qasm"), features != nullptr ? features : "x",
        start != nullptr ? std::optional{c::encoding_of(start)} : std::nullopt)};
  });
}

void qferry_circuit_destroy(qferry_circuit* circuit) { delete circuit; }

int qferry_circuit_sizes(const qferry_circuit* circuit, int* qubits, int* features, int* weights) {
  return c::status_of([&] {
    const qferry::Circuit& own = c::required(circuit, "circuit").circuit;
    if (qubits != nullptr) *qubits = own.qubit_count();
    if (features != nullptr) *features = own.feature_count();
    if (weights != nullptr) *weights = own.weight_count();
  });
}

int qferry_states(const qferry_call* call) {
  return c::run_call(call, [](const c::RowsCall& on) {
    std::optional<qferry::Completion> done;
    if (on.results) done = encode_into(on.stream, *on.samples, *on.results, on.encoding);
    if (on.cotangents)
      done = encode_vjp_into(on.stream, *on.samples, *on.cotangents, on.gradients, on.encoding);
    return done.value();
  });
}

int qferry_expectation(const qferry_call* call, const char* const* observables, int count) {
  return c::run_call(call, [&](const c::RowsCall& on) {
    std::vector<qferry::Observable> sums;
    for (const char* text : c::list_of(observables, count, "observables"))
      sums.push_back(qferry::Observable::parse(&c::required(text, "an observable")));
    if (!on.cotangents)
      return expectation_into(on.stream, *on.samples, *on.results, on.encoding, sums);
    return expectation_vjp_into(on.stream, *on.samples, *on.cotangents, on.gradients, on.encoding,
                                sums, {}, on.results);
  });
}

int qferry_probabilities(const qferry_call* call, const int* qubits, int count) {
  return c::run_call(call, [&](const c::RowsCall& on) {
    const std::span<const int> given = c::list_of(qubits, count, "qubits");
    const std::vector<int> measured{given.begin(), given.end()};
    if (!on.cotangents)
      return probabilities_into(on.stream, *on.samples, *on.results, on.encoding, measured);
    return probabilities_vjp_into(on.stream, *on.samples, *on.cotangents, on.gradients, on.encoding,
                                  measured, {}, on.results);
  });
}

int qferry_sample(const qferry_call* call, uint64_t seed) {
  return c::run_call(call, [&](const c::RowsCall& on) {
    if (on.cotangents) throw qferry::InvalidArgument{"shots have no gradient"};
    return sample_into(on.stream, *on.samples, *on.results, on.encoding, seed);
  });
}

int qferry_fidelity_kernel(const qferry_call* call) {
  const auto queue = [](const c::RowsCall& on) {
    if (on.cotangents) throw qferry::InvalidArgument{"fidelities have no gradient here"};
    return on.others
               ? fidelity_kernel_into(on.stream, *on.samples, *on.others, *on.results, on.encoding)
               : fidelity_kernel_into(on.stream, *on.samples, *on.results, on.encoding);
  };
  return c::run_call(call, queue, true);
}
