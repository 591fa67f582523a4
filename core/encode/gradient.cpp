#include "qferry/gradient.hpp"

#include "core/encode/backward.hpp"
#include "core/encode/qubits.hpp"
#include "core/memory/dtype.hpp"
#include "core/memory/layout.hpp"
#include "core/memory/transfer.hpp"
#include "core/memory/validate.hpp"
#include "core/runtime/text.hpp"
#include "core/runtime/trace.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

EncodePlan checked_gradient_plan(const Stream& stream, const ConstView& samples,
                                 const ViewState& cotangents, const Encoding& encoding) {
  if (recipe_of(encoding).kind == EncodingKind::basis) {
    throw InvalidArgument{"basis has no gradient, since its samples are whole numbers"};
  }
  refuse_capture(stream, "taking a gradient");
  const ViewState& input = Internals::state(samples);
  const int qubits =
      resolve_qubits(encoding, samples, qubits_of_states(cotangents, input, "cotangents"));
  check_for_kernel(input, stream, "samples");
  check_for_kernel(cotangents, stream, "cotangents");
  return {encoding, qubits};
}

void check_gradients(const GradientOperands& operands, const Stream& stream) {
  const auto& [samples, cotangents, gradients] = operands;
  const DType scalar = scalar_type(gradients.dtype);
  if (gradients.shape != samples.shape ||
      is_complex(gradients.dtype) != is_complex(samples.dtype) ||
      (scalar != DType::float32 && scalar != DType::float64)) {
    throw InvalidArgument{
        concat("the gradients of ", describe(samples.shape, samples.dtype),
               " samples have that shape and are ",
               is_complex(samples.dtype) ? "complex64 or complex128" : "float32 or float64",
               ", not ", describe(gradients.shape, gradients.dtype))};
  }
  check_for_kernel(gradients, stream, "gradients");
  require_apart(gradients, "gradients", samples, "samples");
  require_apart(gradients, "gradients", cotangents, "cotangents");
}

std::shared_ptr<const Outcome> run_backward(const Stream& stream, const EncodePlan& plan,
                                            const GradientOperands& given) {
  const bool is_staged = !is_in_reach(given.gradients, stream);
  const GradientOperands operands{
      brought_in_reach(stream, given.samples), brought_in_reach(stream, given.cotangents),
      is_staged ? allocate_matrix(stream, given.gradients.shape, given.gradients.dtype)
                : given.gradients};
  const BackwardPass backward{stream, plan, operands};

  Fence fence{stream};
  if (is_bare_host(operands.samples) || is_bare_host(operands.cotangents) ||
      is_bare_host(operands.gradients)) {
    fence.block_at_close();
  }
  auto status = state_of(stream.device()).statuses.take(fence, plan.qubits());
  backward.queue(fence, status->word());
  auto outcome = conclude(fence, std::move(status));
  if (operands.gradients.buffer) operands.gradients.buffer->set_last_write(outcome);
  return is_staged ? copy_matrix(stream, given.gradients, operands.gradients) : outcome;
}

}  // namespace
}  // namespace detail

using detail::Internals;

Array encode_vjp(const Stream& stream, const ConstView& samples, const ConstView& cotangents,
                 const Encoding& encoding) {
  const detail::Trace trace{"qferry::encode_vjp"};
  const detail::EncodePlan plan =
      detail::checked_gradient_plan(stream, samples, Internals::state(cotangents), encoding);
  const DType complex = detail::resolve_dtype(samples.dtype(), std::nullopt);
  Array gradients{stream, samples.shape(),
                  detail::is_complex(samples.dtype()) ? complex : detail::scalar_type(complex)};
  detail::run_backward(
      stream, plan,
      {Internals::state(samples), Internals::state(cotangents), Internals::state(gradients)});
  return gradients;
}

Completion encode_vjp_into(const Stream& stream, const ConstView& samples,
                           const ConstView& cotangents, const View& gradients,
                           const Encoding& encoding) {
  const detail::Trace trace{"qferry::encode_vjp_into"};
  const detail::GradientOperands operands{Internals::state(samples), Internals::state(cotangents),
                                          Internals::state(gradients)};
  const detail::EncodePlan plan =
      detail::checked_gradient_plan(stream, samples, operands.cotangents, encoding);
  detail::check_gradients(operands, stream);
  return Internals::make<Completion>(detail::run_backward(stream, plan, operands));
}

}  // namespace qferry
