#pragma once

#include <optional>
#include <string_view>

#include "core/runtime/completion.hpp"
#include "core/runtime/tensor.hpp"
#include "qferry/array.hpp"

namespace qferry::python {

/// An array as a call sees it. One of qferry's has a buffer, which orders it. Another library's
/// has an owner, and what is known of the stream on which that works.
struct Operand {
  detail::Tensor tensor;
  /// The memory is ready in the order of this stream, which then waits for our work on it.
  std::optional<Stream> producer = std::nullopt;
  /// Whether that is its owner's current stream, and will outlive the arrays that we make on it.
  bool may_run_on_producer = false;
  /// Whether its owner may next use it in a way that no stream of ours can hold back.
  bool is_exposed = false;

  [[nodiscard]] const detail::ViewState& view() const { return tensor.view; }
  [[nodiscard]] Device device() const { return view().device.value_or(Device::cpu()); }
  [[nodiscard]] bool is_on_gpu() const { return !device().is_cpu(); }
};

[[nodiscard]] Operand operand_of(const Array& array, std::span<const std::int64_t> axes);

/// Foreign memory as an array of ours whose uses are ordered on `home`. Its owner stays in the
/// view, so each call holds it for as long as that call needs it.
[[nodiscard]] Operand with_home(Operand foreign, const Stream& home);

/// Blocks until the latest write to an array of ours has ended, and does not judge its rows.
void await_write(const Operand& array);

/// A view along the first axis, which goes if there is no `count`. The caller checks the bounds.
[[nodiscard]] Operand rows_of(Operand array, std::int64_t first, std::optional<std::int64_t> count,
                              std::int64_t step);

/// An output whose owner has moved its values to another address.
[[nodiscard]] Operand moved_by(Operand array, std::intptr_t bytes);

/// Throws InvalidArgument for a name that is no DType's.
[[nodiscard]] DType dtype_named(std::string_view name);

}  // namespace qferry::python
