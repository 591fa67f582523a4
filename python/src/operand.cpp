#include "python/src/operand.hpp"

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/runtime/buffer.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"

namespace qferry::python {

Operand operand_of(const Array& array, std::span<const std::int64_t> axes) {
  return {detail::with_axes(detail::Internals::state(array), axes)};
}

Operand with_home(Operand foreign, const Stream& home) {
  auto& buffer = foreign.tensor.view.buffer;
  buffer = std::make_shared<detail::Buffer>(home, nullptr, nullptr);
  return foreign;
}

void await_write(const Operand& array) {
  if (const auto written = array.view().buffer->writes().latest()) written->await_end();
}

Operand rows_of(Operand array, std::int64_t first, std::optional<std::int64_t> count,
                std::int64_t step) {
  std::vector<std::int64_t> axes = array.tensor.axes;
  std::vector<std::int64_t> strides = array.tensor.strides();
  detail::ViewState view = array.view();
  if (count != 0 && !detail::is_empty(view.shape)) {
    view.data = static_cast<std::byte*>(view.data) +
                first * strides.front() * static_cast<std::int64_t>(size_of(view.dtype));
  }
  if (count) {
    axes.front() = *count;
    strides.front() *= step;
  } else {
    axes.erase(axes.begin());
    strides.erase(strides.begin());
  }
  array.tensor = detail::with_axes(std::move(view), axes, strides);
  return array;
}

Operand moved_by(Operand array, std::intptr_t bytes) {
  detail::ViewState& view = array.tensor.view;
  detail::WriteLog& writes = view.buffer->writes();
  const auto written = std::make_shared<detail::CompletionState>(detail::CompletionState{
      writes.latest()->end, writes.status_of(view), writes.triangle_of(view)});
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the two blocks are unrelated
  view.data = reinterpret_cast<void*>(reinterpret_cast<std::intptr_t>(view.data) + bytes);
  writes.note(view, written);
  return array;
}

DType dtype_named(std::string_view name) {
  for (std::size_t index = 0; index < detail::dtype_count; ++index) {
    if (name_of(static_cast<DType>(index)) == name) return static_cast<DType>(index);
  }
  throw InvalidArgument{detail::concat("qferry has no element type ", name)};
}

}  // namespace qferry::python
