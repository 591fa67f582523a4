#include "python/src/interpreter.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <vector>

namespace qferry::python {
namespace {

/// Releases that came without the GIL. Never destroyed, since other libraries drop tensors at exit.
struct Backlog {
  std::mutex mutex;
  std::vector<std::function<void()>> releases;
  std::atomic<bool> has_any = false;
  std::atomic<bool> is_closed = false;
};
Backlog& backlog() {
  static auto* const only = new Backlog;
  return *only;
}

/// Such a thread works off the backlog itself when it takes the GIL back.
thread_local int calls_without_gil = 0;

/// Before 3.14, Python ends a daemon thread that wants the GIL at exit by unwinding its stack,
/// which aborts the process at the first destructor. Later releases park it, as this does.
template <class Work>
void parking_at_exit(const Work& work) {
  try {
    work();
  } catch (const ::abi::__forced_unwind&) {
    while (true) pause();
  }
}

void run_release(const std::function<void()>& release) noexcept {
  const nb::error_scope exception_in_flight;
  try {
    parking_at_exit(release);
  } catch (nb::python_error& error) {
    error.discard_as_unraisable("qferry");
  } catch (const std::exception&) {
    // There is no caller to tell, and the memory is only lost.
  }
}

int work_off_backlog(void* /*unused*/ = nullptr) noexcept {
  if (!backlog().has_any) return 0;
  std::vector<std::function<void()>> releases;
  {
    const std::lock_guard lock{backlog().mutex};
    releases.swap(backlog().releases);
    backlog().has_any = false;
  }
  for (const auto& release : releases) run_release(release);
  return 0;
}

}  // namespace

WithoutGil::WithoutGil() : state_{PyEval_SaveThread()} { ++calls_without_gil; }

WithoutGil::~WithoutGil() {
  --calls_without_gil;
  parking_at_exit([this] { PyEval_RestoreThread(state_); });
  work_off_backlog();
}

void with_gil(const std::function<void()>& work) {
  PyGILState_STATE state{};
  parking_at_exit([&] { state = PyGILState_Ensure(); });
  const std::unique_ptr<PyGILState_STATE, void (*)(PyGILState_STATE*)> scope{
      &state, [](PyGILState_STATE* held) { PyGILState_Release(*held); }};
  work_off_backlog();
  parking_at_exit(work);
}

bool may_take_gil() { return !backlog().is_closed && PyGILState_GetThisThreadState() != nullptr; }

void release_under_gil(std::function<void()> release) noexcept {
  if (backlog().is_closed) return;
  // With subinterpreters every thread seems to have the GIL, so it is taken all the same.
  if (PyGILState_Check() != 0) return with_gil([&] { run_release(release); });
  const std::lock_guard lock{backlog().mutex};
  if (backlog().is_closed) return;
  backlog().releases.push_back(std::move(release));
  backlog().has_any = true;
  // If Python's queue is full, our next call finds the backlog.
  if (calls_without_gil == 0) Py_AddPendingCall(work_off_backlog, nullptr);
}

std::shared_ptr<const void> share(nb::handle object) {
  if (object.is_none()) return nullptr;
  return {object.inc_ref().ptr(),
          [](PyObject* held) { release_under_gil([held] { Py_DECREF(held); }); }};
}

void watch_interpreter() {
  // Memory that queued work holds at exit is left to the system.
  nb::set_leak_warnings(false);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
    const std::lock_guard lock{backlog().mutex};
    backlog().is_closed = true;
  }));
  const auto unlock = [] { backlog().mutex.unlock(); };
  pthread_atfork([] { backlog().mutex.lock(); }, unlock, unlock);
}

}  // namespace qferry::python
