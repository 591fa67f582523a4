// The parts of qferry._core. It is private: the package around it is the interface.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "python/src/call.hpp"
#include "qferry/encoding.hpp"
#include "qferry/text.hpp"

namespace qferry::python {

/// With its options, so that it can be pickled.
struct NamedEncoding {
  using Options = std::vector<std::pair<std::string, OptionValue>>;
  NamedEncoding(const std::string& name, Options given)
      : options{std::move(given)},
        encoding{Encoding::make(name, {options.begin(), options.end()})} {}

  Options options;
  Encoding encoding;
};

void bind_runtime(nb::module_& module);
void bind_allocator(nb::module_& module);
void bind_frameworks();
/// From now on, Parquet and IPC files are read by qferry._arrow.
void read_arrow_with_pyarrow();
void bind_arrays(nb::module_& module);
void bind_exchange(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_grids(nb::module_& module);
void bind_linalg(nb::module_& module);

/// For text that a file or its name gave us, and that may not be UTF-8.
[[nodiscard]] nb::str lenient_text(std::string_view text);

}  // namespace qferry::python
