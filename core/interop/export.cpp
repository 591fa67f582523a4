#include "core/interop/export.hpp"

#include "core/runtime/buffer.hpp"
#include "core/runtime/capture.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/quarantine.hpp"
#include "core/runtime/validate.hpp"

namespace qferry::detail {
namespace {

/// Each export borrows its stream anew, and most name the array's own.
void order_unless_same(const Stream& waiter, const Stream& signaller, Wait why) {
  const bool is_same = waiter.device() == signaller.device() &&
                       waiter.kind() != StreamKind::per_thread_default &&
                       waiter.native_handle() == signaller.native_handle();
  if (!is_same) Fence::order(waiter, signaller.record(), why);
}

std::optional<Stream> for_other_threads(const Stream& stream) {
  if (stream.kind() != StreamKind::per_thread_default) return std::nullopt;
  return Stream::borrow(stream.device(), backend_of(stream).covering_handle());
}

void end_export(const ViewState& view, const OpenAccess& access) noexcept {
  const Stream& home = view.buffer->home();
  const Stream& consumer = *access.stream_here();
  try {
    for (const Stream* stream : {&consumer, &home}) {
      if (may_be_capturing(*stream))
        return after_capture(*stream, [=] { end_export(view, access); });
    }
    order_unless_same(home, consumer, Wait::home_after_consumer);
  } catch (const std::exception&) {
    // A failed device runs no more work, nor does a driver that is shutting down.
  }
}

}  // namespace

Export::Export(ViewState view, const std::optional<Stream>& consumer) : view_{std::move(view)} {
  Buffer& buffer = *view_.buffer;
  if (consumer) require_reachable(view_, consumer->device(), "values");
  buffer.note_export();
  const bool is_on_cpu = buffer.home().device().is_cpu();
  if (!is_on_cpu && !consumer) return;

  const Stream& stream = is_on_cpu ? buffer.home() : *consumer;
  const auto accesses = buffer.open_accesses();
  if (!is_on_cpu && !backend_of(stream).is_capturing()) {
    order_unless_same(stream, buffer.home(), Wait::consumer_after_home);
    for (const auto& access : accesses) {
      const Stream* user = access->is_export ? nullptr : access->stream_here();
      if (user != nullptr) order_unless_same(stream, *user, Wait::consumer_after_home);
    }
  }
  access_ = std::make_shared<OpenAccess>(
      OpenAccess{stream, region_of(view_), false, true, for_other_threads(stream)});
  backend_of(stream).open_access(access_->memory, false);
  buffer.note_access(access_);
}

Export::~Export() {
  const Stream& home = view_.buffer->home();
  if (home.device().is_cpu()) return;
  if (access_) end_export(view_, *access_);
  if (!has_owner(view_)) return;
  try {
    state_of(home.device()).quarantine->add_owner(home, view_.owner, footprint(view_).bytes);
  } catch (const std::exception&) {
    // As in end_export().
  }
}

}  // namespace qferry::detail
