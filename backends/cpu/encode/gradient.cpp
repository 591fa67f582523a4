// The gradients of products, phases and normalised rows.
#include "backends/common/encode/gradient.hpp"

#include <array>

#include "backends/common/encode/product_maps.hpp"
#include "backends/cpu/encode/walsh.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/hal/gradient.hpp"

namespace qferry::hal::cpu {
namespace {

template <class Value>
using GradientTile = std::array<Value, 1 << gradient_tile_qubits>;

/// Calls `work(row, first_col, bits, cotangents, sums)` for each tile of 2^bits amplitudes.
template <class Work>
void for_each_tile(const GradientArgs& args, const Work& work) {
  const int bits = std::min(args.qubits, gradient_tile_qubits);
  visit_precision(args.cotangents.dtype, [&]<class Real>(Real /*zero*/) {
    const States<Real> cotangents{args.cotangents, false};
    for_each_segment(args.samples.rows, args.qubits, bits, [&](std::int64_t row, std::int64_t col) {
      GradientTile<Complex<Real>> tile;
      cotangents.read(row, col, tile.data(), 1 << bits);
      work(row, col, bits, tile.data(), sums_of(args.sums, ((row << args.qubits) + col) >> bits));
    });
  });
}

template <class Real>
const Complex<Real>* states_at(const GradientArgs& args, std::int64_t row, std::int64_t col) {
  return static_cast<const Complex<Real>*>(args.states.data) + (row << args.qubits) + col;
}

template <class Real>
Complex<Real> dot(const Complex<Real>* first, const Complex<Real>* second, int count) {
  Real re = 0;
  Real im = 0;
#pragma omp simd reduction(+ : re, im)
  for (int i = 0; i < count; ++i) {
    re += first[i].re * second[i].re - first[i].im * second[i].im;
    im += first[i].re * second[i].im + first[i].im * second[i].re;
  }
  return {re, im};
}

/// Contracts `tile` with the conjugates of its qubits, from the top one down, into tile[0]. Gives
/// in with_derivative[k] what comes instead if qubit k is replaced by its derivative.
template <class Real>
void contract(Complex<Real>* tile, int bits, const MovingQubit<Real>* qubits,
              Complex<Real>* with_derivative) {
  // The product of the lowest k qubits starts at 2^k.
  GradientTile<Complex<Real>> below;
  below[1] = {1, 0};
  for (int k = 0; k + 1 < bits; ++k) {
    for (int bit = 0; bit < 2; ++bit) {
      scale(&below[(2 + bit) << k], &below[1 << k], 1 << k,
            conjugate(qubits[k].state.amplitude[bit]));
    }
  }
  for (int k = bits - 1; k >= 0; --k) {
    with_derivative[k] = overlap(qubits[k].derivative, dot(tile, &below[1 << k], 1 << k),
                                 dot(tile + (1 << k), &below[1 << k], 1 << k));
    for (int bit = 0; bit < 2; ++bit) {
      scale(tile + (bit << k), tile + (bit << k), 1 << k,
            conjugate(qubits[k].state.amplitude[bit]));
    }
    auto* parts = reinterpret_cast<Real*>(tile);
    const int count = 2 << k;
    QFERRY_INDEPENDENT_ITERATIONS
    for (int i = 0; i < count; ++i) parts[i] += parts[i + count];
  }
}

void product_gradients(const ProductGradients& args) {
  for_each_tile(args, [&]<class Real>(std::int64_t row, std::int64_t col, int bits,
                                      Complex<Real>* tile, double* sums) {
    std::array<MovingQubit<Real>, max_qubits> qubits;
    for (int k = 0; k < args.qubits; ++k) {
      qubits[k] = moving_qubit<Real>(args.map, value_at(args.samples, row, k), unit_at,
                                     [&](Fault fault) { report(args.status, row, fault); });
    }
    std::array<Complex<Real>, gradient_tile_qubits> with_derivative;
    contract(tile, bits, qubits.data(), with_derivative.data());
    for (int k = 0; k < args.qubits; ++k) {
      sums[k] = real_overlap(fixed_factor(qubits.data(), bits, args.qubits, col, k),
                             k < bits ? with_derivative[k] : tile[0]);
    }
  });
}

void phase_gradients(const PhaseGradients& args) {
  for_each_tile(args, [&]<class Real>(std::int64_t row, std::int64_t first_col, int bits,
                                      Complex<Real>* cotangents, double* sums) {
    const Complex<Real>* states = states_at<Real>(args, row, first_col);
    GradientTile<Real> derivatives;
    for (int i = 0; i < 1 << bits; ++i) derivatives[i] = phase_derivative(cotangents[i], states[i]);
    transform(derivatives.data(), 0, bits);
    const TileSpectrum<Real> spectrum{derivatives.data(),
                                      static_cast<QubitMask>(first_col >> bits)};
    for (int col = 0; col < args.samples.cols; ++col) {
      sums[col] += !args.layers
                       ? iqp_derivative(spectrum, args.qubits, col)
                       : layer_derivative(spectrum, args.layers->angles, args.layers->partners[col],
                                          col, {args.samples, row});
    }
  });
}

void overlaps(const SumOverlaps& args) {
  for_each_tile(args, [&]<class Real>(std::int64_t row, std::int64_t col, int bits,
                                      Complex<Real>* cotangents, double* sums) {
    const Complex<Real>* states = states_at<Real>(args, row, col);
    Overlaps total;
    for (int i = 0; i < 1 << bits; ++i)
      total.add(args.samples, row, col + i, args.pad_with, states[i], cotangents[i]);
    sums[0] = total.along;
    sums[1] = total.length;
  });
}

void project(const Project& args) {
  const int bits = std::min(args.qubits, gradient_tile_qubits);
  visit_precision(args.cotangents.dtype, [&]<class Real>(Real /*zero*/) {
    const States<Real> cotangents{args.cotangents, false};
    for_each_segment(
        args.gradients.rows, args.qubits, bits, [&](std::int64_t row, std::int64_t first_col) {
          const Overlaps total{sums_of(args.sums, row)[0], sums_of(args.sums, row)[1]};
          for (auto col = first_col; col < std::min(args.gradients.cols, first_col + (1 << bits));
               ++col) {
            Complex<Real> cotangent;
            cotangents.read(row, col, &cotangent, 1);
            total.project(args.gradients, row, col, *states_at<Real>(args, row, col), cotangent);
          }
        });
  });
}

void add_tiles(const AddTiles& args) {
  constexpr std::int64_t rows_at_once = 1024;
  const std::int64_t tiles = args.sums.rows / args.totals.rows;
  detail::parallel_for(args.totals.rows, rows_at_once, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t col = 0; col < args.totals.cols; ++col) {
        double total = 0;
        for (std::int64_t tile = 0; tile < tiles; ++tile)
          total += sums_of(args.sums, row * tiles + tile)[col];
        set_value(args.totals, row, col, 0, total);
      }
    }
  });
}

const Registration gradient_kernels{product_gradients, phase_gradients, overlaps, project,
                                    add_tiles};

}  // namespace

}  // namespace qferry::hal::cpu
