#include "qferry/encode.hpp"

#include "core/encode/part.hpp"
#include "core/encode/plan.hpp"
#include "core/encode/qubits.hpp"
#include "core/encode/widen.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"

namespace qferry {
namespace detail {
namespace {

std::shared_ptr<const CompletionState> run(const Stream& stream, const ViewState& samples,
                                           const ViewState& given_states, const Encoding& encoding,
                                           const EncodePlan& plan, std::int64_t first_row = 0) {
  if (!samples.device || !given_states.device)
    refuse_capture(stream, "encoding from or to host memory");
  if (lacks_angles(encoding, samples.shape, plan.qubits())) {
    return run(stream, widened(stream, samples, plan.qubits()), given_states, encoding, plan,
               first_row);
  }
  std::optional<ViewState> mirror;
  if (!is_in_reach(samples, stream)) mirror = allocate_mirror(stream, samples);
  Operation operation{stream};
  const ViewState states = operation.write(given_states);
  mirror ? operation.inherit(samples) : operation.read_in_place(samples);
  hal::StatusWord status = operation.status(plan.qubits());
  const auto encode_rows = [&](std::int64_t first, std::int64_t count) {
    status.first_row = first_row + first;
    plan.launch(stream, {plan.by_bit(mirror ? *mirror : samples, first, count),
                         matrix_of(states, first, count), plan.qubits(), status});
  };
  if (mirror) {
    fill_mirror(operation.fence(), *mirror, samples, encode_rows);
  } else if (samples.shape.rows > 0) {
    encode_rows(0, samples.shape.rows);
  }
  return operation.finish();
}

}  // namespace
}  // namespace detail

using detail::Internals;

Array encode(const Stream& stream, const ConstView& samples, const Encoding& encoding,
             const EncodeOptions& options) {
  return detail::encode_part(stream, samples, encoding, options, 0);
}

Array detail::encode_part(const Stream& stream, const ConstView& samples, const Encoding& encoding,
                          const EncodeOptions& options, std::int64_t first_row) {
  const detail::Trace trace{"qferry::encode"};
  const detail::ViewState& input = Internals::state(samples);
  const int qubits = detail::resolve_qubits(encoding, samples, options.qubits);
  const DType dtype = detail::resolve_dtype(input.dtype, options.dtype);
  detail::check_for_kernel(input, stream, "samples");
  const detail::EncodePlan plan{encoding, qubits};

  Array states{stream, {input.shape.rows, std::int64_t{1} << qubits}, dtype};
  detail::run(stream, input, Internals::state(states), encoding, plan, first_row);
  return states;
}

Completion encode_into(const Stream& stream, const ConstView& samples, const View& states,
                       const Encoding& encoding) {
  const detail::Trace trace{"qferry::encode_into"};
  const detail::ViewState& input = Internals::state(samples);
  const detail::ViewState& output = Internals::state(states);
  const int qubits =
      detail::resolve_qubits(encoding, samples, detail::qubits_of_states(output, input, "states"));
  detail::check_for_kernel(input, stream, "samples");
  detail::check_for_kernel(output, stream, "states");
  detail::require_apart(output, "states", input, "samples");
  return Internals::make<Completion>(
      detail::run(stream, input, output, encoding, {encoding, qubits}));
}

}  // namespace qferry
