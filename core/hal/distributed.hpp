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

/// Each call only queues work, on at least one row. `states` are row-major.
class ShardKernels : public Interface {
 public:
  /// Into a row of float64 for each tile of each row's columns, of which there is at least one.
  virtual void sum_squares(Stream& stream, const Matrix& samples, const Matrix& sums) = 0;
  /// Writes the samples, and then `pad_with`, times each of their row's two float64 factors.
  virtual void write_scaled(Stream& stream, const Matrix& samples, PadValue pad_with,
                            const Matrix& factors, const Matrix& states) = 0;
  /// Multiplies an amplitude by its row's first complex128 factor, and by factor k + 1, if there
  /// are more, for each bit k of its index.
  virtual void turn_rows(Stream& stream, const Matrix& factors, const Matrix& states) = 0;
  /// A Hadamard gate on each bit of the rows' index. They have no gaps.
  virtual void mix_rows(Stream& stream, const Matrix& states) = 0;
};

}  // namespace qferry::hal
