#include <nanobind/stl/filesystem.h>

#include "python/src/bindings.hpp"
#include "qferry/arrow.hpp"
#include "qferry/error.hpp"

namespace qferry::python {
namespace {

using Shared = std::shared_ptr<const void>;

nb::handle object_of(const Shared& shared) {
  return static_cast<PyObject*>(const_cast<void*>(shared.get()));
}

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// What pyarrow raises becomes an error of the library's, which then names the file.
void call_pyarrow(const std::function<void()>& work) {
  with_gil([&] {
    try {
      work();
    } catch (const nb::python_error& error) {
      if (error.matches(PyExc_MemoryError)) throw std::bad_alloc{};
      if (!error.matches(PyExc_Exception)) throw;  // Ctrl-C
      const std::string cause = nb::str{error.value()}.c_str();
      throw InvalidArgument{error.matches(PyExc_ImportError) ? cause
                                                             : "Arrow cannot read it: " + cause};
    }
  });
}

class PyarrowFile final : public ArrowFile {
 public:
  PyarrowFile(const std::filesystem::path& path, ArrowFormat format) {
    call_pyarrow([&] {
      const nb::object file =
          nb::module_::import_("qferry._arrow").attr("open_file")(path, static_cast<int>(format));
      parts = nb::cast<std::size_t>(file.attr("parts"));
      rows = nb::cast<std::optional<std::int64_t>>(file.attr("rows"));
      part_rows = nb::cast<std::vector<std::int64_t>>(file.attr("part_rows"));
      part_bytes = nb::cast<std::size_t>(file.attr("part_bytes"));
      file_ = share(file);
    });
  }

  void export_schema(ArrowSchema& schema) override {
    call_pyarrow(
        [&] { object_of(file_).attr("schema").attr("_export_to_c")(address_of(&schema)); });
  }

  NextBatch open_part(std::size_t part, const std::vector<int>& columns, std::int64_t batch_rows,
                      bool uses_threads) override {
    Shared batches;
    call_pyarrow([&] {
      batches = share(object_of(file_).attr("read")(part, columns, batch_rows, uses_threads));
    });
    return [batches](ArrowArray& values) {
      bool has_more = false;
      call_pyarrow([&] {
        const nb::object batch = nb::steal(PyIter_Next(object_of(batches).ptr()));
        has_more = batch.is_valid();
        if (has_more) batch.attr("_export_to_c")(address_of(&values));
        if (PyErr_Occurred() != nullptr) nb::raise_python_error();
      });
      return has_more;
    };
  }

 private:
  Shared file_;
};

}  // namespace

void read_arrow_with_pyarrow() {
  set_arrow_opener([](const std::filesystem::path& path, ArrowFormat format) {
    return std::make_unique<PyarrowFile>(path, format);
  });
}

}  // namespace qferry::python
