// Encoding and copying.
#include <nanobind/stl/tuple.h>

#include "python/src/bindings.hpp"
#include "qferry/qferry.hpp"
#include "qferry/text.hpp"

namespace qferry::python {
namespace {

using binding::to_string;
using text::concat;
using namespace nb::literals;

void require_agreement(const Tensor& out, const EncodeOptions& options) {
  if (out.axes().size() > 2) {
    throw InvalidArgument{
        concat("out has the shape ", to_string(out.axes()), ", but states are [rows, 2^qubits]")};
  }
  if (options.dtype && options.dtype != out.dtype()) {
    throw InvalidArgument{
        concat("out holds ", name_of(out.dtype()), ", not ", name_of(*options.dtype))};
  }
  const int qubits = options.qubits.value_or(0);
  if (options.qubits &&
      (qubits < 0 || qubits > 62 || out.shape().cols != std::int64_t{1} << qubits)) {
    throw InvalidArgument{concat("wrong width: out has rows of ", out.shape().cols,
                                 " amplitudes, which are not ", text::counted(qubits, "qubit"))};
  }
}

Tensor encode_operand(const Tensor& samples, const ChosenEncoding& chosen,
                      std::optional<int> qubits, std::optional<std::string_view> dtype,
                      std::optional<Device> device, std::optional<Stream> stream, const Tensor* out,
                      bool wait, const Tensor* weights) {
  const EncodeOptions options{qubits, dtype_if_named(dtype)};
  if (out != nullptr) require_agreement(*out, options);
  Call call{{device, std::move(stream), wait}, {&samples, out, weights}};
  const Encoding encoding = chosen.encoding(call, weights);
  const ConstView input = call.view(samples);
  if (out != nullptr) {
    return call.write(*out, [&](const View& states) {
      return encode_into(call.stream(), input, states, encoding);
    });
  }
  return call.finish(
      tensor_of(encode(call.stream(), input, encoding, options), samples.axes().size() < 2));
}

/// The qubits and the type of the states, for a caller that allocates them.
std::pair<int, std::string_view> plan_states(const ChosenEncoding& chosen, std::string_view samples,
                                             std::int64_t width, std::optional<int> qubits,
                                             std::optional<std::string_view> dtype) {
  const ConstView row{nullptr, dtype_named(samples), {1, width}, {}, std::nullopt};
  const EncodeOptions plan =
      resolved_options(row, chosen.encoding(), {qubits, dtype_if_named(dtype)});
  return {plan.qubits.value(), name_of(plan.dtype.value())};
}

/// Each encoding's summary and the names of its options.
auto encoding_table() {
  std::vector<std::tuple<std::string_view, std::string_view, std::vector<std::string_view>>> table;
  for (const EncodingInfo& encoding : Encoding::table()) {
    std::vector<std::string_view> options;
    options.reserve(encoding.options.size());
    for (const EncodingOption& option : encoding.options) options.push_back(option.name);
    table.emplace_back(encoding.name, encoding.summary, options);
  }
  return table;
}

Tensor copy_with(const Request& request, const Tensor& source, const Tensor& target) {
  if (source.axes() != target.axes()) {
    throw InvalidArgument{concat("cannot copy the shape ", to_string(source.axes()), " into ",
                                 to_string(target.axes()))};
  }
  Call call{request, {&source, &target}};
  return call.write(target, [&](const View& view) {
    return copy_into(call.stream(), call.source(source), view);
  });
}

Tensor copy_operand_into(const Tensor& source, const Tensor& target, std::optional<Stream> stream,
                         bool wait) {
  // On the target's device, so that it may be another library's.
  const auto device = target.is_on_gpu() && !stream ? std::optional{target.device()} : std::nullopt;
  const bool is_asynchronous = stream || !target.is_on_gpu();
  return copy_with({device, std::move(stream), wait, is_asynchronous}, source, target);
}

Tensor copy_operand(const Tensor& source, std::optional<Device> device,
                    std::optional<Stream> stream, bool wait) {
  if (device && device->is_cpu() && source.is_on_gpu() && !(stream && stream->device().is_cpu())) {
    // Into plain host memory: a CPU stream that waited for a GPU would block the next download.
    return copy_with({std::nullopt, std::move(stream), wait}, source,
                     Tensor::on_host(source.dtype(), source.axes()));
  }
  Call call{{device, std::move(stream), wait}, {&source}};
  return call.finish({Array{call.stream(), call.source(source)}, source.axes()});
}

std::pair<Tensor, std::uintptr_t> allocate_pinned(Device device, std::size_t bytes) {
  const WithoutGil without_gil;
  PinnedBuffer<std::uint8_t> buffer{device, bytes};
  const Tensor memory = tensor_of(View{buffer});
  return {memory, memory.address()};
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::class_<Tensor>{module, "Operand"}
      .def_prop_ro("shape", &Tensor::axes)
      .def_prop_ro("strides", &Tensor::strides)
      .def_prop_ro("dtype", [](const Tensor& self) { return name_of(self.dtype()); })
      .def_prop_ro("itemsize", [](const Tensor& self) { return size_of(self.dtype()); })
      .def_prop_ro("address", &Tensor::address)
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro("stream", [](const Tensor& self) { return self.stream().value(); })
      .def_ro("is_read_only", &Tensor::is_read_only)
      .def("rows", &Tensor::rows, "first"_a, "count"_a.none(), "step"_a)
      .def("moved_by", &Tensor::moved_by, "bytes"_a)
      .def("as_matrix", &Tensor::as_matrix)
      .def(
          "wait", [](const Tensor& self) { self.wait(check_signals); },
          nb::call_guard<WithoutGil>{});
  nb::class_<ChosenEncoding>{module, "Encoding"}
      .def(
          "__init__",
          [](ChosenEncoding* self, const std::string& name,
             const ChosenEncoding::Options& options) {
            new (self) ChosenEncoding{
                Encoding::make(name, {options.begin(), options.end()}),
                nb::make_tuple(nb::type<ChosenEncoding>(), nb::make_tuple(name, options))};
          },
          "name"_a, "options"_a)
      .def("__reduce__", &ChosenEncoding::reduced,
           nb::sig("def __reduce__(self) -> tuple[object, ...]"));
  module.def("encoding_table", encoding_table);
  module.def("plan_states", plan_states, "encoding"_a, "samples"_a, "width"_a, "qubits"_a.none(),
             "dtype"_a.none());
  module.def("encode", encode_operand, "samples"_a, "encoding"_a, "qubits"_a.none(),
             "dtype"_a.none(), "device"_a.none(), "stream"_a.none(), "out"_a.none(), "wait"_a,
             "weights"_a.none());
  module.def("copy", copy_operand, "source"_a, "device"_a.none(), "stream"_a.none(), "wait"_a);
  module.def("copy_into", copy_operand_into, "source"_a, "target"_a, "stream"_a.none(), "wait"_a);
  module.def("allocate_pinned", allocate_pinned, "device"_a, "size"_a);
}

}  // namespace qferry::python
