// What XLA calls for qferry.jax, on its own threads and without the GIL. The job comes as text, so
// that a compiled or exported program outlives its circuit.
#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <sstream>

#include "python/src/bindings.hpp"
#include "python/src/xla_abi.hpp"
#include "qferry/qferry.hpp"

namespace qferry::python {
namespace {

std::vector<std::string> lines_of(std::string_view text) {
  std::istringstream input{std::string{text}};
  std::vector<std::string> lines;
  for (std::string line; std::getline(input, line);) lines.push_back(line);
  return lines;
}

/// The latest few are kept, and with them their compiled tables.
Circuit kept_circuit(const std::string& key, const std::function<Circuit()>& read) {
  constexpr std::size_t max_kept = 64;
  static std::mutex mutex;
  static auto& kept = *new std::list<std::pair<std::string, Circuit>>;
  const std::lock_guard lock{mutex};
  const auto found = std::ranges::find(kept, key, &std::pair<std::string, Circuit>::first);
  if (found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
  } else {
    kept.emplace_front(key, read());
    if (kept.size() > max_kept) kept.pop_back();
  }
  return kept.front().second;
}

/// Takes samples, weights and for a gradient cotangents. Gives the values and the two gradients.
class XlaCall {
 public:
  XlaCall(const XLA_FFI_CallFrame& frame, const Stream& stream) : frame_{frame}, stream_{stream} {}

  [[nodiscard]] Completion queue() const {
    const ConstView samples = matrix(frame_.args, 0);
    const Encoding chosen = encoding();
    const std::optional<View> values = result('v', 0);
    const Gradients gradients{result('x', 1), result('w', 2)};
    const auto cotangents = [&] { return matrix(frame_.args, 2); };
    const bool is_backward = gradients.samples || gradients.weights;
    if (text("kind") == "states") {
      return is_backward ? encode_vjp_into(stream_, samples, cotangents(), gradients, chosen)
                         : encode_into(stream_, samples, values.value(), chosen);
    }
    const MeasureOptions options{number<int>("qubits"), dtype_named(text("dtype")),
                                 number<std::size_t>("memory_budget")};
    if (text("kind") == "expectation") {
      std::vector<Observable> all;
      for (const std::string& sum : lines_of(text("measured")))
        all.push_back(Observable::parse(sum));
      return is_backward ? expectation_vjp_into(stream_, samples, cotangents(), gradients, chosen,
                                                all, options, values)
                         : expectation_into(stream_, samples, values.value(), chosen, all, options);
    }
    std::vector<int> qubits;
    for (const std::string& qubit : lines_of(text("measured"))) qubits.push_back(std::stoi(qubit));
    return is_backward
               ? probabilities_vjp_into(stream_, samples, cotangents(), gradients, chosen, qubits,
                                        options)
               : probabilities_into(stream_, samples, values.value(), chosen, qubits, options);
  }

 private:
  [[nodiscard]] std::string_view text(std::string_view name) const {
    const XLA_FFI_Attrs& all = frame_.attrs;
    const auto text_of = [](const void* span) {
      const auto [start, length] = *static_cast<const XLA_FFI_ByteSpan*>(span);
      return std::string_view{start, length};
    };
    for (std::int64_t i = 0; i < all.size; ++i) {
      if (all.types[i] == XLA_FFI_AttrType_STRING && text_of(all.names[i]) == name)
        return text_of(all.attrs[i]);
    }
    throw InvalidArgument{text::concat("XLA's call has no text named ", name)};
  }

  template <class Number>
  [[nodiscard]] std::optional<Number> number(std::string_view name) const {
    if (text(name).empty()) return std::nullopt;
    return static_cast<Number>(std::stoll(std::string{text(name)}));
  }

  [[nodiscard]] View matrix(const XLA_FFI_Args& all, int index) const {
    // By XLA's numbers for them.
    static constexpr std::array names{"",          "bool",     "int8",    "int16",     "int32",
                                      "int64",     "uint8",    "uint16",  "uint32",    "uint64",
                                      "float16",   "float32",  "float64", "",          "",
                                      "complex64", "bfloat16", "",        "complex128"};
    if (index >= all.size || all.buffers[index]->rank != 2)
      throw InvalidArgument{"XLA's call lacks a matrix"};
    const XLA_FFI_Buffer& buffer = *all.buffers[index];
    const Device device = stream_.device();
    return {buffer.data,
            dtype_named(names.at(buffer.dtype)),
            {buffer.dims[0], buffer.dims[1]},
            {buffer.dims[1], 1},
            device.is_cpu() ? std::nullopt : std::optional{device}};
  }

  [[nodiscard]] std::optional<View> result(char letter, int index) const {
    if (text("wanted").find(letter) == std::string_view::npos) return std::nullopt;
    return matrix(frame_.rets, index);
  }

  [[nodiscard]] std::optional<Encoding> named() const {
    if (text("name").empty()) return std::nullopt;
    std::map<std::string, std::string> options;
    for (const std::string& line : lines_of(text("settings")))
      options.emplace(line.substr(0, line.find('=')), line.substr(line.find('=') + 1));
    return Encoding::named(text("name"), options);
  }

  [[nodiscard]] Encoding encoding() const {
    if (text("gates").empty()) return named().value();
    std::string key{text("name")};
    key.append("\n").append(text("settings")).append("\n\n").append(text("gates"));
    const Circuit circuit =
        kept_circuit(key, [&] { return Circuit::from_qasm(text("gates"), "x", named()); });
    return circuit.weight_count() == 0 ? Encoding{circuit} : circuit.bind(matrix(frame_.args, 1));
  }

  const XLA_FFI_CallFrame& frame_;
  Stream stream_;
};

XLA_FFI_Error* run_on_cpu(const XLA_FFI_CallFrame& frame) try {
  XlaCall{frame, binding::own_stream(Device::cpu())}.queue().wait();
  return nullptr;
} catch (const BadRow&) {
  return nullptr;  // its results are NaN, as they are on a GPU
}

XLA_FFI_Error* run_on_gpu(const XLA_FFI_CallFrame& frame) {
  XLA_FFI_Stream_Get_Args stream{{sizeof stream}, frame.ctx, nullptr};
  XLA_FFI_DeviceOrdinal_Get_Args ordinal{{sizeof ordinal}, frame.ctx, 0};
  if (XLA_FFI_Error* error = frame.api->XLA_FFI_Stream_Get(&stream)) return error;
  if (XLA_FFI_Error* error = frame.api->XLA_FFI_DeviceOrdinal_Get(&ordinal)) return error;
  const std::vector<Device> devices = Device::all();  // the CPU comes last
  if (ordinal.device_ordinal + 1 >= std::ssize(devices))
    throw DeviceError{"JAX runs this on a GPU that qferry cannot use: " + Device::why_no_gpu()};
  static_cast<void>(
      XlaCall{frame, Stream::borrow(devices[ordinal.device_ordinal], stream.stream)}.queue());
  return nullptr;
}

template <XLA_FFI_Error* (*Run)(const XLA_FFI_CallFrame&)>
XLA_FFI_Error* handle(XLA_FFI_CallFrame* frame) noexcept {
  const auto failure = [&](const std::exception& error, std::int32_t code) {
    XLA_FFI_Error_Create_Args args{{sizeof args}, error.what(), code};
    return frame->api->XLA_FFI_Error_Create(&args);
  };
  XLA_FFI_Extension_Base* question = frame->header.extension_start;
  if (question != nullptr && question->type == XLA_FFI_Extension_Metadata) {
    XLA_FFI_Metadata& answer = *reinterpret_cast<XLA_FFI_Metadata_Extension*>(question)->metadata;
    answer.api_version = {{sizeof answer.api_version}, 0, frame->api->api_version.minor_version};
    answer.traits = 0;
    return nullptr;
  }
  try {
    return Run(*frame);
  } catch (const OutOfMemory& error) {
    return failure(error, XLA_FFI_Error_Code_RESOURCE_EXHAUSTED);
  } catch (const std::exception& error) {
    return failure(error, XLA_FFI_Error_Code_UNKNOWN);
  }
}

}  // namespace

void bind_xla(nb::module_& module) {
  module.def(
      "xla_handler",
      [](bool is_for_gpu) {
        const auto handler = is_for_gpu ? handle<run_on_gpu> : handle<run_on_cpu>;
        return nb::cast<nb::object>(nb::capsule{reinterpret_cast<void*>(handler)});
      },
      nb::arg("is_for_gpu"));
}

}  // namespace qferry::python
