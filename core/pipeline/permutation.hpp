#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "core/base/mixed.hpp"

namespace qferry::detail {

/// A random order of 0 to `count` - 1 that takes no memory: a Feistel network over a power of two,
/// applied again while it lands outside.
class Permutation {
 public:
  Permutation(std::int64_t count, std::uint64_t key)
      : count_{static_cast<std::uint64_t>(count)},
        half_bits_{std::max(min_half_bits, static_cast<int>(std::bit_width(count_) + 1) / 2)},
        key_{key} {}

  [[nodiscard]] std::int64_t operator()(std::int64_t index) const {
    auto value = static_cast<std::uint64_t>(index);
    const std::uint64_t mask = (std::uint64_t{1} << half_bits_) - 1;
    do {
      std::uint64_t high = value >> half_bits_;
      std::uint64_t low = value & mask;
      for (std::uint64_t round = 0; round < rounds; ++round)
        high = std::exchange(low, high ^ (mixed(key_, low * rounds + round) & mask));
      value = high << half_bits_ | low;
    } while (value >= count_);
    return static_cast<std::int64_t>(value);
  }

 private:
  static constexpr std::uint64_t rounds = 8;
  /// A narrower network favours some orders.
  static constexpr int min_half_bits = 4;

  std::uint64_t count_;
  int half_bits_;
  std::uint64_t key_;
};

}  // namespace qferry::detail
