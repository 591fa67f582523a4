#include "python/src/signals.hpp"

#include "core/runtime/buffer.hpp"
#include "core/runtime/capture.hpp"
#include "core/runtime/internals.hpp"
#include "python/src/interpreter.hpp"
#include "qferry/error.hpp"

namespace qferry::python {
namespace {

struct Interrupted final : detail::Status {
  void check() const override {
    throw InvalidArgument{"the call that wrote this array was interrupted, and left it half done"};
  }
  [[nodiscard]] std::optional<bool> has_failed() const override { return true; }
};

void await_or_signal(const Event& event) {
  hal::Event& state = *detail::Internals::state(event);
  while (!state.sync_for(detail::cancel_poll_interval)) check_signals();
}

}  // namespace

void check_signals() {
  with_gil([] {
    if (PyErr_CheckSignals() != 0) nb::raise_python_error();
  });
}

void sync_or_signal(const Event& event) {
  await_or_signal(event);
  event.sync();
}

void sync_or_signal(const Stream& stream) {
  detail::refuse_capture(stream, "waiting for the stream");
  await_or_signal(stream.record());
  stream.sync();
}

void wait_or_signal(const detail::ViewState& view) {
  if (const auto latest = view.buffer->writes().latest()) {
    if (const Event* end = std::get_if<Event>(&latest->end)) await_or_signal(*end);
  }
  detail::wait_for_writes(view);
}

Interruption::Interruption() : scope_{std::make_shared<std::atomic<bool>>(), [this] { poll(); }} {}

void Interruption::poll() noexcept {
  if (raised_) return;
  try {
    const detail::CancelScope of_handlers{nullptr};  // which may call qferry themselves
    check_signals();
  } catch (const std::exception&) {
    raised_ = std::current_exception();
    *scope_.flag() = true;
  }
}

void Interruption::throw_if_raised(const detail::ViewState& output) const {
  if (!raised_) return;
  detail::WriteLog& writes = output.buffer->writes();
  const auto written = writes.latest();
  written->await_end();
  writes.note(output, std::make_shared<detail::CompletionState>(
                          detail::CompletionState{written->end, std::make_shared<Interrupted>()}));
  std::rethrow_exception(raised_);
}

}  // namespace qferry::python
