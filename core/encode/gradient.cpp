#include "qferry/gradient.hpp"

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/encode/backward.hpp"
#include "core/encode/qubits.hpp"
#include "core/encode/widen.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"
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

std::shared_ptr<const CompletionState> run_backward(const Stream& stream, const Encoding& encoding,
                                                    const EncodePlan& plan,
                                                    const GradientOperands& given) {
  if (lacks_angles(encoding, given.samples.shape, plan.qubits())) {
    const ViewState samples = widened(stream, given.samples, plan.qubits());
    const ViewState gradients = allocate_matrix(stream, samples.shape, given.gradients.dtype);
    run_backward(stream, encoding, plan, {samples, given.cotangents, gradients});
    return copy_matrix(stream, given.gradients,
                       slice_columns(gradients, 0, given.samples.shape.cols));
  }
  Operation operation{stream};
  const BackwardPass backward{stream,
                              plan,
                              {operation.read(given.samples), operation.read(given.cotangents),
                               operation.write(given.gradients)}};
  backward.queue(operation.fence(), operation.status(plan.qubits()));
  return operation.finish();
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
      stream, encoding, plan,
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
  return Internals::make<Completion>(detail::run_backward(stream, encoding, plan, operands));
}

}  // namespace qferry
