#include <algorithm>

#include "python/src/bindings.hpp"
#include "qferry/arrow.hpp"
#include "qferry/error.hpp"
#include "qferry/remote.hpp"

namespace qferry::python {
namespace {

using Shared = std::shared_ptr<const void>;

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// What pyarrow raises becomes an error of the library's: a FileError for a `url`, or else one to
/// which the library adds the file's name.
void call_pyarrow(const std::function<void()>& work, std::string_view url = {}) {
  with_gil([&] {
    try {
      work();
    } catch (const nb::python_error& error) {
      if (error.matches(PyExc_MemoryError)) throw std::bad_alloc{};
      if (!error.matches(PyExc_Exception)) throw;  // Ctrl-C
      const std::string cause = nb::str{error.value()}.c_str();
      if (error.matches(PyExc_ImportError)) throw InvalidArgument{cause};
      if (url.empty()) throw InvalidArgument{"Arrow cannot read it: " + cause};
      throw FileError{text::concat("cannot read ", url, ": ", cause),
                      std::make_error_code(std::errc::io_error)};
    }
  });
}

class PyarrowFile final : public ArrowFile {
 public:
  PyarrowFile(const std::filesystem::path& path, ArrowFormat format) {
    call_pyarrow([&] {
      const nb::object file =
          nb::module_::import_("qferry._arrow")
              .attr("open_file")(nb::bytes{path.c_str()}, static_cast<int>(format));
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

class PyarrowStore final : public RemoteStore {
 public:
  std::optional<Facts> facts_of(const std::string& url) override {
    std::optional<std::pair<std::size_t, std::int64_t>> found;
    call_pyarrow([&] { found = nb::cast<decltype(found)>(ask("facts_of", url)); }, url);
    return found ? std::optional{Facts{found->first, found->second}} : std::nullopt;
  }

  std::vector<std::string> list(const std::string& url) override {
    std::vector<std::string> names;
    call_pyarrow([&] { names = nb::cast<decltype(names)>(ask("names_below", url)); }, url);
    return names;
  }

  ReadAt open(const std::string& url) override {
    Shared file;
    call_pyarrow([&] { file = share(ask("open_file", url)); }, url);
    return [file, url](std::size_t offset, std::span<char> target) {
      std::size_t count = 0;
      const auto read = [&] {
        const nb::bytes bytes{object_of(file).attr("read_at")(target.size(), offset)};
        count = std::min(bytes.size(), target.size());
        std::copy_n(bytes.c_str(), count, target.data());
      };
      call_pyarrow(read, url);
      return count;
    };
  }

 private:
  static nb::object ask(const char* function, const std::string& url) {
    return nb::module_::import_("qferry._remote").attr(function)(lenient_text(url));
  }
};

}  // namespace

void read_with_pyarrow() {
  set_remote_store(std::make_unique<PyarrowStore>());
  set_arrow_opener([](const std::filesystem::path& path, ArrowFormat format) {
    return std::make_unique<PyarrowFile>(path, format);
  });
}

}  // namespace qferry::python
