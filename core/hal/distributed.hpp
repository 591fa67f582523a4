// What one rank's part of a state needs beyond the encoding kernels.
#pragma once

#include "core/hal/encode.hpp"

namespace qferry::hal {

/// Sums over a row's values that neither overflow nor underflow, and that ranks can simply add.
struct SquareSums {
  static constexpr int count = 5;
  static constexpr double limit = 0x1p400;
  static constexpr double shift = 0x1p600;

  double small;  // of the values under 1 / limit, each times shift
  double middle;
  double large;  // of those over limit, each over shift
  double nans;
  double infinities;
};

inline constexpr int square_tile_bits = 14;

/// Into a row of float64 for each tile of each row's columns.
struct SumSquares {
  Matrix samples;
  Matrix sums;

  static constexpr const char* name = "sum of squares";
  void declare(Uses& uses) const { uses.reads(samples).writes(sums); }
};

// The `states` of these are row-major.

/// Writes the samples, and then `pad_with`, times each of their row's two float64 factors.
struct WriteScaled {
  Matrix samples;
  PadValue pad_with;
  Matrix factors;
  Matrix states;

  static constexpr const char* name = "encode";
  void declare(Uses& uses) const { uses.reads(samples, factors).writes(states); }
};

/// Multiplies an amplitude by its row's first complex128 factor, and by factor k + 1, if there are
/// more, for each bit k of its index.
struct TurnRows {
  Matrix factors;
  Matrix states;

  static constexpr const char* name = "encode";
  void declare(Uses& uses) const { uses.reads(factors).writes(states); }
};

/// A Hadamard gate on each bit of the rows' index. They have no gaps.
struct MixRows {
  Matrix states;

  static constexpr const char* name = "mixing of blocks";
  void declare(Uses& uses) const { uses.writes(states); }
};

}  // namespace qferry::hal
