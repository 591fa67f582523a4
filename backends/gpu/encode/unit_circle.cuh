#pragma once

#include <numbers>

#include "backends/common/encode/turns.hpp"
#include "backends/gpu/encode/hadamard_tile.cuh"

namespace qferry::hal::gpu {

/// exp(i phase). Lives in shared memory; every thread calls prepare(), and a barrier follows.
template <class Real>
struct UnitCircle;

template <>
struct UnitCircle<float> {
  __device__ void prepare() {}

  [[nodiscard]] __device__ static Complex<float> at(Turns<float> phase) {
    Complex<float> point;
    vendor::sincos_of_turn(static_cast<int>(phase), &point.im, &point.re);
    return point;
  }
};

/// A table for the phase's top bits and a short series for the rest: a third of sincospi's work.
template <>
struct UnitCircle<double> {
  static constexpr int rest_bits = 64 - (tile_bits - group_bits);
  Complex<double> table[tile_threads];

  /// The last threads work out a quarter, while the first ones read the samples.
  __device__ void prepare() {
    constexpr int quarter = tile_threads / 4;
    const int own = thread_index() - 3 * quarter;
    if (own < 0) return;
    Complex<double> point;
    sincospi(own * (2.0 / tile_threads), &point.im, &point.re);
#pragma unroll
    for (int turns = 0; turns < 4; ++turns, point = {-point.im, point.re})
      table[own + turns * quarter] = point;
  }

  [[nodiscard]] __device__ Complex<double> at(Turns<double> phase) const {
    const Turns<double> rounded = phase + (1ULL << (rest_bits - 1));
    const Turns<double> nearest = rounded >> rest_bits;
    // The rest becomes the mantissa of a number in [1, 2), which is quicker than converting it.
    const Turns<double> rest = rounded >> (rest_bits - 52);
    const double x = (__hiloint2double(static_cast<int>(rest >> 32 & 0xfffff) | 0x3ff00000,
                                       static_cast<int>(rest)) -
                      1.5) *
                     (2 * std::numbers::pi / tile_threads);
    const double square = x * x;
    return table[nearest] *
           Complex<double>{1 + square * (-0.5 + square * (1.0 / 24 - square * (1.0 / 720))),
                           x + x * square * (-1.0 / 6 + square * (1.0 / 120))};
  }
};

}  // namespace qferry::hal::gpu
