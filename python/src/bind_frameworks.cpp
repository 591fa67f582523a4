// Lets the library ask qferry._frameworks about the other users of a GPU.
#include "python/src/bindings.hpp"

namespace qferry::python {
namespace {

/// Unset where Python cannot be asked: another library's thread may hold locks that Python needs.
std::optional<bool> ask_frameworks(const char* function, Device device) {
  std::optional<bool> answer;
  if (!may_take_gil()) return answer;
  with_gil([&] {
    const nb::error_scope exception_in_flight;
    try {
      answer = nb::module_::import_("qferry._frameworks").attr(function)(device).is(Py_True);
    } catch (nb::python_error& error) {
      // The caller may be a destructor, so Ctrl-C is put off until Python runs again.
      if (error.matches(PyExc_KeyboardInterrupt)) return PyErr_SetInterrupt();
      error.discard_as_unraisable("qferry");
    }
  });
  return answer;
}

}  // namespace

void bind_frameworks() {
  binding::set_frameworks(
      {[](Device device) { ask_frameworks("release_caches", device); },
       [](Device device) { return ask_frameworks("may_be_capturing", device).value_or(true); }});
}

}  // namespace qferry::python
