#include "qferry/encode.hpp"

#include "core/encode/encoder.hpp"
#include "core/encode/part.hpp"
#include "core/encode/qubits.hpp"
#include "core/encode/widen.hpp"
#include "core/runtime/operation.hpp"

namespace qferry {
namespace detail {
namespace {

void queue_encoding(Operation& op, const ViewState& samples, const ViewState& states,
                    const EncodePlan& plan, std::int64_t first_row) {
  Encoder encoder{op, plan, samples.shape.rows, samples.shape.rows, states.dtype};
  std::optional<hal::StatusWord> status;  // taken after the samples', whose errors come first
  const auto encode_rows = [&](const ViewState& near, std::int64_t first, std::int64_t rows) {
    if (!status) status = op.status(plan.qubits());
    status->first_row = first_row + first;
    encoder.launch(near, first, matrix_of(states, first, rows), *status);
  };
  // By reference, which a std::function holds without allocating.
  if (!plan.lacks_angles(samples.shape)) return op.read_in_runs(samples, std::cref(encode_rows));
  op.read_in_runs(widened(op, samples, plan.qubits()), std::cref(encode_rows));
}

}  // namespace

Array encode_part(const Stream& stream, const ConstView& samples, const Encoding& encoding,
                  const EncodeOptions& options, std::int64_t first_row) {
  Operation op{stream, "qferry::encode"};
  const int qubits = resolve_qubits(encoding, samples, options.qubits);
  const DType dtype = resolve_dtype(encoding, samples.dtype(), options.dtype);
  op.check_input(Internals::state(samples), "samples");
  const EncodePlan plan{encoding, qubits};
  const Operand states = op.result({samples.shape().rows, std::int64_t{1} << qubits}, dtype);
  queue_encoding(op, Internals::state(samples), states, plan, first_row);
  return op.finish(states);
}

}  // namespace detail

EncodeOptions resolved_options(const ConstView& samples, const Encoding& encoding,
                               const EncodeOptions& options) {
  return {detail::resolve_qubits(encoding, samples, options.qubits),
          detail::resolve_dtype(encoding, samples.dtype(), options.dtype)};
}

Array encode(const Stream& stream, const ConstView& samples, const Encoding& encoding,
             const EncodeOptions& options) {
  return detail::encode_part(stream, samples, encoding, options, 0);
}

Completion encode_into(const Stream& stream, const ConstView& samples, const View& states,
                       const Encoding& encoding) {
  using namespace detail;
  Operation op{stream, "qferry::encode_into", Capture::allowed};
  const ViewState& input = Internals::state(samples);
  const int qubits = resolve_qubits(encoding, samples,
                                    qubits_of_states(Internals::state(states), input, "states"));
  op.check_input(input, "samples");
  const EncodePlan plan{encoding, qubits};
  queue_encoding(op, input, op.write(states, "states"), plan, 0);
  return op.finish();
}

}  // namespace qferry
