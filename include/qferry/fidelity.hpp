#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "qferry/array.hpp"
#include "qferry/completion.hpp"
#include "qferry/encoding.hpp"
#include "qferry/stream.hpp"
#include "qferry/view.hpp"

namespace qferry {

struct FidelityOptions {
  /// Unset: the fewest that hold a row, and for a basis index the most.
  std::optional<int> qubits = std::nullopt;
  /// float32 or float64, or the type of states of that precision.
  /// Unset: float64 if any samples are of double precision, else float32.
  std::optional<DType> dtype = std::nullopt;
  /// Bytes for the tiles in which it works. Unset: an eighth of the device's memory, or what one
  /// pair of rows needs.
  std::optional<std::size_t> memory_budget = std::nullopt;
  /// Is told, after each tile, the share of the work that has been queued.
  std::function<void(double)> on_progress = nullptr;
};

/// Queues K[i][j] = |<state of x_i | state of y_j>|^2 into a new array. A bad row's entries are
/// NaN, and the array's wait() throws BadRow.
/// Throws InvalidArgument for a wrong width, type, pointer, device or budget; OutOfMemory;
/// DeviceError, also if the encoding needs a BLAS library and none is found.
[[nodiscard]] QFERRY_API Array fidelity_kernel(const Stream& stream, const ConstView& x,
                                               const ConstView& y, const Encoding& encoding,
                                               const FidelityOptions& options = {});
/// Of `x` with itself, in half the work. It is exactly symmetric, with ones on its diagonal.
[[nodiscard]] QFERRY_API Array fidelity_kernel(const Stream& stream, const ConstView& x,
                                               const Encoding& encoding,
                                               const FidelityOptions& options = {});

/// The same, into `kernel`, whose type sets the precision.
/// Also throws InvalidArgument if `kernel` overlaps itself or the samples.
[[nodiscard]] QFERRY_API Completion fidelity_kernel_into(const Stream& stream, const ConstView& x,
                                                         const ConstView& y, const View& kernel,
                                                         const Encoding& encoding,
                                                         const FidelityOptions& options = {});
[[nodiscard]] QFERRY_API Completion fidelity_kernel_into(const Stream& stream, const ConstView& x,
                                                         const View& kernel,
                                                         const Encoding& encoding,
                                                         const FidelityOptions& options = {});

/// Later releases may append fields.
struct FidelityEstimate {
  int qubits;
  DType dtype;
  /// For the tiles, and for the smallest that would do: the lowest `memory_budget`.
  std::size_t workspace_bytes;
  std::size_t min_workspace_bytes;
};

/// What those calls would choose. It looks only at the samples' shapes and types.
/// Throws InvalidArgument.
[[nodiscard]] QFERRY_API FidelityEstimate estimate_fidelities(Device device, const ConstView& x,
                                                              const std::optional<ConstView>& y,
                                                              const Encoding& encoding,
                                                              const FidelityOptions& options = {});

}  // namespace qferry
