#include "qferry/fidelity.hpp"

#include "core/base/text.hpp"
#include "core/hal/blas.hpp"
#include "core/linalg/fidelity_plan.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

void check_fidelity_operands(const Stream& stream, const FidelityPlan& plan,
                             const FidelityOperands& operands) {
  const auto& [x, y, kernel] = operands;
  if (kernel.shape != plan.shape() || kernel.dtype != plan.dtype()) {
    throw InvalidArgument{concat("the fidelities are ", describe(plan.shape(), plan.dtype()),
                                 ", not ", describe(kernel.shape, kernel.dtype))};
  }
  check_for_kernel(x, stream, "samples x");
  if (y) check_for_kernel(*y, stream, "samples y");
  check_for_kernel(kernel, stream, "fidelities");
  require_apart(kernel, "fidelities", x, "samples x");
  if (y) require_apart(kernel, "fidelities", *y, "samples y");
}

Array new_fidelities(const Stream& stream, const ViewState& x, const std::optional<ViewState>& y,
                     const Encoding& encoding, const FidelityOptions& options) {
  refuse_capture(stream, "working out fidelities");
  const FidelityPlan plan{stream.device(), x, y, encoding, options};
  Array kernel{stream, plan.shape(), plan.dtype()};
  run_fidelity(stream, plan, {x, y, Internals::state(kernel)});
  return kernel;
}

Completion write_fidelities(const Stream& stream, const FidelityOperands& operands,
                            const Encoding& encoding, FidelityOptions options) {
  refuse_capture(stream, "working out fidelities");
  options.dtype = options.dtype.value_or(operands.kernel.dtype);
  return Internals::make<Completion>(
      run_fidelity(stream, {stream.device(), operands.x, operands.y, encoding, options}, operands));
}

}  // namespace

std::shared_ptr<const CompletionState> run_fidelity(const Stream& stream, const FidelityPlan& plan,
                                                    const FidelityOperands& given,
                                                    const TileListener& listener) {
  const Trace trace{"qferry::fidelity_kernel"};
  check_fidelity_operands(stream, plan, given);
  if (plan.needs_blas()) backend_of(stream.device()).blas().load(false);
  Operation operation{stream};
  const FidelityOperands operands{operation.read(given.x),
                                  given.y ? std::optional{operation.read(*given.y)} : std::nullopt,
                                  operation.write(given.kernel)};
  const hal::StatusWord status =
      operation.status(plan.qubits(), given.y ? std::optional{plan.shape().rows} : std::nullopt);
  plan.queue(operation.fence(), operands, status, listener);
  return operation.finish();
}

}  // namespace detail

using detail::Internals;

Array fidelity_kernel(const Stream& stream, const ConstView& x, const ConstView& y,
                      const Encoding& encoding, const FidelityOptions& options) {
  return detail::new_fidelities(stream, Internals::state(x), Internals::state(y), encoding,
                                options);
}

Array fidelity_kernel(const Stream& stream, const ConstView& x, const Encoding& encoding,
                      const FidelityOptions& options) {
  return detail::new_fidelities(stream, Internals::state(x), std::nullopt, encoding, options);
}

Completion fidelity_kernel_into(const Stream& stream, const ConstView& x, const ConstView& y,
                                const View& kernel, const Encoding& encoding,
                                const FidelityOptions& options) {
  return detail::write_fidelities(
      stream, {Internals::state(x), Internals::state(y), Internals::state(kernel)}, encoding,
      options);
}

Completion fidelity_kernel_into(const Stream& stream, const ConstView& x, const View& kernel,
                                const Encoding& encoding, const FidelityOptions& options) {
  return detail::write_fidelities(
      stream, {Internals::state(x), std::nullopt, Internals::state(kernel)}, encoding, options);
}

}  // namespace qferry
