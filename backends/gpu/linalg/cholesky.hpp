#pragma once

#include "core/hal/device.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal::gpu {

/// The libraries take one matrix at a time, which leaves most of a GPU idle, and their batched
/// calls use the other triangle as workspace. So up to here a block factors each matrix.
inline constexpr int max_batched_order = 512;
/// Beyond, tiles gain more in their products than they lose in finishing each column.
inline constexpr int max_order_by_rows = 256;
/// The smallest block that is whole waves for every vendor.
inline constexpr int min_threads = 64;

// For orders past max_small_order. They leave the upper triangle alone.
void factor_by_rows(Stream& stream, const FactorSmall& args);
void factor_tiled(Stream& stream, const FactorSmall& args);

}  // namespace qferry::hal::gpu
