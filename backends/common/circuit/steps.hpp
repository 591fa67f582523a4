// What a thread does to the amplitudes that it holds. Going back, it holds their adjoints too.
//
// A `Value` is a number on a GPU, and on the CPU a vector of them from different tiles. `Thread`
// has
//   coefficient(term): the term's Quaternion for the thread's row;
//   has_all(mask): 1 if its place has all of the bits, and else 0;
//   sign_of(mask): -1 if its place has an odd number of them, and else 1;
//   add_to_sum(sum, value), and add_to_sums(first, x, y, z) for three neighbours;
//   flip_signs(range, held); and perhaps
//   turn_by_angles(steps, count, held), which applies that many steps of parities at once.
#pragma once

#include "backends/common/numbers.hpp"
#include "core/hal/circuit.hpp"

namespace qferry::hal {

template <class Value, bool IsBackward>
struct Held {
  static constexpr int vectors = IsBackward ? 2 : 1;
  /// The state's, then the adjoint's.
  Complex<Value> at[vectors][held_amplitudes];
};

/// Each part's own old value comes in last, so that the new one can take its register.
template <class Value>
QFERRY_KERNEL_INLINE void turn_pair(const Quaternion<Value>& q, Complex<Value>& zero,
                                    Complex<Value>& one) {
  const Complex<Value> a = zero;
  const Complex<Value> b = one;
  zero.re = q.z * a.im - q.y * b.re + q.x * b.im + q.w * a.re;
  zero.im = -q.z * a.re - q.y * b.im - q.x * b.re + q.w * a.im;
  one.re = q.y * a.re + q.x * a.im - q.z * b.im + q.w * b.re;
  one.im = q.y * a.im - q.x * a.re + q.z * b.re + q.w * b.im;
}

/// The product, in the same order.
template <class Value>
QFERRY_KERNEL_INLINE Complex<Value> turned(const Complex<Value>& a, const Complex<Value>& by) {
  return {-by.im * a.im + by.re * a.re, by.im * a.re + by.re * a.im};
}

/// Adds Im <adjoint|P|state> of one pair, for X, Y and Z.
template <class Value, bool IsBackward>
QFERRY_KERNEL_INLINE void add_pair_sums(const Held<Value, IsBackward>& held, int zero, int one,
                                        Quaternion<Value>& sums) {
  const Complex<Value>& a = held.at[0][zero];
  const Complex<Value>& b = held.at[0][one];
  const Complex<Value>& l = held.at[IsBackward][zero];
  const Complex<Value>& m = held.at[IsBackward][one];
  sums.x = sums.x + l.re * b.im - l.im * b.re + m.re * a.im - m.im * a.re;
  sums.y = sums.y + m.re * a.re + m.im * a.im - l.re * b.re - l.im * b.im;
  sums.z = sums.z + l.re * a.im - l.im * a.re - m.re * b.im + m.im * b.re;
}

template <bool IsControlled, class Thread, class Value, bool IsBackward>
QFERRY_KERNEL_INLINE void run_gates(Thread& thread, const Step& step, const Term* terms,
                                    Held<Value, IsBackward>& held) {
  int term = step.terms.first;
  [[maybe_unused]] int sum = step.sum;
  // Unrolled, since a GPU's registers cannot be indexed at run time.
  QFERRY_UNROLL
  for (int target = 0; target < register_qubits; ++target) {
    if ((step.targets >> target & 1) == 0) continue;
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): most cases change it
    Quaternion<Value> q = thread.coefficient(term);
    if constexpr (IsBackward) q = {q.w, -q.x, -q.y, -q.z};
    Value acts(1);
    if constexpr (IsControlled) {
      acts = thread.has_all(terms[term].mask);
      q = {acts * q.w + (Value(1) - acts), acts * q.x, acts * q.y, acts * q.z};
    }
    [[maybe_unused]] Quaternion<Value> sums{Value(0), Value(0), Value(0), Value(0)};
    QFERRY_UNROLL
    for (int pair = 0; pair < held_amplitudes / 2; ++pair) {
      const int zero = pair + (pair >> target << target);
      const int one = zero + (1 << target);
      if (IsControlled && (step.pattern >> zero & 1) == 0) continue;
      if constexpr (IsBackward) add_pair_sums(held, zero, one, sums);
      QFERRY_UNROLL
      for (auto& vector : held.at) turn_pair(q, vector[zero], vector[one]);
    }
    if constexpr (IsBackward) {
      if (IsControlled ? terms[term].sum >= 0 : (step.pattern >> target & 1) != 0) {
        thread.add_to_sums(sum, acts * sums.x, acts * sums.y, acts * sums.z);
        sum += 3;
      }
    }
    ++term;
  }
}

/// The terms differ only by thread, so their factors are multiplied first and applied once.
template <bool IsParity, class Thread, class Value, bool IsBackward>
QFERRY_KERNEL_INLINE void run_phases(Thread& thread, const Step& step, const Term* terms,
                                     Held<Value, IsBackward>& held) {
  const auto is_marked = [&](int index) { return (step.pattern >> index & 1) != 0; };
  [[maybe_unused]] Value overlap(0);
  if constexpr (IsBackward) {
    QFERRY_UNROLL
    for (int i = 0; i < held_amplitudes; ++i) {
      const Value own = phase_derivative(held.at[0][i], held.at[1][i]);
      if (IsParity) overlap = is_marked(i) ? overlap - own : overlap + own;
      if (!IsParity && is_marked(i)) overlap = overlap + own;
    }
  }
  Complex<Value> all{Value(1), Value(0)};
  QFERRY_UNROLL_BY(IsBackward ? 1 : 2)
  for (int i = step.terms.first; i < step.terms.first + step.terms.count; ++i) {
    const Quaternion<Value>& q = thread.coefficient(i);
    const Value acts = IsParity ? thread.sign_of(terms[i].mask) : thread.has_all(terms[i].mask);
    const Value re = IsParity ? q.w : acts * q.w + (Value(1) - acts);
    all = all * Complex<Value>{re, IsBackward ? acts * q.z : -(acts * q.z)};
    if constexpr (IsBackward) {
      if (terms[i].sum >= 0) thread.add_to_sum(terms[i].sum, acts * overlap);
    }
  }
  QFERRY_UNROLL
  for (int i = 0; i < held_amplitudes; ++i) {
    if (!IsParity && !is_marked(i)) continue;
    const Complex<Value> factor{all.re, IsParity && is_marked(i) ? -all.im : all.im};
    QFERRY_UNROLL
    for (auto& vector : held.at) vector[i] = turned(vector[i], factor);
  }
}

/// A bit for each register whose sign changes at that place.
QFERRY_KERNEL_INLINE std::uint32_t flipped_registers(const SignFlip* flips, Range range,
                                                     std::uint32_t place) {
  std::uint32_t flipped = 0;
  QFERRY_UNROLL_BY(2)
  for (int i = range.first; i < range.first + range.count; ++i) {
    const SignFlip flip = flips[i];
    flipped ^= (place & flip.mask) == flip.mask ? flip.pattern : 0;
  }
  return flipped;
}

template <class Thread, class Value, bool IsBackward>
QFERRY_KERNEL_INLINE void run_steps(Thread& thread, const ProgramTables& program, Range steps,
                                    Held<Value, IsBackward>& held) {
  for (int i = 0; i < steps.count; ++i) {
    const Step step = program.steps[steps.first + (IsBackward ? steps.count - 1 - i : i)];
    if constexpr (requires { thread.turn_by_angles(&step, 1, held); }) {
      // The sines cost as much as a few steps, and err as much.
      constexpr unsigned min_following = 5;
      if (step.kind == StepKind::parities && step.targets >= min_following) {
        thread.turn_by_angles(program.steps + steps.first + i, step.targets + 1, held);
        i += step.targets;
        continue;
      }
    }
    switch (step.kind) {
      case StepKind::gates: run_gates<false>(thread, step, program.terms, held); break;
      case StepKind::controlled_gate: run_gates<true>(thread, step, program.terms, held); break;
      case StepKind::parities: run_phases<true>(thread, step, program.terms, held); break;
      case StepKind::phases: run_phases<false>(thread, step, program.terms, held); break;
      case StepKind::signs: thread.flip_signs(step.terms, held); break;
    }
  }
}

/// The part of an address in the tile that depends on which tile it is.
QFERRY_KERNEL_INLINE unsigned tile_shift(const Stage& stage, std::uint32_t tile) {
  unsigned address = 0;
  for (int bit = 0; tile >> bit != 0; ++bit) address ^= (tile >> bit & 1) * stage.outside[bit];
  return address;
}

QFERRY_KERNEL_INLINE unsigned thread_address(const Stage& stage, int thread) {
  return stage.low_digit[thread % 16] ^ stage.high_digit[thread / 16];
}

}  // namespace qferry::hal
