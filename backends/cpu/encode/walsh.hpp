#pragma once

#include <type_traits>

#include "backends/cpu/kernel_support.hpp"

namespace qferry::hal::cpu {

template <class Real, class Distance>
void butterflies(Real* values, int count, Distance known_distance) {
  const int distance = known_distance;
  for (int block = 0; block < count; block += 2 * distance) {
    Real* low = values + block;
    Real* high = low + distance;
    QFERRY_INDEPENDENT_ITERATIONS
    for (int i = 0; i < distance; ++i) {
      const Real first = low[i];
      low[i] = first + high[i];
      high[i] = first - high[i];
    }
  }
}

/// The unscaled Hadamard transform of bits [first_bit, bits) of 2^bits values.
template <class Real>
void transform(Real* values, int first_bit, int bits) {
  for (int bit = first_bit; bit < bits; ++bit) {
    // A short inner loop vectorises only if its length is known.
    switch (bit) {
      case 1: butterflies(values, 1 << bits, std::integral_constant<int, 2>{}); break;
      case 2: butterflies(values, 1 << bits, std::integral_constant<int, 4>{}); break;
      case 3: butterflies(values, 1 << bits, std::integral_constant<int, 8>{}); break;
      default: butterflies(values, 1 << bits, 1 << bit);
    }
  }
}

template <class Real>
void transform(Complex<Real>* values, int first_bit, int bits) {
  transform(reinterpret_cast<Real*>(values), first_bit + 1, bits + 1);
}

}  // namespace qferry::hal::cpu
