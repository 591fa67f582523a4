#pragma once

#include <cstdint>

namespace qferry::detail {

/// A number that depends on every bit of both: SplitMix64's last steps. Kernels call it too.
[[nodiscard]] constexpr std::uint64_t mixed(std::uint64_t key, std::uint64_t value) {
  std::uint64_t bits = key + (value + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

}  // namespace qferry::detail
