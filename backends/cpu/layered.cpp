// Each tile's phases are built by doubling and transformed in cache. Further passes over the state
// transform the qubits above the tile.
#include <array>
#include <numbers>

#include "backends/common/turns.hpp"
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"

namespace qferry::backend::cpu {
namespace {

constexpr int most_qubits = 64;
constexpr int most_weights = most_qubits * (most_qubits + 1) / 2;
constexpr int tile_qubits = 12;
constexpr int qubits_per_pass = 6;

template <class Real>
using Tile = std::array<Complex<Real>, 1 << tile_qubits>;
using Phase = Turns<double>;

template <class Real>
Complex<Real> unit(Phase phase) {
  const double radians = to_half_turns<double>(phase) * std::numbers::pi;
  return {static_cast<Real>(std::cos(radians)), static_cast<Real>(std::sin(radians))};
}

template <class Real, class Distance>
void butterflies(Complex<Real>* values, int count, Distance known_distance) {
  const int distance = known_distance;
  for (int block = 0; block < count; block += 2 * distance) {
    Complex<Real>* low = values + block;
    Complex<Real>* high = low + distance;
    QFERRY_INDEPENDENT_ITERATIONS
    for (int i = 0; i < distance; ++i) {
      const Real re = low[i].re;
      const Real im = low[i].im;
      low[i].re = re + high[i].re;
      low[i].im = im + high[i].im;
      high[i].re = re - high[i].re;
      high[i].im = im - high[i].im;
    }
  }
}

/// The unscaled Hadamard transform of bits [first_bit, bits) of a tile of 2^bits values.
template <class Real>
void transform(Complex<Real>* values, int first_bit, int bits) {
  for (int bit = first_bit; bit < bits; ++bit) {
    // A short inner loop vectorises only if its length is known.
    switch (bit) {
      case 0: butterflies(values, 1 << bits, std::integral_constant<int, 1>{}); break;
      case 1: butterflies(values, 1 << bits, std::integral_constant<int, 2>{}); break;
      case 2: butterflies(values, 1 << bits, std::integral_constant<int, 4>{}); break;
      default: butterflies(values, 1 << bits, 1 << bit);
    }
  }
}

/// False for a bad row.
bool read_weights(const EncodeArgs& args, std::int64_t row, Phase* weights) {
  std::array<double, most_weights> radians;
  read_row(args.samples, row, radians.data());
  bool good = true;
  for (std::int64_t col = 0; col < args.samples.cols; ++col) {
    const bool finite = std::isfinite(radians[col]);
    if (!finite) report(args.status, row, fault_of(radians[col]));
    weights[col] = finite ? to_turns<double>(radians[col]) : 0;
    good = good && finite;
  }
  return good;
}

template <class Real>
void generate_tile(const EncodeArgs& args, std::int64_t row, std::int64_t first_col,
                   Tile<Real>& tile) {
  const int qubits = args.qubits;
  std::array<Phase, most_weights> weights;
  const bool good = read_weights(args, row, weights.data());

  // The bits above the tile are fixed, which folds their pairs into the linear terms.
  Phase fixed = 0;
  for (int high = qubits - 1; high >= tile_qubits; --high) {
    if ((first_col >> high & 1) == 0) continue;
    fixed += weights[high];
    for (int low = 0; low < high; ++low) weights[low] += weights[pair_column(low, high, qubits)];
  }

  tile[0] = unit<Real>(fixed) * (good ? std::ldexp(Real{1}, -qubits) : not_a_number<Real>);
  for (int high = 0; high < std::min(qubits, tile_qubits); ++high) {
    // First the phase that setting this bit adds to each index so far, then the amplitudes.
    Complex<Real>* upper = tile.data() + (1 << high);
    upper[0] = unit<Real>(weights[high]);
    for (int low = 0; low < high; ++low) {
      scale(upper + (1 << low), upper, 1 << low,
            unit<Real>(weights[pair_column(low, high, qubits)]));
    }
    const int count = 1 << high;
    QFERRY_INDEPENDENT_ITERATIONS
    for (int i = 0; i < count; ++i) {
      const Real re = upper[i].re * tile[i].re - upper[i].im * tile[i].im;
      upper[i].im = upper[i].re * tile[i].im + upper[i].im * tile[i].re;
      upper[i].re = re;
    }
  }
}

/// Transforms qubits [first, first + count) in place, on tiles gathered from 2^count runs.
template <class Real>
void transform_pass(const EncodeArgs& args, int first, int count) {
  const States<Real> states{args.states, false};
  const int run_bits = tile_qubits - count;
  for_each_segment(
      args.states.rows, args.qubits, tile_qubits, [&](std::int64_t row, std::int64_t at) {
        const std::int64_t span = std::int64_t{1} << (first + count);
        const std::int64_t col = at / span * span + (at % span >> count);
        Tile<Real> tile;
        for (std::int64_t run = 0; run < 1 << count; ++run) {
          states.read(row, col + (run << first), tile.data() + (run << run_bits), 1 << run_bits);
        }
        transform(tile.data(), run_bits, tile_qubits);
        for (std::int64_t run = 0; run < 1 << count; ++run) {
          states.write(row, col + (run << first), tile.data() + (run << run_bits), 1 << run_bits);
        }
      });
}

template <class Real>
void encode_layered(const EncodeArgs& args) {
  const int bits = std::min(args.qubits, tile_qubits);
  const States<Real> states{args.states, bits == args.qubits};
  for_each_segment(args.states.rows, args.qubits, bits, [&](std::int64_t row, std::int64_t col) {
    Tile<Real> tile;
    generate_tile(args, row, col, tile);
    transform(tile.data(), 0, bits);
    states.write(row, col, tile.data(), 1 << bits);
  });
  for (int first = tile_qubits; first < args.qubits; first += qubits_per_pass) {
    transform_pass<Real>(args, first, std::min(qubits_per_pass, args.qubits - first));
  }
}

}  // namespace

void layered(const EncodeArgs& args) {
  visit_precision(args.states.dtype,
                  [&]<class Real>(Real /*zero*/) { encode_layered<Real>(args); });
}

}  // namespace qferry::backend::cpu
