// Fidelities and Cholesky factors. The package has checked that the shapes suit each other,
// and that a batch's matrices are evenly spaced.
#include <functional>
#include <numeric>

#include "python/src/bindings.hpp"
#include "qferry/qferry.hpp"

namespace qferry::python {
namespace {

using binding::as_matrices;
using binding::Axes;
using namespace nb::literals;

Tensor fidelities(const Tensor& x, const Tensor* y, const ChosenEncoding& chosen,
                  std::optional<int> qubits, std::optional<std::string_view> dtype,
                  std::optional<std::size_t> memory_budget, std::optional<Device> device,
                  std::optional<Stream> stream, const Tensor* out, bool wait,
                  const Tensor* weights) {
  const FidelityOptions options{qubits, dtype_if_named(dtype), memory_budget};
  Call call{{device, std::move(stream), wait}, {&x, out, y, weights}};
  const Encoding encoding = chosen.encoding(call, weights);
  const Stream& queue = call.stream();
  if (out != nullptr) {
    return call.write(*out, [&](const View& kernel) {
      if (y == nullptr) return fidelity_kernel_into(queue, call.view(x), kernel, encoding, options);
      return fidelity_kernel_into(queue, call.view(x), call.view(*y), kernel, encoding, options);
    });
  }
  return call.finish(tensor_of(
      y == nullptr ? fidelity_kernel(queue, call.view(x), encoding, options)
                   : fidelity_kernel(queue, call.view(x), call.view(*y), encoding, options)));
}

Axes batch_axes(const Tensor& matrices) {
  return Axes{matrices.axes()}.first(matrices.axes().size() - 2);
}

Triangle triangle_of(bool is_upper) { return is_upper ? Triangle::upper : Triangle::lower; }

std::pair<Tensor, Tensor> factor_operand(const Tensor& a, bool is_upper, double ridge,
                                         bool overwrites, std::optional<Device> device,
                                         std::optional<Stream> stream, bool wait) {
  Call call{{device, std::move(stream), wait}, {&a}};
  const Axes batch = batch_axes(a);
  const Array info{call.stream(),
                   {std::reduce(batch.begin(), batch.end(), std::int64_t{1}, std::multiplies{}), 1},
                   DType::int32};
  const auto factor = [&](const View& source, const View& target) {
    return cholesky_into(call.stream(), as_matrices(source, a.axes()),
                         as_matrices(target, a.axes()), info, triangle_of(is_upper), ridge);
  };
  if (overwrites)
    return {call.write(a, [&](const View& view) { return factor(view, view); }), {info, batch}};
  const Array factors{call.stream(), a.shape(), a.dtype()};
  factor(call.view(a), factors);
  return {call.finish({factors, a.axes()}), {info, batch}};
}

Tensor solve_operand(const Tensor& factors, const Tensor& b, bool has_vectors,
                     std::optional<bool> is_upper, bool overwrites, std::optional<Device> device,
                     std::optional<Stream> stream, bool wait) {
  Call call{{device, std::move(stream), wait}, {&factors, &b}};
  const auto solve = [&](const View& sides) {
    return cholesky_solve(call.stream(), as_matrices(call.view(factors), factors.axes()),
                          as_matrices(sides, b.axes(), has_vectors),
                          is_upper ? std::optional{triangle_of(*is_upper)} : std::nullopt);
  };
  if (overwrites) return call.write(b, solve);
  const Array copy{call.stream(), call.view(b)};
  solve(copy);
  return call.finish({copy, b.axes()});
}

Tensor logdet_operand(const Tensor& factors, std::optional<Device> device,
                      std::optional<Stream> stream, bool wait) {
  Call call{{device, std::move(stream), wait}, {&factors}};
  const Array logs =
      cholesky_logdet(call.stream(), as_matrices(call.view(factors), factors.axes()));
  return call.finish({logs, batch_axes(factors)});
}

}  // namespace

void bind_linalg(nb::module_& module) {
  module.def("require_same_columns", require_same_columns, "x"_a, "y"_a);
  module.attr("one_sample_complaint") = text::one_sample_complaint;
  module.def("prefer_library_folder", binding::prefer_library_folder, "folder"_a);
  module.def("fidelity_kernel", fidelities, "x"_a, "y"_a.none(), "encoding"_a, "qubits"_a.none(),
             "dtype"_a.none(), "memory_budget"_a.none(), "device"_a.none(), "stream"_a.none(),
             "out"_a.none(), "wait"_a, "weights"_a.none());
  module.def("cholesky", factor_operand, "a"_a, "is_upper"_a, "ridge"_a, "overwrites"_a,
             "device"_a.none(), "stream"_a.none(), "wait"_a);
  module.def("cholesky_solve", solve_operand, "factors"_a, "b"_a, "has_vectors"_a,
             "is_upper"_a.none(), "overwrites"_a, "device"_a.none(), "stream"_a.none(), "wait"_a);
  module.def("cholesky_logdet", logdet_operand, "factors"_a, "device"_a.none(), "stream"_a.none(),
             "wait"_a);
}

}  // namespace qferry::python
