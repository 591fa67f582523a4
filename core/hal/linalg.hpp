// Our own kernels for fidelities and Cholesky factors, as core sees them.
#pragma once

#include <cstdint>

#include "core/hal/encode.hpp"

namespace qferry::hal {

/// Where a block of fidelities goes. Both matrices are float32, or both float64.
struct FidelityBlock {
  Matrix values;
  /// If it has rows, it takes the block transposed.
  Matrix mirror;
  /// Whether both are one square on the diagonal. Only its lower triangle is worked out.
  bool is_diagonal;
};

/// `count` values that each row of amplitudes is padded with.
struct Padding {
  double value;
  double count;
};

/// Each call only queues work, on at least one row. A bad row becomes NaN and is reported.
class FidelityKernels : public Interface {
 public:
  /// Half of each qubit's Bloch vector. `args.states` is real, and has a column for each sample and
  /// three rows for each qubit.
  virtual void bloch_vectors(Stream& stream, const EncodeArgs& args, ProductMap map) = 0;
  /// From two matrices of those, for the block's rows and for its columns.
  virtual void product_fidelities(Stream& stream, const Matrix& left, const Matrix& right,
                                  const FidelityBlock& block) = 0;
  /// Rows scaled to length 1, real or complex. Any padding becomes one more column.
  virtual void unit_rows(Stream& stream, const EncodeArgs& args, Padding padding) = 0;
  /// From the inner products of unit rows.
  virtual void square_overlaps(Stream& stream, const Matrix& overlaps,
                               const FidelityBlock& block) = 0;
};

struct Batch {
  Matrix first;
  std::int64_t count;
  std::int64_t stride;
};

/// No backend needs a library up to here.
inline constexpr int max_small_order = 64;

struct FactorArgs {
  Batch source;
  /// May be the source.
  Batch target;
  bool clears_upper;
  std::int32_t* info;
};

struct FactorCheck {
  Batch factors;
  /// Nobody has said which triangle they are, so one that looks upper is reported.
  bool may_be_upper;
  StatusWord status;
};

/// Each call only queues work, on batches that are not empty. Factors are lower triangles.
class CholeskyKernels : public Interface {
 public:
  /// Whether the next two take such a batch.
  [[nodiscard]] virtual bool is_small(std::int64_t order, std::int64_t count) const = 0;
  /// Sets `info`, and makes a failed pivot NaN.
  virtual void factor_small(Stream& stream, const FactorArgs& args) = 0;
  /// The batches have one count.
  virtual void solve_small(Stream& stream, const Batch& factors, const Batch& right_sides) = 0;
  /// Gives a library's factors the same ending: not all of them notice NaN.
  virtual void check_pivots(Stream& stream, const Batch& factors, std::int32_t* info) = 0;
  virtual void clear_upper(Stream& stream, const Batch& factors) = 0;
  /// Moves what lies below the diagonal to its mirror image, and leaves zeros.
  virtual void flip_to_upper(Stream& stream, const Batch& matrices) = 0;
  virtual void add_ridge(Stream& stream, const Batch& matrices, double ridge) = 0;
  /// Reports each that has a failed pivot.
  virtual void validate_factors(Stream& stream, const FactorCheck& args) = 0;
  /// Into one number of the factors' type for each.
  virtual void log_determinants(Stream& stream, const Batch& factors, void* logs) = 0;
};

}  // namespace qferry::hal
