// How a matrix of fidelities is worked out: in tiles, each from a panel of x's rows and one of y's.
#pragma once

#include <functional>
#include <optional>

#include "core/encode/plan.hpp"
#include "core/hal/linalg.hpp"
#include "core/linalg/sliced_products.hpp"
#include "qferry/fidelity.hpp"

namespace qferry::detail {

struct FidelityOperands {
  ViewState x;
  /// Unset for x with itself.
  std::optional<ViewState> y;
  ViewState kernel;
};

class FidelityPlan {
 public:
  /// Looks only at the samples' shapes and types. Throws InvalidArgument.
  FidelityPlan(Device device, const ConstView& x, const std::optional<ConstView>& y,
               const Encoding& encoding, const FidelityOptions& options);

  [[nodiscard]] int qubits() const { return encoding_.qubits(); }
  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] std::size_t workspace_bytes() const { return bytes_for(tile_rows_); }
  [[nodiscard]] std::size_t min_workspace_bytes() const { return bytes_for(1); }

  /// Reports y's rows after x's.
  void queue(Operation& op, const FidelityOperands& operands,
             const std::function<void(double)>& on_progress) const;

 private:
  class Tiles;

  /// Null unless the encoding is that and no more, which spares making its states.
  template <class Form>
  [[nodiscard]] const Form* shortcut() const {
    return encoding_.circuit() ? nullptr : std::get_if<Form>(&encoding_.form());
  }

  /// Unset unless tiles of that size are multiplied in slices.
  [[nodiscard]] std::optional<SlicedProducts::Sizes> sliced(Shape tile) const;
  /// Tiles of inner products in the workspace: the recent pieces' sums, and their total.
  [[nodiscard]] int overlap_tiles() const;
  [[nodiscard]] std::size_t bytes_for(std::int64_t tile_rows) const;
  [[nodiscard]] std::int64_t choose_tile_rows(std::optional<std::size_t> budget) const;

  Device device_;
  EncodePlan encoding_;
  Shape shape_;
  bool is_symmetric_;
  DType dtype_;
  /// What a panel holds of each sample: Bloch vectors, the row at length 1, or its state.
  DType panel_dtype_;
  std::int64_t panel_width_;
  /// Otherwise one kernel goes from the panels, with a column for each sample, to the fidelities.
  bool needs_blas_;
  hal::Padding padding_{};
  std::size_t circuit_row_bytes_;
  std::int64_t tile_rows_;
};

}  // namespace qferry::detail
