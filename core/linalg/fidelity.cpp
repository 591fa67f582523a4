#include "qferry/fidelity.hpp"

#include "core/base/text.hpp"
#include "core/linalg/fidelity_plan.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

/// Into `kernel`, or else into a new result of `op`'s.
Operand queue_fidelities(Operation& op, const ConstView& x, const std::optional<ConstView>& y,
                         const std::optional<View>& kernel, const Encoding& encoding,
                         FidelityOptions options) {
  if (kernel && !options.dtype) options.dtype = kernel->dtype();
  const FidelityPlan plan{op.stream().device(), x, y, encoding, options};
  if (kernel && (kernel->shape() != plan.shape() || kernel->dtype() != plan.dtype())) {
    throw InvalidArgument{concat("the fidelities are ", describe(plan.shape(), plan.dtype()),
                                 ", not ", describe(kernel->shape(), kernel->dtype()))};
  }
  const Operand left = op.read(x, "samples x");
  const auto right = y ? std::optional<ViewState>{op.read(*y, "samples y")} : std::nullopt;
  Operand out = kernel ? op.write(*kernel, "fidelities") : op.result(plan.shape(), plan.dtype());
  plan.queue(op, {left, right, out}, options.on_progress);
  return out;
}

constexpr const char* fidelity_name = "qferry::fidelity_kernel";

}  // namespace
}  // namespace detail

Array fidelity_kernel(const Stream& stream, const ConstView& x, const ConstView& y,
                      const Encoding& encoding, const FidelityOptions& options) {
  detail::Operation op{stream, detail::fidelity_name};
  return op.finish(detail::queue_fidelities(op, x, y, {}, encoding, options));
}

Array fidelity_kernel(const Stream& stream, const ConstView& x, const Encoding& encoding,
                      const FidelityOptions& options) {
  detail::Operation op{stream, detail::fidelity_name};
  return op.finish(detail::queue_fidelities(op, x, {}, {}, encoding, options));
}

Completion fidelity_kernel_into(const Stream& stream, const ConstView& x, const ConstView& y,
                                const View& kernel, const Encoding& encoding,
                                const FidelityOptions& options) {
  detail::Operation op{stream, detail::fidelity_name};
  detail::queue_fidelities(op, x, y, kernel, encoding, options);
  return op.finish();
}

Completion fidelity_kernel_into(const Stream& stream, const ConstView& x, const View& kernel,
                                const Encoding& encoding, const FidelityOptions& options) {
  detail::Operation op{stream, detail::fidelity_name};
  detail::queue_fidelities(op, x, {}, kernel, encoding, options);
  return op.finish();
}

FidelityEstimate estimate_fidelities(Device device, const ConstView& x,
                                     const std::optional<ConstView>& y, const Encoding& encoding,
                                     const FidelityOptions& options) {
  const detail::FidelityPlan plan{device, x, y, encoding, options};
  return {plan.qubits(), plan.dtype(), plan.workspace_bytes(), plan.min_workspace_bytes()};
}

}  // namespace qferry
