#include "python/src/operand.hpp"

#include "core/memory/buffer.hpp"
#include "core/memory/dtype.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/text.hpp"
#include "qferry/error.hpp"

namespace qferry::python {

Operand operand_of(const Array& array, std::span<const std::int64_t> axes) {
  return {detail::with_axes(detail::Internals::state(array), axes)};
}

Operand with_home(Operand foreign, const Stream& home) {
  auto& buffer = foreign.tensor.view.buffer;
  buffer = std::make_shared<detail::Buffer>(home, nullptr, nullptr);
  buffer->keep_verdicts();
  return foreign;
}

void await_write(const Operand& array) {
  if (const auto written = array.view().buffer->last_write()) written->await_end();
}

DType dtype_named(std::string_view name) {
  for (std::size_t index = 0; index < detail::dtype_count; ++index) {
    if (name_of(static_cast<DType>(index)) == name) return static_cast<DType>(index);
  }
  throw InvalidArgument{detail::concat("qferry has no element type ", name)};
}

}  // namespace qferry::python
