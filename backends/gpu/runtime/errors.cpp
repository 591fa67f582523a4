#include <pthread.h>

#include <atomic>

#include "backends/gpu/runtime/vendor.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::hal::gpu {

void check(NativeError error, const char* action) {
  if (error == QFERRY_GPU(Success)) return;
  clear_last_error();
  throw DeviceError{
      detail::concat("the GPU failed while ", action, ": ", vendor::error_text(error))};
}

bool has_ended(NativeError answer) {
  if (answer != QFERRY_GPU(ErrorNotReady)) {
    check(answer, "running queued work");
    return true;
  }
  // AMD's runtime notes even this answer as an error.
  if (QFERRY_GPU(PeekAtLastError)() == answer) clear_last_error();
  return false;
}

bool fits(NativeError result) {
  if (result != QFERRY_GPU(ErrorMemoryAllocation)) check(result, "allocating memory");
  return succeeds(result);
}

bool succeeds(NativeError result) {
  if (result != QFERRY_GPU(Success)) clear_last_error();
  return result == QFERRY_GPU(Success);
}

bool is_forked() {
  static std::atomic<bool> forked{false};
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return forked;
}

}  // namespace qferry::hal::gpu
