// How a kernel reports a bad row. Kernels include this, so it holds only plain data.
#pragma once

#include <cstdint>

namespace qferry::hal {

/// Where one row has several faults, the lowest is reported.
enum class Fault : std::uint8_t {
  nan,
  infinity,
  zero_norm,
  fractional_index,
  index_out_of_range,
  not_a_bit,
  overflow,
  // Of circuits.
  bad_weight,
  bad_angle,
  bad_slope,
  // Of grids.
  far_point,
  // Of Cholesky factors, whose place in the batch stands for the row.
  failed_factor,
  upper_factor
};

inline constexpr int fault_bits = 4;

/// A kernel raises `*worst` to ~(row << fault_bits | fault), so the lowest row wins and 0 is clean.
/// It then sets `*raised`, which is host memory: a clean call is judged with no copy.
struct StatusWord {
  unsigned long long* worst;
  unsigned* raised;
  /// Added to each row reported, for a call that is launched in parts.
  std::int64_t first_row = 0;
};

}  // namespace qferry::hal
