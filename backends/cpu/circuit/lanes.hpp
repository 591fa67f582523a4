#pragma once

namespace qferry::hal::cpu {

/// As many numbers as one AVX2 register holds, with the arithmetic of one.
template <class Real>
struct Lanes {
  static constexpr int size = 32 / sizeof(Real);
  using Vector [[gnu::vector_size(32)]] = Real;

  Lanes() = default;
  explicit Lanes(Real each) : values{Vector{} + each} {}
  explicit Lanes(const Vector& given) : values{given} {}
  /// Written out so that calls pass it in memory, whether or not they were compiled for AVX2.
  Lanes(const Lanes& other) : values{other.values} {}
  Lanes& operator=(const Lanes& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    values = other.values;
    return *this;
  }
  ~Lanes() = default;

  friend Lanes operator+(const Lanes& a, const Lanes& b) { return Lanes{a.values + b.values}; }
  friend Lanes operator-(const Lanes& a, const Lanes& b) { return Lanes{a.values - b.values}; }
  friend Lanes operator*(const Lanes& a, const Lanes& b) { return Lanes{a.values * b.values}; }
  friend Lanes operator-(const Lanes& a) { return Lanes{-a.values}; }

  alignas(32) Vector values;
};

}  // namespace qferry::hal::cpu
