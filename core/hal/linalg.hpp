// Our own kernels for fidelities and Cholesky factors. Factors are lower triangles.
#pragma once

#include "core/hal/encode.hpp"

namespace qferry::hal {

/// Half of each qubit's Bloch vector. `states` is real, and has a column for each sample and three
/// rows for each qubit.
struct BlochVectors : EncodeArgs {
  ProductMap map;
};

/// `count` values that each row of amplitudes is padded with.
struct Padding {
  double value;
  double count;
};

/// Rows scaled to length 1, real or complex. Any padding becomes one more column.
struct UnitRows : EncodeArgs {
  Padding padding;
};

/// Where a block of fidelities goes. Both matrices are float32, or both float64.
struct FidelityBlock {
  Matrix values;
  /// If it has rows, it takes the block transposed.
  Matrix mirror;
  /// Whether both are one square on the diagonal. Only its lower triangle is worked out.
  bool is_diagonal;
};

/// From two matrices of Bloch vectors, for the block's rows and for its columns.
struct ProductFidelities {
  Matrix left;
  Matrix right;
  FidelityBlock block;

  static constexpr const char* name = "fidelity";
  void declare(Uses& uses) const { uses.reads(left, right).writes(block.values, block.mirror); }
};

/// The same from unit vectors, real or complex, as DeviceFacts::max_direct_row_bytes allows.
struct DirectOverlaps : ProductFidelities {};

/// Adds `recent` to `total`, and leaves in `recent` what that rounded away. Both are float32 or
/// complex64, with the same strides.
struct CarryOverlaps {
  Matrix recent;
  Matrix total;
  /// Else `total` starts from zero.
  bool adds;
  /// Whether only the lower triangle has values.
  bool is_diagonal;

  static constexpr const char* name = "sum of overlaps";
  void declare(Uses& uses) const { uses.writes(recent, total); }
};

/// From the inner products of unit rows.
struct SquareOverlaps {
  Matrix overlaps;
  FidelityBlock block;

  static constexpr const char* name = "fidelity";
  void declare(Uses& uses) const { uses.reads(overlaps).writes(block.values, block.mirror); }
};

/// The next two take matrices up to this order, and more as DeviceFacts::max_batched_order says.
inline constexpr int max_small_order = 64;

/// Sets `info`, and makes a failed pivot NaN.
struct FactorSmall {
  Batch source;
  /// May be the source.
  Batch target;
  bool clears_upper;
  std::int32_t* info;

  static constexpr const char* name = "Cholesky";
  void declare(Uses& uses) const {
    uses.reads(source).writes(target, Region::of_bytes(info, source.count * sizeof *info));
  }
};

/// The batches have one count.
struct SolveSmall {
  Batch factors;
  Batch right_sides;

  static constexpr const char* name = "solve";
  void declare(Uses& uses) const { uses.reads(factors).writes(right_sides); }
};

/// Gives a library's factors the same ending as FactorSmall's: not all of them notice NaN.
struct CheckPivots {
  Batch factors;
  std::int32_t* info;

  static constexpr const char* name = "Cholesky";
  void declare(Uses& uses) const {
    uses.writes(factors, Region::of_bytes(info, factors.count * sizeof *info));
  }
};

struct InPlaceArgs {
  Batch matrices;

  static constexpr const char* name = "Cholesky";
  void declare(Uses& uses) const { uses.writes(matrices); }
};

struct ClearUpper : InPlaceArgs {};
/// Moves what lies below the diagonal to its mirror image, and leaves zeros.
struct FlipToUpper : InPlaceArgs {};
struct AddRidge : InPlaceArgs {
  double ridge;
};

/// Reports each that has a failed pivot.
struct ValidateFactors {
  Batch factors;
  /// Nobody has said which triangle they are, so one that looks upper is reported.
  bool may_be_upper;
  StatusWord status;

  static constexpr const char* name = "check of factors";
  void declare(Uses& uses) const { uses.reads(factors).reports(status); }
};

/// Into a dense column of the factors' type.
struct LogDeterminants {
  Batch factors;
  Matrix logs;

  static constexpr const char* name = "log-determinant";
  void declare(Uses& uses) const { uses.reads(factors).writes(logs); }
};

}  // namespace qferry::hal
