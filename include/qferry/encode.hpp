#pragma once

#include <optional>

#include "qferry/array.hpp"
#include "qferry/completion.hpp"
#include "qferry/encoding.hpp"
#include "qferry/stream.hpp"
#include "qferry/view.hpp"

namespace qferry {

struct EncodeOptions {
  /// Unset: the fewest that hold a row. Basis needs it set.
  std::optional<int> qubits = std::nullopt;
  /// Unset: complex128 for samples or weights of double precision, else complex64.
  std::optional<DType> dtype = std::nullopt;
};

/// The options with both set, as encode() would choose them. It looks only at the samples' width
/// and type. Throws InvalidArgument.
[[nodiscard]] QFERRY_API EncodeOptions resolved_options(const ConstView& samples,
                                                        const Encoding& encoding,
                                                        const EncodeOptions& options = {});

/// Queues the encoding of each row of `samples` into a new [rows, 2^qubits] array.
/// A bad row's state is NaN, and the array's wait() throws BadRow.
/// Throws InvalidArgument for a wrong width, type, pointer or device; OutOfMemory; DeviceError.
[[nodiscard]] QFERRY_API Array encode(const Stream& stream, const ConstView& samples,
                                      const Encoding& encoding, const EncodeOptions& options = {});

/// The same, into `states`, whose width and type set the qubits and the precision.
/// With both views on the stream's device it does not wait, and only a circuit takes device memory.
/// Also throws InvalidArgument if `states` overlaps itself or `samples`.
[[nodiscard]] QFERRY_API Completion encode_into(const Stream& stream, const ConstView& samples,
                                                const View& states, const Encoding& encoding);

}  // namespace qferry
