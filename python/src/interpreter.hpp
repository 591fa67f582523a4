// The GIL. The library drops owners on any thread, also while Python shuts down.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>

namespace qferry::python {

namespace nb = nanobind;

/// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

/// Runs Python code from within the library.
void with_gil(const std::function<void()>& work);

/// Whether this thread is one that Python knows, and Python is not shutting down.
[[nodiscard]] bool may_take_gil();

/// Runs `release` under the GIL: now if this thread has it, and else soon, without waiting for it.
/// Once Python is shutting down it never runs.
void release_under_gil(std::function<void()> release) noexcept;

/// A reference that any thread may drop. Null for None.
[[nodiscard]] std::shared_ptr<const void> share(nb::handle object);
/// What share() was given. Use it only under the GIL.
[[nodiscard]] inline nb::handle object_of(const std::shared_ptr<const void>& shared) {
  return static_cast<PyObject*>(const_cast<void*>(shared.get()));
}

/// Called once, on import.
void watch_interpreter();

}  // namespace qferry::python
