#include "core/runtime/operation.hpp"

#include "core/base/text.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

Operation::Operation(const Stream& stream, const char* name, Capture capture)
    : trace_{name}, fence_{stream} {
  if (fence_.is_captured() && capture == Capture::refused) refuse_capture(stream, name);
}

void Operation::check(const ViewState& view, std::string_view role, bool is_output) {
  check_for_kernel(view, stream(), role);
  if (fence_.is_captured() && !view.device) refuse_capture(stream(), "a use of host memory");
  if (is_output) require_distinct(view, role);
  const Footprint range = footprint(view);
  for (const Checked& other : checked_) {
    if ((!is_output && !other.is_output) || !range.meets(other.range)) continue;
    throw InvalidArgument{concat("the ", is_output ? role : other.role, " overlap the ",
                                 is_output ? other.role : role, "; use separate memory")};
  }
  checked_.push_back({range, role, is_output});
}

void Operation::check_input(const ViewState& view, std::string_view role) {
  check(view, role, false);
}

void Operation::check_output(const ViewState& view, std::string_view role) {
  check(view, role, true);
}

Operand Operation::read(const ConstView& view, std::string_view role) {
  check_input(Internals::state(view), role);
  Operand near{brought_in_reach(stream(), Internals::state(view))};
  if (near.data != Internals::state(view).data) allocated_.push_back(near);
  read_in_place(near);
  return near;
}

Operand Operation::write(const View& view, std::string_view role) {
  const ViewState& given = Internals::state(view);
  check_output(given, role);
  if (is_in_reach(given, stream())) {
    write_in_place(given);
    return {given};
  }
  Operand near = result(given.shape, given.dtype);
  write_back([this, given, near] { return copy_matrix(stream(), given, near); });
  return near;
}

Operand Operation::take_new(ViewState memory) {
  fence_.await_allocation(memory.buffer->home(), memory.buffer);
  return {std::move(memory)};
}

Operand Operation::result(Shape shape, DType dtype) {
  Operand memory = take_new(allocate_matrix(stream(), shape, dtype));
  written_.push_back(memory);
  return memory;
}

Operand Operation::scratch(Shape shape, DType dtype) {
  if (!fence_.is_captured())
    return take_new(allocated_.emplace_back(allocate_matrix(stream(), shape, dtype)));
  Operand memory{row_major_view(nullptr, dtype, shape)};
  memory.device = stream().device();
  if (is_empty(shape)) return memory;
  hal::Device& device = backend_of(stream().device());
  hal::Stream& queue = backend_of(stream());
  memory.data = device.allocate_in_graph(queue, dense_bytes(shape, dtype));
  if (memory.data == nullptr)
    throw OutOfMemory{device.facts().name, dense_bytes(shape, dtype), device.free_bytes()};
  of_graph_.emplace_back(memory.data,
                         [&device, &queue](void* own) { device.deallocate_in_graph(queue, own); });
  return memory;
}

void Operation::order(const ViewState& view) {
  use(fence_, view);
  // On a GPU only transfers touch host memory, and they know when they are done with it.
  if (is_bare_host(view) && stream().device().is_cpu()) fence_.block_at_close();
}

void Operation::inherit(const ViewState& view) {
  // A graph replays on whatever the memory holds by then.
  if (!view.buffer || fence_.is_captured()) return;
  if (auto status = view.buffer->writes().status_of(view)) status_ = joined({status_, status});
}

void Operation::read_in_place(const ViewState& view) {
  order(view);
  inherit(view);
}

void Operation::write_in_place(const ViewState& view) {
  order(view);
  if (view.buffer) written_.push_back(view);
}

void Operation::read_in_runs(
    const ViewState& view,
    const std::function<void(const ViewState&, std::int64_t, std::int64_t)>& use) {
  // A circuit without features has rows of no values.
  if (is_in_reach(view, stream()) || view.shape.cols == 0) {
    read_in_place(view);
    if (view.shape.rows > 0) use(view, 0, view.shape.rows);
    return;
  }
  inherit(view);
  const Operand mirror = take_new(allocated_.emplace_back(allocate_mirror(stream(), view)));
  fill_mirror(fence_, mirror, view,
              [&](std::int64_t first, std::int64_t rows) { use(mirror, first, rows); });
}

hal::StatusWord Operation::status(int qubits, std::optional<std::int64_t> rows_of_x) {
  const auto own = state_of(stream().device()).statuses.take(fence_, qubits, rows_of_x);
  status_ = status_ ? joined({status_, own}) : own;
  return own->word();
}

void Operation::zero(const ViewState& view) {
  if (is_empty(view.shape)) return;
  backend_of(stream().device())
      .zero(backend_of(stream()), view.data, dense_bytes(view.shape, view.dtype));
}

void Operation::copy(const ViewState& target, const ViewState& source) {
  if (is_empty(source.shape)) return;
  hal::Device& device = backend_of(stream().device());
  if (is_row_major(target) && is_row_major(source)) {
    device.copy(backend_of(stream()), target.data, source.data,
                dense_bytes(source.shape, source.dtype));
  } else {
    device.copy_strided(backend_of(stream()), region_of(target), region_of(source));
  }
}

Completion Operation::finish(std::optional<Triangle> triangle) {
  const auto note_end = [&](const std::variant<Event, Stream>& end) {
    auto state = std::make_shared<const CompletionState>(CompletionState{end, status_, triangle});
    for (const ViewState& view : written_) view.buffer->writes().note(view, state);
    return Internals::make<Completion>(std::move(state));
  };
  const std::optional<Event> end = fence_.close();
  Completion done = end ? note_end(*end) : note_end(stream());
  allocated_.clear();
  if (write_backs_.empty()) return done;
  for (const auto& queue : write_backs_) done = queue();
  // Whoever has waited for one output may go on to read the others.
  return note_end(Internals::state(done)->end);
}

Array Operation::finish(const Operand& result) {
  finish();
  return Internals::make<Array>(static_cast<const ViewState&>(result));
}

}  // namespace qferry::detail
