// Ctrl-C during long work. All of this runs without the GIL.
#pragma once

#include <exception>

#include "core/base/cancel.hpp"
#include "core/runtime/completion.hpp"
#include "qferry/view.hpp"

namespace qferry::python {

/// Runs Python's signal handlers, and throws what they raise.
void check_signals();

/// These block, and throw at a signal. The work goes on.
void sync_or_signal(const Event& event);
void sync_or_signal(const Stream& stream);
/// As detail::wait_for_writes.
void wait_or_signal(const detail::ViewState& view);

/// While it lives, a signal that arrives as this thread waits ends the CPU work that it has queued.
class Interruption {
 public:
  Interruption();

  /// If there was a signal: waits for `output`'s writer, marks it as spoilt, and throws.
  void throw_if_raised(const detail::ViewState& output) const;

 private:
  void poll() noexcept;

  std::exception_ptr raised_;
  detail::CancelScope scope_;
};

}  // namespace qferry::python
