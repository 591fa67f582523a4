#include "qferry/gradient.hpp"

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/encode/backward.hpp"
#include "core/encode/qubits.hpp"
#include "core/encode/widen.hpp"
#include "core/runtime/transfer.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

EncodePlan gradient_plan(const ConstView& samples, const ConstView& cotangents,
                         const Encoding& encoding) {
  if (!recipe_of(encoding).has_gradient()) {
    throw InvalidArgument{
        concat(encoding.name(), " has no gradient, since its samples are whole numbers")};
  }
  const int qubits =
      qubits_of_states(Internals::state(cotangents), Internals::state(samples), "cotangents");
  return {encoding, resolve_qubits(encoding, samples, qubits)};
}

void check_gradients(const ConstView& gradients, const ConstView& samples) {
  const DType scalar = scalar_type(gradients.dtype());
  if (gradients.shape() != samples.shape() ||
      is_complex(gradients.dtype()) != is_complex(samples.dtype()) ||
      (scalar != DType::float32 && scalar != DType::float64)) {
    throw InvalidArgument{
        concat("the gradients of ", describe(samples.shape(), samples.dtype()),
               " samples have that shape and are ",
               is_complex(samples.dtype()) ? "complex64 or complex128" : "float32 or float64",
               ", not ", describe(gradients.shape(), gradients.dtype()))};
  }
}

void queue_gradients(Operation& op, const EncodePlan& plan, const GradientOperands& given) {
  if (!plan.lacks_angles(given.samples.shape)) return BackwardPass{op, plan, given}.queue();
  const ViewState samples = widened(op, given.samples, plan.qubits());
  const ViewState gradients = op.scratch(samples.shape, given.gradients.dtype);
  BackwardPass{op, plan, {samples, given.cotangents, gradients}}.queue();
  op.copy(given.gradients, slice_columns(gradients, 0, given.samples.shape.cols));
}

}  // namespace
}  // namespace detail

Array encode_vjp(const Stream& stream, const ConstView& samples, const ConstView& cotangents,
                 const Encoding& encoding) {
  using namespace detail;
  Operation op{stream, "qferry::encode_vjp"};
  const EncodePlan plan = gradient_plan(samples, cotangents, encoding);
  const DType complex = resolve_dtype(samples.dtype(), std::nullopt);
  const Operand in = op.read(samples, "samples");
  const Operand adjoints = op.read(cotangents, "cotangents");
  const Operand out = op.result(in.shape, is_complex(in.dtype) ? complex : scalar_type(complex));
  queue_gradients(op, plan, {in, adjoints, out});
  return op.finish(out);
}

Completion encode_vjp_into(const Stream& stream, const ConstView& samples,
                           const ConstView& cotangents, const View& gradients,
                           const Encoding& encoding) {
  detail::Operation op{stream, "qferry::encode_vjp_into"};
  const detail::EncodePlan plan = detail::gradient_plan(samples, cotangents, encoding);
  detail::check_gradients(gradients, samples);
  detail::queue_gradients(op, plan,
                          {op.read(samples, "samples"), op.read(cotangents, "cotangents"),
                           op.write(gradients, "gradients")});
  return op.finish();
}

}  // namespace qferry
