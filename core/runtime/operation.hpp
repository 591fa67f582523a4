#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/runtime/buffer.hpp"

namespace qferry::detail {

/// The steps that every call on checked views takes around its kernels. Its result carries the
/// errors of all that it reads, and then its own.
class Operation {
 public:
  explicit Operation(const Stream& stream) : fence_{stream} {}

  [[nodiscard]] Fence& fence() { return fence_; }

  /// These give a view that the stream's kernels can use. Host memory is copied to a GPU now, or
  /// back from it by finish().
  [[nodiscard]] ViewState read(const ViewState& view);
  [[nodiscard]] ViewState write(const ViewState& view);

  /// For memory that the work uses where it lies.
  void read_in_place(const ViewState& view);
  void write_in_place(const ViewState& view);
  /// For an input that the work orders and fetches itself.
  void inherit(const ViewState& view);

  /// Where the kernels report bad rows, as StatusPool::take has it.
  [[nodiscard]] hal::StatusWord status(int qubits = 0,
                                       std::optional<std::int64_t> rows_of_x = std::nullopt);

  /// `triangle` is that of the Cholesky factors, if those are what it wrote.
  std::shared_ptr<const CompletionState> finish(std::optional<Triangle> triangle = std::nullopt);

 private:
  void enter(const ViewState& view);

  Fence fence_;
  std::shared_ptr<const Status> status_;
  std::vector<ViewState> written_;
  std::optional<std::pair<ViewState, ViewState>> download_;  // the caller's view, and ours
};

}  // namespace qferry::detail
