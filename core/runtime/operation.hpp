#pragma once

#include <array>
#include <functional>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <vector>

#include "core/runtime/buffer.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/operand.hpp"
#include "core/runtime/trace.hpp"
#include "qferry/array.hpp"
#include "qferry/completion.hpp"

namespace qferry::detail {

/// Whether an operation may go into a graph. One that makes an Array or copies may not.
enum class Capture : std::uint8_t { refused, allowed };

/// The steps that every call takes around its kernels:
///
///   Operation op{stream, "qferry::twice"};
///   const Operand in = op.read(values, "values");
///   const Operand out = op.result(in.shape, in.dtype);
///   if (!is_empty(in.shape)) op.launch(hal::Twice{in, out});
///   return op.finish(out);
///
/// What it writes carries the errors of all that it read, and then its own. If an exception ends
/// the scope, what was queued is still ordered and kept alive.
class Operation {
 public:
  /// `name` is for the profiler and for messages.
  Operation(const Stream& stream, const char* name, Capture capture = Capture::refused);

  [[nodiscard]] const Stream& stream() const { return fence_.stream(); }

  // The caller's memory. These throw InvalidArgument for a bad view, and for an output that
  // overlaps itself or any other view. `role` is the plural noun by which messages call it.
  // Host memory is copied to a GPU now, or back from it by finish().
  [[nodiscard]] Operand read(const ConstView& view, std::string_view role);
  [[nodiscard]] Operand write(const View& view, std::string_view role);

  /// New row-major memory, for finish() to make an Array of.
  [[nodiscard]] Operand result(Shape shape, DType dtype);
  /// The same, for use within the scope. In a graph it is the graph's own.
  [[nodiscard]] Operand scratch(Shape shape, DType dtype);

  /// Where kernels report bad rows. The arguments are for the message, as in StatusPool::take.
  [[nodiscard]] hal::StatusWord status(int qubits = 0,
                                       std::optional<std::int64_t> rows_of_x = std::nullopt);

  template <class Args>
  void launch(const Args& args) {
    backend_of(stream().device()).launch(backend_of(stream()), hal::Kernel{args});
  }
  /// For an operand without gaps.
  void zero(const ViewState& view);
  /// Between operands of one shape and type.
  void copy(const ViewState& target, const ViewState& source);

  /// Ends the scope. `triangle` is that of the Cholesky factors, if those are what it wrote.
  Completion finish(std::optional<Triangle> triangle = std::nullopt);
  [[nodiscard]] Array finish(const Operand& result);

  // The parts of read() and write(), for an operation that moves its data in a way of its own.

  void check_input(const ViewState& view, std::string_view role);
  void check_output(const ViewState& view, std::string_view role);
  /// Only orders the work with the other work on the memory, and keeps that alive.
  void order(const ViewState& view);
  /// Only takes over the view's errors.
  void inherit(const ViewState& view);
  /// For checked memory that the work uses where it lies.
  void read_in_place(const ViewState& view);
  void write_in_place(const ViewState& view);
  /// Calls `use(operand, first_row, rows)` for runs of a checked input's rows, as they arrive from
  /// the host. What that launches overlaps the rest of the upload.
  void read_in_runs(const ViewState& view,
                    const std::function<void(const ViewState&, std::int64_t, std::int64_t)>& use);
  /// Has finish() queue a copy to the caller's memory, behind the kernels.
  void write_back(std::function<Completion()> copy) { write_backs_.push_back(std::move(copy)); }
  [[nodiscard]] Fence& fence() { return fence_; }

 private:
  struct Checked {
    Footprint range;
    std::string_view role;
    bool is_output;
  };

  void check(const ViewState& view, std::string_view role, bool is_output);
  Operand take_new(ViewState memory);

  Trace trace_;
  /// For the lists, since a small call would feel each allocation.
  std::array<std::byte, 1024> room_;
  std::pmr::monotonic_buffer_resource lists_{room_.data(), room_.size(),
                                             std::pmr::new_delete_resource()};
  std::pmr::vector<ViewState> allocated_{&lists_};  // outlives the fence, behind which it is freed
  Fence fence_;
  std::vector<std::shared_ptr<void>> of_graph_;
  std::shared_ptr<const Status> status_;
  std::pmr::vector<Checked> checked_{&lists_};
  std::pmr::vector<ViewState> written_{&lists_};
  std::vector<std::function<Completion()>> write_backs_;
};

}  // namespace qferry::detail
