// Expectation values of sums of Pauli words. An item's amplitudes differ in their top bits, so
// neighbouring items read neighbouring memory.
#include "backends/common/each_item.hpp"
#include "backends/common/samples.hpp"
#include "core/hal/measure.hpp"

namespace qferry::hal {
namespace {

QFERRY_KERNEL_INLINE std::int64_t items_a_row(const Matrix& states) {
  return (states.cols - 1) / held_amplitudes + 1;
}

template <class Real>
struct PauliItem {
  QFERRY_KERNEL_INLINE PauliItem(const Matrix& states, std::int64_t item)
      : step{items_a_row(states)},
        row{item / step},
        first{item - row * step},
        count{states.cols < held_amplitudes ? static_cast<int>(states.cols) : held_amplitudes},
        state{static_cast<const Complex<Real>*>(states.data) + row * states.cols} {}

  /// Amplitude `k` of the item after the term's word, but for its sign and its size.
  [[nodiscard]] QFERRY_KERNEL_INLINE Complex<Real> flipped(const PauliTerm& term, int k) const {
    // With no branch before it, a GPU has all of an item's loads in flight at once.
    Complex<Real> found = state[(first + (k & (count - 1)) * step) ^ term.flips];
    if (k >= count) found = {};
    return term.is_imaginary ? Complex<Real>{-found.im, found.re} : found;
  }
  [[nodiscard]] QFERRY_KERNEL_INLINE double factor(const PauliTerm& term) const {
    return is_odd(first & term.signs) ? -term.factor : term.factor;
  }

  std::int64_t step;
  std::int64_t row;
  std::int64_t first;
  int count;
  const Complex<Real>* state;
};

QFERRY_KERNEL_INLINE bool flip_alike(const PauliTerm& a, const PauliTerm& b) {
  return a.flips == b.flips && a.is_imaginary == b.is_imaginary;
}

struct MeasureItem {
  MeasureTerms args;

  [[nodiscard]] std::int64_t count() const { return args.states.rows * args.sums.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    if (args.states.dtype == DType::complex64) return measure<float>({args.states, item});
    measure<double>({args.states, item});
  }

  template <class Real>
  QFERRY_KERNEL_INLINE void measure(const PauliItem<Real>& item) const {
    Real products[held_amplitudes] = {};
    const int first = args.observables[0].first;
    for (int which = 0; which < args.count; ++which) {
      const Range own = args.observables[which];
      double total = 0;
      for (int i = own.first; i < own.first + own.count; ++i) {
        const PauliTerm term = args.terms[i];
        if (i == first || !flip_alike(term, args.terms[i - 1])) {
          QFERRY_UNROLL
          for (int k = 0; k < held_amplitudes; ++k)
            products[k] = real_overlap(item.flipped({}, k), item.flipped(term, k));
        }
        Real sum = 0;
        QFERRY_UNROLL
        for (int k = 0; k < held_amplitudes; ++k)
          sum += (term.pattern >> k & 1) != 0 ? -products[k] : products[k];
        total += item.factor(term) * sum;
      }
      set_value(args.sums, which * args.states.rows + item.row, item.first, 0, total);
    }
  }
};

struct ApplyItem {
  ApplyTerms args;

  [[nodiscard]] std::int64_t count() const {
    return args.states.rows * ((args.states.cols - 1) / held_amplitudes + 1);
  }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    if (args.states.dtype == DType::complex64) return apply<float>({args.states, item});
    apply<double>({args.states, item});
  }

  template <class Real>
  QFERRY_KERNEL_INLINE void apply(const PauliItem<Real>& item) const {
    Complex<Real> adjoint[held_amplitudes] = {};
    Real factors[held_amplitudes] = {};
    for (int i = 0; i < args.count; ++i) {
      const PauliTerm term = args.terms[i];
      const auto factor = static_cast<Real>(2 * item.factor(term) *
                                            value_at(args.cotangents, item.row, term.observable));
      QFERRY_UNROLL
      for (int k = 0; k < held_amplitudes; ++k)
        factors[k] += (term.pattern >> k & 1) != 0 ? -factor : factor;
      if (i + 1 < args.count && flip_alike(term, args.terms[i + 1])) continue;
      QFERRY_UNROLL
      for (int k = 0; k < held_amplitudes; ++k) {
        adjoint[k] = adjoint[k] + item.flipped(term, k) * factors[k];
        factors[k] = 0;
      }
    }
    auto* own = static_cast<Complex<Real>*>(args.adjoints.data) + item.row * args.states.cols;
    QFERRY_UNROLL
    for (int k = 0; k < held_amplitudes; ++k) {
      if (k < item.count) own[item.first + k * item.step] = adjoint[k];
    }
  }
};

const EachItem<MeasureItem> measure_terms_kernel;
const EachItem<ApplyItem> apply_terms_kernel;

}  // namespace
}  // namespace qferry::hal
