#include "qferry/encode.hpp"

#include <bit>

#include "core/encode/kernels.hpp"
#include "core/encode/qubits.hpp"
#include "core/memory/buffer.hpp"
#include "core/memory/layout.hpp"
#include "core/memory/transfer.hpp"
#include "core/memory/validate.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/text.hpp"
#include "core/runtime/trace.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

/// The stride of an axis of one element is arbitrary; kernels get a harmless one.
backend::Matrix matrix_of(const ViewState& view, std::int64_t first_row, std::int64_t rows) {
  const std::int64_t cols = view.shape.cols;
  return {region_of(view).at(first_row, 0), view.dtype, rows, cols, rows > 1 ? view.strides.row : 0,
          cols > 1 ? view.strides.col : 1};
}

void launch(const Stream& stream, const backend::EncodeArgs& args, const Encoding& encoding) {
  using backend::ProductMap;
  backend::EncodeKernels& kernels = backend_of(stream.device()).encode_kernels();
  backend::Stream& queue = backend_of(stream);
  switch (Internals::state(encoding)) {
    case EncodingKind::amplitude: return kernels.normalise(queue, args);
    case EncodingKind::angle: return kernels.product(queue, args, ProductMap::angle);
    case EncodingKind::basis: return kernels.product(queue, args, ProductMap::basis);
    case EncodingKind::phase: return kernels.product(queue, args, ProductMap::phase);
    case EncodingKind::iqp_z: return kernels.product(queue, args, ProductMap::iqp_z);
    case EncodingKind::iqp: return kernels.layered(queue, args);
  }
}

/// `states` is memory that the stream's kernels can use.
std::shared_ptr<const Outcome> run(const Stream& stream, const ViewState& samples,
                                   const ViewState& states, const Encoding& encoding, int qubits) {
  std::optional<ViewState> mirror;
  if (!samples.device && !stream.device().is_cpu()) mirror = allocate_mirror(stream, samples);
  Fence fence{stream};
  use(fence, states);
  auto status = state_of(stream.device()).statuses.take(fence, qubits);
  const auto encode_rows = [&](std::int64_t first, std::int64_t count) {
    backend::StatusWord word = status->word();
    word.first_row = first;
    launch(stream,
           {matrix_of(mirror ? *mirror : samples, first, count), matrix_of(states, first, count),
            qubits, word},
           encoding);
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
                                            const ViewState& states, const Encoding& encoding,
                                            int qubits) {
  if (!samples.device || !states.device) refuse_capture(stream, "encoding from or to host memory");
  if (states.device || stream.device().is_cpu()) {
    return run(stream, samples, states, encoding, qubits);
  }
  const ViewState on_device = allocate_matrix(stream, states.shape, states.dtype);
  run(stream, samples, on_device, encoding, qubits);
  return copy_matrix(stream, states, on_device);
}

int qubits_of_states(const ViewState& states, const ViewState& samples) {
  static_cast<void>(resolve_dtype(samples.dtype, states.dtype));
  const auto width = static_cast<std::uint64_t>(states.shape.cols);
  if (states.shape.cols < 2 || !std::has_single_bit(width)) {
    throw InvalidArgument{
        concat("wrong width: a state has 2, 4, 8, ... amplitudes, not ", states.shape.cols)};
  }
  if (states.shape.rows != samples.shape.rows) {
    throw InvalidArgument{concat("the samples have ", counted(samples.shape.rows, "row"),
                                 " but the states have ", states.shape.rows)};
  }
  return std::countr_zero(width);
}

}  // namespace
}  // namespace detail

using detail::Internals;

Array encode(const Stream& stream, const ConstView& samples, const Encoding& encoding,
             const EncodeOptions& options) {
  const detail::Trace trace{"qferry::encode"};
  const detail::ViewState& input = Internals::state(samples);
  const int qubits = detail::resolve_qubits(encoding, samples, options.qubits);
  const DType dtype = detail::resolve_dtype(input.dtype, options.dtype);
  detail::check_for_kernel(input, stream, "samples");

  Array states{stream, {input.shape.rows, std::int64_t{1} << qubits}, dtype};
  detail::run_anywhere(stream, input, Internals::state(states), encoding, qubits);
  return states;
}

Completion encode_into(const Stream& stream, const ConstView& samples, const View& states,
                       const Encoding& encoding) {
  const detail::Trace trace{"qferry::encode_into"};
  const detail::ViewState& input = Internals::state(samples);
  const detail::ViewState& output = Internals::state(states);
  const int qubits =
      detail::resolve_qubits(encoding, samples, detail::qubits_of_states(output, input));
  detail::check_for_kernel(input, stream, "samples");
  detail::check_for_kernel(output, stream, "states");
  detail::require_apart(output, "states", input, "samples");
  return Internals::make<Completion>(detail::run_anywhere(stream, input, output, encoding, qubits));
}

}  // namespace qferry
