// Encoding and copying.
#include <nanobind/stl/tuple.h>

#include "core/base/host_memory.hpp"
#include "core/base/text.hpp"
#include "core/encode/qubits.hpp"
#include "core/runtime/buffer.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "python/src/bindings.hpp"
#include "python/src/call.hpp"
#include "qferry/qferry.hpp"

namespace qferry::python {
namespace {

using detail::concat;
using detail::describe;
using detail::Internals;
using namespace nb::literals;

void require_agreement(const Operand& out, const EncodeOptions& options) {
  const detail::ViewState& view = out.view();
  if (out.tensor.axes.size() > 2) {
    throw InvalidArgument{concat("out has the shape ", describe(out.tensor.axes),
                                 ", but states are [rows, 2^qubits]")};
  }
  if (options.dtype && options.dtype != view.dtype) {
    throw InvalidArgument{
        concat("out holds ", name_of(view.dtype), ", not ", name_of(*options.dtype))};
  }
  const int qubits = options.qubits.value_or(0);
  if (options.qubits &&
      (qubits < 0 || qubits > 62 || view.shape.cols != std::int64_t{1} << qubits)) {
    throw InvalidArgument{concat("wrong width: out has rows of ", view.shape.cols,
                                 " amplitudes, which are not ", detail::counted(qubits, "qubit"))};
  }
}

Operand encode_operand(const Operand& samples, const NamedEncoding& named,
                       std::optional<int> qubits, std::optional<std::string_view> dtype,
                       std::optional<Device> device, std::optional<Stream> stream,
                       const Operand* out, bool wait) {
  const Encoding& encoding = named.encoding;
  const EncodeOptions options{qubits, dtype ? std::optional{dtype_named(*dtype)} : std::nullopt};
  if (out != nullptr) require_agreement(*out, options);
  Call call{{device, std::move(stream), wait}, &samples, out};
  const ConstView input = call.input();
  if (out != nullptr) {
    return call.write_output(
        [&](const View& states) { return encode_into(call.stream(), input, states, encoding); });
  }
  const Array states = encode(call.stream(), input, encoding, options);
  const std::array axes{states.shape().rows, states.shape().cols};
  return call.finish(
      operand_of(states, std::span{axes}.last(samples.tensor.axes.size() > 1 ? 2 : 1)));
}

void write_gradients(const Operand& samples, const Operand& cotangents, const NamedEncoding& named,
                     const Operand& out) {
  Call call{{}, &samples, &out, std::nullopt, &cotangents};
  static_cast<void>(call.write_output([&](const View& gradients) {
    return encode_vjp_into(call.stream(), call.input(), call.second_input(), gradients,
                           named.encoding);
  }));
}

/// The qubits and the type of the states, for a caller that allocates them.
std::pair<int, std::string_view> plan_states(const NamedEncoding& named, std::string_view samples,
                                             std::int64_t width, std::optional<int> qubits,
                                             std::optional<std::string_view> dtype) {
  const ConstView row{nullptr, dtype_named(samples), {1, width}, {}, std::nullopt};
  return {detail::resolve_qubits(named.encoding, row, qubits),
          name_of(detail::resolve_dtype(
              row.dtype(), dtype ? std::optional{dtype_named(*dtype)} : std::nullopt))};
}

/// Each encoding's summary and the names of its options.
auto encoding_table() {
  std::vector<std::tuple<std::string_view, std::string_view, std::vector<std::string_view>>> table;
  for (const EncodingInfo& encoding : Encoding::table()) {
    std::vector<std::string_view> options;
    for (const EncodingOption& option : encoding.options) options.push_back(option.name);
    table.emplace_back(encoding.name, encoding.summary, options);
  }
  return table;
}

Operand copy_with(const Request& request, const Operand& source, const Operand& target) {
  if (source.tensor.axes != target.tensor.axes) {
    throw InvalidArgument{concat("cannot copy the shape ", describe(source.tensor.axes), " into ",
                                 describe(target.tensor.axes))};
  }
  Call call{request, &source, &target};
  return call.write_output(
      [&](const View& view) { return copy_into(call.stream(), call.source(), view); });
}

Operand copy_operand_into(const Operand& source, const Operand& target,
                          std::optional<Stream> stream, bool wait) {
  // On the target's device, so that it may be another library's.
  const auto device = target.is_on_gpu() && !stream ? target.view().device : std::nullopt;
  const bool is_asynchronous = stream || !target.is_on_gpu();
  return copy_with({device, std::move(stream), wait, is_asynchronous}, source, target);
}

/// Into plain host memory: a CPU stream that waited for a GPU would block the next download.
Operand download(const Operand& source, std::optional<Stream> stream, bool wait) {
  const detail::ViewState& from = source.view();
  const auto memory = detail::allocate_host(detail::dense_bytes(from.shape, from.dtype));
  Operand target{
      {detail::row_major_view(memory.get(), from.dtype, from.shape), source.tensor.axes}};
  target.tensor.view.owner = memory;
  return copy_with({std::nullopt, std::move(stream), wait}, source, target);
}

Operand copy_operand(const Operand& source, std::optional<Device> device,
                     std::optional<Stream> stream, bool wait) {
  if (device && device->is_cpu() && source.is_on_gpu() && !(stream && stream->device().is_cpu())) {
    return download(source, std::move(stream), wait);
  }
  Call call{{device, std::move(stream), wait}, &source};
  return call.finish(operand_of({call.stream(), call.source()}, source.tensor.axes));
}

std::pair<Operand, std::uintptr_t> allocate_pinned(Device device, std::size_t bytes) {
  const WithoutGil without_gil;
  PinnedBuffer<std::uint8_t> buffer{device, bytes};
  return {{{Internals::state(View{buffer}), {}}},
          reinterpret_cast<std::uintptr_t>(buffer.span().data())};
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::class_<Operand>{module, "Operand"}
      .def_prop_ro("shape", [](const Operand& self) { return self.tensor.axes; })
      .def_prop_ro("strides", [](const Operand& self) { return self.tensor.strides(); })
      .def_prop_ro("dtype", [](const Operand& self) { return name_of(self.view().dtype); })
      .def_prop_ro("itemsize", [](const Operand& self) { return size_of(self.view().dtype); })
      .def_prop_ro(
          "address",
          [](const Operand& self) { return reinterpret_cast<std::uintptr_t>(self.view().data); })
      .def_prop_ro("device", &Operand::device)
      .def_prop_ro("stream", [](const Operand& self) { return Stream{self.view().buffer->home()}; })
      .def_prop_ro("is_read_only", [](const Operand& self) { return self.tensor.is_read_only; })
      .def("rows", rows_of, "first"_a, "count"_a.none(), "step"_a)
      .def("moved_by", moved_by, "bytes"_a)
      .def("as_matrix",
           [](Operand self) {
             self.tensor.axes = {self.view().shape.rows, self.view().shape.cols};
             return self;
           })
      .def(
          "wait", [](const Operand& self) { wait_or_signal(self.view()); },
          nb::call_guard<WithoutGil>{});
  nb::class_<NamedEncoding>{module, "Encoding"}
      .def(nb::init<std::string, NamedEncoding::Options>(), "name"_a, "options"_a)
      .def("__reduce__", [](const NamedEncoding& self) {
        return nb::make_tuple(nb::type<NamedEncoding>(),
                              nb::make_tuple(self.encoding.name(), self.options));
      });
  module.def("encoding_table", encoding_table);
  module.def("plan_states", plan_states, "encoding"_a, "samples"_a, "width"_a, "qubits"_a.none(),
             "dtype"_a.none());
  module.def("encode_vjp", write_gradients, "samples"_a, "cotangents"_a, "encoding"_a, "out"_a);
  module.def("encode", encode_operand, "samples"_a, "encoding"_a, "qubits"_a.none(),
             "dtype"_a.none(), "device"_a.none(), "stream"_a.none(), "out"_a.none(), "wait"_a);
  module.def("copy", copy_operand, "source"_a, "device"_a.none(), "stream"_a.none(), "wait"_a);
  module.def("copy_into", copy_operand_into, "source"_a, "target"_a, "stream"_a.none(), "wait"_a);
  module.def("allocate_pinned", allocate_pinned, "device"_a, "size"_a);
}

}  // namespace qferry::python
