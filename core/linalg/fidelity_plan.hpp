// How a matrix of fidelities is worked out: in tiles, each from a panel of x's rows and one of y's.
#pragma once

#include <functional>
#include <optional>

#include "core/encode/plan.hpp"
#include "core/hal/linalg.hpp"
#include "core/runtime/fence.hpp"
#include "qferry/fidelity.hpp"

namespace qferry::detail {

/// For the front ends, which know how many axes their input had.
inline constexpr const char* one_sample_complaint =
    "one axis is one sample, whose kernel matrix is [[1]] whatever its values; reshape it to "
    "(-1, 1) for samples of one feature, or to (1, -1) for one sample";

struct FidelityOperands {
  ViewState x;
  /// Unset for x with itself.
  std::optional<ViewState> y;
  ViewState kernel;
};

/// Is told the share of the work that has been queued.
using TileListener = std::function<void(double)>;

class FidelityPlan {
 public:
  /// Looks only at the samples' shapes and types. Throws InvalidArgument.
  FidelityPlan(Device device, const ViewState& x, const std::optional<ViewState>& y,
               const Encoding& encoding, const FidelityOptions& options);

  [[nodiscard]] int qubits() const { return encoding_.qubits(); }
  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] std::size_t workspace_bytes() const { return bytes_for(tile_rows_); }
  [[nodiscard]] std::size_t min_workspace_bytes() const { return bytes_for(1); }
  [[nodiscard]] bool needs_blas() const;

  /// For operands that the stream's kernels can use. Reports y's rows after x's.
  void queue(Fence& fence, const FidelityOperands& operands, hal::StatusWord status,
             const TileListener& listener) const;

 private:
  class Tiles;

  [[nodiscard]] std::size_t bytes_for(std::int64_t tile_rows) const;
  [[nodiscard]] std::int64_t choose_tile_rows(Device device,
                                              std::optional<std::size_t> budget) const;

  EncodePlan encoding_;
  Shape shape_;
  bool is_symmetric_;
  DType dtype_;
  /// What a panel holds of each sample: Bloch vectors, the row at length 1, or its state.
  DType panel_dtype_;
  std::int64_t panel_width_;
  hal::Padding padding_{};
  std::int64_t tile_rows_;
};

/// Checks the operands, and brings those in host memory to a GPU and back.
std::shared_ptr<const CompletionState> run_fidelity(const Stream& stream, const FidelityPlan& plan,
                                                    const FidelityOperands& given,
                                                    const TileListener& listener = {});

}  // namespace qferry::detail
