// exp(i phase) over a tile, for a phase that is quadratic in the index bits. A thread's 16 values
// differ in the four lowest bits, so it needs 11 sines and cosines for them and multiplies the
// rest.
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
    vendor::sincos_half_turns(to_half_turns<float>(phase), &point.im, &point.re);
    return point;
  }
};

/// A table for the phase's top bits and a short series for the rest: a third of sincospi's work.
template <>
struct UnitCircle<double> {
  static constexpr int rest_bits = 64 - (tile_bits - group_bits);
  Complex<double> table[tile_threads];

  __device__ void prepare() {
    Complex<double> point;
    sincospi(thread_index() * (2.0 / tile_threads), &point.im, &point.re);
    table[thread_index()] = point;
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

template <class Real>
class QuadraticPhase {
 public:
  using Phase = Turns<Real>;

  /// `weights` is laid out as an iqp row of `bits` qubits, the tile's lowest.
  __device__ QuadraticPhase(const UnitCircle<Real>& circle, const Phase* weights, int bits)
      : circle_{circle},
        weights_{weights},
        bits_{bits},
        set_{(thread_index() << group_bits) & ((1 << bits) - 1)} {
#pragma unroll
    for (int high = group_bits; high < tile_bits; ++high) {
      if (!is_set(high)) continue;
#pragma unroll
      for (int low = 0; low < high; ++low) {
        if (low < group_bits) {
          cross_[low] += pair(low, high);
        } else if (is_set(low)) {
          own_ += pair(low, high);
        }
      }
    }
  }

  /// Adds magnitude x exp(i (constant + linear terms + every pair but those of the lowest group)).
  __device__ void add_to(HadamardTile<Real>& tile, Real magnitude, Phase constant,
                         const Phase* linear) const {
    constant += own_;
#pragma unroll
    for (int bit = group_bits; bit < tile_bits; ++bit) {
      if (is_set(bit)) constant += linear[bit];
    }
    const auto factor = [&](int bit) {
      return circle_.at(bit < bits_ ? cross_[bit] + linear[bit] : 0);
    };
    Complex<Real> low[4] = {circle_.at(constant) * magnitude};
    low[1] = low[0] * factor(0);
    const Complex<Real> second = factor(1);
    low[2] = low[0] * second;
    low[3] = low[1] * second;
    Complex<Real> high[4] = {{}, factor(2), factor(3)};
    high[3] = high[1] * high[2];
#pragma unroll
    for (int i = 0; i < group_size; ++i) {
      const Complex<Real> a = low[i % 4];
      const Complex<Real> b = high[i / 4];
      Complex<Real>& sum = tile.values[i];
      // Spelled out so that each part is two fused multiply-adds.
      sum = i < 4 ? sum + a
                  : Complex<Real>{sum.re + a.re * b.re - a.im * b.im,
                                  sum.im + a.re * b.im + a.im * b.re};
    }
  }

  /// The pairs that add_to() left out, which are the same for all its terms.
  __device__ void apply_lowest_pairs(HadamardTile<Real>& tile) const {
#pragma unroll
    for (int high = 1; high < group_bits; ++high) {
      if (high >= bits_) break;
#pragma unroll
      for (int low = 0; low < high; ++low) {
        const Complex<Real> factor = circle_.at(pair(low, high));
#pragma unroll
        for (int i = 0; i < group_size; ++i) {
          if ((i >> low & i >> high & 1) != 0) tile.values[i] = tile.values[i] * factor;
        }
      }
    }
  }

 private:
  [[nodiscard]] __device__ bool is_set(int bit) const { return (set_ >> bit & 1) != 0; }
  [[nodiscard]] __device__ Phase pair(int low, int high) const {
    return weights_[pair_column(low, high, bits_)];
  }

  const UnitCircle<Real>& circle_;
  const Phase* weights_;
  int bits_;
  int set_;                       // the bits that all of this thread's indices have
  Phase own_ = 0;                 // the pairs among those
  Phase cross_[group_bits] = {};  // their pairs with each bit of the lowest group
};

}  // namespace qferry::hal::gpu
