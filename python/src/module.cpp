#include "python/src/bindings.hpp"
#include "qferry/error.hpp"

namespace qferry::python {
namespace {

template <class... More>
void raise_own(const char* type_name, const Error& error, More... more) {
  const nb::object type = nb::module_::import_("qferry._errors").attr(type_name);
  PyErr_SetObject(type.ptr(), type(lenient_text(error.what()), more...).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const BadRow& error) {
    raise_own("BadRow", error, error.row());
  } catch (const NotPositiveDefinite& error) {
    raise_own("NotPositiveDefinite", error, error.matrix());
  } catch (const InvalidArgument& error) {
    PyErr_SetObject(PyExc_ValueError, lenient_text(error.what()).ptr());
  } catch (const OutOfMemory& error) {
    PyErr_SetObject(PyExc_MemoryError, lenient_text(error.what()).ptr());
  } catch (const DeviceError& error) {
    raise_own("DeviceError", error);
  } catch (const FileError& error) {
    const bool is_missing = error.code() == std::errc::no_such_file_or_directory;
    raise_own(is_missing ? "MissingFileError" : "FileError", error, error.code().value());
  }
}

}  // namespace

nb::str lenient_text(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) nb::raise_python_error();
  return nb::steal<nb::str>(decoded);
}

}  // namespace qferry::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace qferry::python;
  watch_interpreter();
  nb::register_exception_translator(translate);
  module.attr("version") = QFERRY_VERSION;
  bind_runtime(module);
  bind_allocator(module);
  bind_frameworks();
  bind_arrays(module);
  bind_circuits(module);
  bind_exchange(module);
  bind_tables(module);
  bind_grids(module);
  bind_index_grids(module);
  bind_linalg(module);
  bind_ranks(module);
  bind_xla(module);
}
