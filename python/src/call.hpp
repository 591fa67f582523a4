#pragma once

#include "python/src/interpreter.hpp"
#include "qferry/binding.hpp"

namespace qferry::python {

using binding::Request;
using binding::Tensor;

/// Runs Python's signal handlers, and throws what they raise.
inline void check_signals() {
  with_gil([] {
    if (PyErr_CheckSignals() != 0) nb::raise_python_error();
  });
}

struct ChosenStream {
  Stream chosen;
};

/// One call from Python. Its bases choose the stream under the GIL, and then let go of that.
class Call : ChosenStream, WithoutGil, public binding::Call {
 public:
  Call(const Request& request, binding::Tensors tensors,
       const std::optional<Stream>& usual = std::nullopt)
      : ChosenStream{binding::choose_stream(request, tensors, usual)},
        binding::Call{chosen, request, tensors, check_signals} {}
};

/// With two axes, or else with only the last.
[[nodiscard]] inline Tensor tensor_of(const ConstView& rows, bool is_vector = false) {
  const std::array axes{rows.shape().rows, rows.shape().cols};
  return {rows, std::span{axes}.last(is_vector ? 1 : 2)};
}

/// `owner` is the object that keeps a stream alive, or None.
[[nodiscard]] inline binding::StreamOwner stream_owner(nb::handle owner) {
  if (owner.is_none()) return {};
  return {owner.type().ptr(), [owner] { return share(owner); }};
}

[[nodiscard]] inline std::optional<DType> dtype_if_named(std::optional<std::string_view> name) {
  return name ? std::optional{dtype_named(*name)} : std::nullopt;
}

}  // namespace qferry::python
