#pragma once

#include <optional>

#include "qferry/array.hpp"
#include "qferry/completion.hpp"
#include "qferry/encoding.hpp"
#include "qferry/stream.hpp"
#include "qferry/view.hpp"

namespace qferry {

/// Queues the vector-Jacobian product of encode(): a real loss's gradient in `samples`, given its
/// gradient in their states. As in PyTorch, a complex gradient is dL/d(re) + i dL/d(im).
/// `cotangents` has the shape and type of the states. The result has the shape of `samples`, and is
/// complex if they are, and of double precision if they are. A bad row's gradient is NaN, and the
/// array's wait() throws BadRow.
/// Throws what encode() does, and InvalidArgument for basis.
[[nodiscard]] QFERRY_API Array encode_vjp(const Stream& stream, const ConstView& samples,
                                          const ConstView& cotangents, const Encoding& encoding);

/// The same, into `gradients`, of either precision.
/// Also throws InvalidArgument if `gradients` overlaps itself or an input.
[[nodiscard]] QFERRY_API Completion encode_vjp_into(const Stream& stream, const ConstView& samples,
                                                    const ConstView& cotangents,
                                                    const View& gradients,
                                                    const Encoding& encoding);

/// Where a circuit's gradients go, in either precision. What is unset is not worked out.
struct Gradients {
  std::optional<View> samples = std::nullopt;
  /// In the weights' shape. For shared ones that is the sum over the rows; [rows, weights] asks for
  /// each row's own.
  std::optional<View> weights = std::nullopt;
};

/// The same, for a circuit's weights too.
[[nodiscard]] QFERRY_API Completion encode_vjp_into(const Stream& stream, const ConstView& samples,
                                                    const ConstView& cotangents,
                                                    const Gradients& gradients,
                                                    const Encoding& encoding);

}  // namespace qferry
