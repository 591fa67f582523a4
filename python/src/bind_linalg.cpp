// Fidelities and Cholesky factors. The package has checked that the shapes suit each other,
// and that a batch's matrices are evenly spaced.
#include <functional>
#include <numeric>

#include "core/base/shared_library.hpp"
#include "core/formats/table/columns.hpp"
#include "core/linalg/cholesky.hpp"
#include "core/linalg/fidelity_plan.hpp"
#include "core/runtime/buffer.hpp"
#include "core/runtime/internals.hpp"
#include "python/src/bindings.hpp"
#include "python/src/call.hpp"
#include "qferry/qferry.hpp"

namespace qferry::python {
namespace {

using detail::Internals;
using detail::MatricesState;
using Axes = std::span<const std::int64_t>;
using namespace nb::literals;

Operand fidelities(const Operand& x, const Operand* y, const NamedEncoding& named,
                   std::optional<int> qubits, std::optional<std::string_view> dtype,
                   std::optional<std::size_t> memory_budget, std::optional<Device> device,
                   std::optional<Stream> stream, const Operand* out, bool wait) {
  const FidelityOptions options{qubits, dtype ? std::optional{dtype_named(*dtype)} : std::nullopt,
                                memory_budget};
  const Encoding& encoding = named.encoding;
  Call call{{device, std::move(stream), wait}, &x, out, std::nullopt, y};
  const Stream& queue = call.stream();
  if (out != nullptr) {
    return call.write_output([&](const View& kernel) {
      if (y == nullptr) return fidelity_kernel_into(queue, call.input(), kernel, encoding, options);
      return fidelity_kernel_into(queue, call.input(), call.second_input(), kernel, encoding,
                                  options);
    });
  }
  const Array kernel =
      y == nullptr ? fidelity_kernel(queue, call.input(), encoding, options)
                   : fidelity_kernel(queue, call.input(), call.second_input(), encoding, options);
  return call.finish(operand_of(kernel, std::array{kernel.shape().rows, kernel.shape().cols}));
}

Axes batch_axes(const Operand& operand, bool has_vectors = false) {
  const Axes axes{operand.tensor.axes};
  return axes.first(axes.size() - (has_vectors ? 1 : 2));
}

/// `view` is of `operand`, or of a copy. Its last two axes make a matrix, or its last a column.
MatricesState matrices_of(const ConstView& view, const Operand& operand, bool has_vectors = false) {
  const detail::Tensor tensor{Internals::state(view), operand.tensor.axes};
  const std::vector<std::int64_t> steps = tensor.strides();
  const Axes batch = batch_axes(operand, has_vectors);
  const std::size_t down = batch.size();
  MatricesState matrices{
      tensor.view, std::reduce(batch.begin(), batch.end(), std::int64_t{1}, std::multiplies{})};
  matrices.first.shape = {tensor.axes[down], has_vectors ? 1 : tensor.axes.back()};
  matrices.first.strides = {steps[down], steps.back()};
  if (batch.empty()) return matrices;
  matrices.stride = matrices.count == batch[0] ? steps[0] : steps[down - 1];
  return matrices;
}

Triangle triangle_of(bool is_upper) { return is_upper ? Triangle::upper : Triangle::lower; }

std::pair<Operand, Operand> factor_operand(const Operand& a, bool is_upper, double ridge,
                                           bool overwrites, std::optional<Device> device,
                                           std::optional<Stream> stream, bool wait) {
  Call call{
      {device, std::move(stream), wait}, overwrites ? nullptr : &a, overwrites ? &a : nullptr};
  std::optional<Array> info;
  const auto factor = [&](const ConstView& source, const View& target) {
    const MatricesState matrices = matrices_of(source, a);
    info.emplace(call.stream(), Shape{matrices.count, 1}, DType::int32);
    return cholesky_into(call.stream(), Internals::make<Matrices>(matrices),
                         Internals::make<Matrices>(matrices_of(target, a)), *info,
                         triangle_of(is_upper), ridge);
  };
  const auto factor_copy = [&] {
    const Array copy{call.stream(), a.view().shape, a.view().dtype};
    factor(call.input(), copy);
    return call.finish(operand_of(copy, a.tensor.axes));
  };
  Operand factors = overwrites
                        ? call.write_output([&](const View& view) { return factor(view, view); })
                        : factor_copy();
  return {std::move(factors), operand_of(info.value(), batch_axes(a))};
}

Operand solve_operand(const Operand& factors, const Operand& b, bool has_vectors,
                      std::optional<bool> is_upper, bool overwrites, std::optional<Device> device,
                      std::optional<Stream> stream, bool wait) {
  Call call{{device, std::move(stream), wait},
            &factors,
            overwrites ? &b : nullptr,
            std::nullopt,
            overwrites ? nullptr : &b};
  const auto solve = [&](const View& sides) {
    return cholesky_solve(call.stream(),
                          Internals::make<Matrices>(matrices_of(call.input(), factors)),
                          Internals::make<Matrices>(matrices_of(sides, b, has_vectors)),
                          is_upper ? std::optional{triangle_of(*is_upper)} : std::nullopt);
  };
  if (overwrites) return call.write_output(solve);
  const Array copy{call.stream(), call.second_input()};
  solve(copy);
  return call.finish(operand_of(copy, b.tensor.axes));
}

Operand logdet_operand(const Operand& factors, std::optional<Device> device,
                       std::optional<Stream> stream, bool wait) {
  Call call{{device, std::move(stream), wait}, &factors};
  const Array logs =
      cholesky_logdet(call.stream(), Internals::make<Matrices>(matrices_of(call.input(), factors)));
  return call.finish(operand_of(logs, batch_axes(factors)));
}

}  // namespace

void bind_linalg(nb::module_& module) {
  module.def("require_same_columns", detail::require_same_columns, "x"_a, "y"_a);
  module.attr("one_sample_complaint") = detail::one_sample_complaint;
  module.def("prefer_library_folder", detail::prefer_library_folder, "folder"_a);
  module.def("fidelity_kernel", fidelities, "x"_a, "y"_a.none(), "encoding"_a, "qubits"_a.none(),
             "dtype"_a.none(), "memory_budget"_a.none(), "device"_a.none(), "stream"_a.none(),
             "out"_a.none(), "wait"_a);
  module.def("cholesky", factor_operand, "a"_a, "is_upper"_a, "ridge"_a, "overwrites"_a,
             "device"_a.none(), "stream"_a.none(), "wait"_a);
  module.def("cholesky_solve", solve_operand, "factors"_a, "b"_a, "has_vectors"_a,
             "is_upper"_a.none(), "overwrites"_a, "device"_a.none(), "stream"_a.none(), "wait"_a);
  module.def("cholesky_logdet", logdet_operand, "factors"_a, "device"_a.none(), "stream"_a.none(),
             "wait"_a);
}

}  // namespace qferry::python
