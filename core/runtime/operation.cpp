#include "core/runtime/operation.hpp"

#include "core/runtime/internals.hpp"
#include "core/runtime/transfer.hpp"

namespace qferry::detail {

ViewState Operation::read(const ViewState& view) {
  ViewState near = brought_in_reach(fence_.stream(), view);
  read_in_place(near);
  return near;
}

ViewState Operation::write(const ViewState& view) {
  if (!is_in_reach(view, fence_.stream()))
    download_.emplace(view, allocate_matrix(fence_.stream(), view.shape, view.dtype));
  const ViewState& near = download_ ? download_->second : view;
  write_in_place(near);
  return near;
}

void Operation::read_in_place(const ViewState& view) {
  enter(view);
  inherit(view);
}

void Operation::write_in_place(const ViewState& view) {
  enter(view);
  if (view.buffer) written_.push_back(view);
}

void Operation::enter(const ViewState& view) {
  use(fence_, view);
  // On a GPU only transfers touch host memory, and they know when they are done with it.
  if (is_bare_host(view) && fence_.stream().device().is_cpu()) fence_.block_at_close();
}

void Operation::inherit(const ViewState& view) {
  // A graph replays on whatever the memory holds by then.
  if (!view.buffer || fence_.is_captured()) return;
  if (auto status = view.buffer->writes().status_of(view)) status_ = joined({status_, status});
}

hal::StatusWord Operation::status(int qubits, std::optional<std::int64_t> rows_of_x) {
  const auto own = state_of(fence_.stream().device()).statuses.take(fence_, qubits, rows_of_x);
  status_ = status_ ? joined({status_, own}) : own;
  return own->word();
}

std::shared_ptr<const CompletionState> Operation::finish(std::optional<Triangle> triangle) {
  const std::optional<Event> end = fence_.close();
  auto completion = std::make_shared<const CompletionState>(
      end ? CompletionState{*end, status_, triangle}
          : CompletionState{fence_.stream(), status_, triangle});
  for (const ViewState& view : written_) view.buffer->writes().note(view, completion);
  return download_ ? copy_matrix(fence_.stream(), download_->first, download_->second) : completion;
}

}  // namespace qferry::detail
