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
#include "qferry/circuit.hpp"
#include "qferry/text.hpp"

namespace qferry::python {

/// An encoding, or a circuit that gets its weights in each call.
class ChosenEncoding {
 public:
  using Options = std::vector<std::pair<std::string, OptionValue>>;
  /// `reduced` is what pickle stores of it.
  ChosenEncoding(const Encoding& encoding, nb::object reduced)
      : chosen_{encoding}, reduced_{std::move(reduced)} {}
  explicit ChosenEncoding(const Circuit& circuit) : chosen_{circuit} {}

  [[nodiscard]] Encoding encoding() const {
    return std::visit([](const auto& own) { return Encoding{own}; }, chosen_);
  }
  [[nodiscard]] Encoding encoding(const Call& call, const Tensor* weights) const {
    if (weights == nullptr) return encoding();
    const auto& circuit = std::get<Circuit>(chosen_);
    // Here a column is a weight for each row. A first row that is too short has C++ say so.
    const ConstView all = call.view(*weights);
    const bool is_short = all.shape().cols < circuit.weight_count() && all.shape().rows > 0;
    return circuit.bind(is_short ? all.rows(0, 1) : all);
  }
  [[nodiscard]] const nb::object& reduced() const { return reduced_; }

 private:
  std::variant<Encoding, Circuit> chosen_;
  nb::object reduced_ = nb::none();
};

void bind_runtime(nb::module_& module);
void bind_allocator(nb::module_& module);
void bind_frameworks();
/// From now on, Parquet and IPC files are read by qferry._arrow, and URLs by qferry._remote.
void read_with_pyarrow();
void bind_arrays(nb::module_& module);
void bind_circuits(nb::module_& module);
void bind_exchange(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_grids(nb::module_& module);
void bind_index_grids(nb::module_& module);
void bind_linalg(nb::module_& module);
void bind_ranks(nb::module_& module);
void bind_xla(nb::module_& module);

/// For text that a file or its name gave us, and that may not be UTF-8.
[[nodiscard]] nb::str lenient_text(std::string_view text);

}  // namespace qferry::python
