#include "qferry/encode.hpp"

#include "core/encode/part.hpp"
#include "core/encode/plan.hpp"
#include "core/encode/qubits.hpp"
#include "core/memory/buffer.hpp"
#include "core/memory/transfer.hpp"
#include "core/memory/validate.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/trace.hpp"

namespace qferry {
namespace detail {
namespace {

/// `states` is memory that the stream's kernels can use.
std::shared_ptr<const Outcome> run(const Stream& stream, const ViewState& samples,
                                   const ViewState& states, const EncodePlan& plan,
                                   std::int64_t first_row) {
  std::optional<ViewState> mirror;
  if (!samples.device && !stream.device().is_cpu()) mirror = allocate_mirror(stream, samples);
  Fence fence{stream};
  use(fence, states);
  auto status = state_of(stream.device()).statuses.take(fence, plan.qubits());
  const auto encode_rows = [&](std::int64_t first, std::int64_t count) {
    backend::StatusWord word = status->word();
    word.first_row = first_row + first;
    plan.launch(stream, {plan.by_bit(mirror ? *mirror : samples, first, count),
                         matrix_of(states, first, count), plan.qubits(), word});
  };
  if (mirror) {
    fill_mirror(fence, *mirror, samples, encode_rows);
  } else {
    use(fence, samples);
    if (is_bare_host(samples) || is_bare_host(states)) fence.block_at_close();
    if (samples.shape.rows > 0) encode_rows(0, samples.shape.rows);
  }
  auto outcome = conclude(fence, std::move(status));
  if (states.buffer) states.buffer->set_last_write(outcome);
  return outcome;
}

/// Takes states for the host back from a GPU after the kernels.
std::shared_ptr<const Outcome> run_anywhere(const Stream& stream, const ViewState& samples,
                                            const ViewState& states, const EncodePlan& plan,
                                            std::int64_t first_row = 0) {
  if (!samples.device || !states.device) refuse_capture(stream, "encoding from or to host memory");
  if (states.device || stream.device().is_cpu()) {
    return run(stream, samples, states, plan, first_row);
  }
  const ViewState on_device = allocate_matrix(stream, states.shape, states.dtype);
  run(stream, samples, on_device, plan, first_row);
  return copy_matrix(stream, states, on_device);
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
  detail::run_anywhere(stream, input, Internals::state(states), plan, first_row);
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
      detail::run_anywhere(stream, input, output, {encoding, qubits}));
}

}  // namespace qferry
