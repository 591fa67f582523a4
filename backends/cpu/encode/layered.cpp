// Each tile's phases are built by doubling and transformed in cache. Further passes over the state
// transform the qubits above the tile.
#include <array>
#include <numbers>

#include "backends/common/encode/rotations.hpp"
#include "backends/common/encode/turns.hpp"
#include "backends/cpu/encode/walsh.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/hal/encode.hpp"

namespace qferry::hal::cpu {
namespace {

constexpr int max_weights = max_qubits * (max_qubits + 1) / 2;
constexpr int tile_qubits = 12;
constexpr int qubits_per_pass = 6;

template <class Real>
using Tile = std::array<Complex<Real>, 1 << tile_qubits>;
using Phase = Turns<double>;

/// One row's phase, as a polynomial in the bits of the index.
struct Quadratic {
  bool is_good = true;
  Phase constant = 0;
  /// Laid out as an iqp row.
  std::array<Phase, max_weights> weights;
};

template <class Real>
Complex<Real> unit(Phase phase) {
  const double radians = to_half_turns<double>(phase) * std::numbers::pi;
  return {static_cast<Real>(std::cos(radians)), static_cast<Real>(std::sin(radians))};
}

void read_iqp(const EncodeArgs& args, std::int64_t row, Quadratic& phase) {
  std::array<double, max_weights> radians;
  read_row(args.samples, row, radians.data());
  for (std::int64_t col = 0; col < args.samples.cols; ++col) {
    const bool finite = std::isfinite(radians[col]);
    if (!finite) report(args.status, row, fault_of(radians[col]));
    phase.weights[col] = finite ? to_turns<double>(radians[col]) : 0;
    phase.is_good = phase.is_good && finite;
  }
}

void read_layer(const EncodeArgs& args, const Layers& layers, std::int64_t row, Quadratic& phase) {
  const int qubits = args.qubits;
  const auto check = [&](double number, Fault fault) {
    if (std::isfinite(number)) return number;
    report(args.status, row, fault);
    phase.is_good = false;
    return 0.0;
  };
  std::array<double, max_weights> values;
  read_row(args.samples, row, values.data());
  std::fill_n(phase.weights.begin(), qubits * (qubits + 1) / 2, 0);
  for (int high = 0; high < qubits; ++high) {
    values[high] = check(values[high], fault_of(values[high]));
    for (int low = 0; low <= high; ++low) {
      if ((layers.partners[high] >> low & 1) == 0) continue;
      const double angle = angle_of(layers.angles, values[high], values[low], low != high);
      const Phase half = to_turns<double>(check(angle, Fault::overflow) / 2);
      if (layers.angles.is_centred) phase.constant -= half;
      phase.weights[high] += 2 * half;
      if (low == high) continue;
      // a XOR b = a + b - 2 a b
      phase.weights[low] += 2 * half;
      phase.weights[pair_column(low, high, qubits)] -= 4 * half;
    }
  }
}

template <class Real>
void multiply(Complex<Real>* values, const Complex<Real>* factors, int count) {
  QFERRY_INDEPENDENT_ITERATIONS
  for (int i = 0; i < count; ++i) {
    const Real re = values[i].re * factors[i].re - values[i].im * factors[i].im;
    values[i].im = values[i].re * factors[i].im + values[i].im * factors[i].re;
    values[i].re = re;
  }
}

/// magnitude x exp(i phase) from `first_col` on. It uses up `phase`.
template <class Real>
void generate_tile(Quadratic& phase, int qubits, Real magnitude, std::int64_t first_col,
                   Tile<Real>& tile) {
  auto& weights = phase.weights;
  // The bits above the tile are fixed, which folds their pairs into the linear terms.
  for (int high = qubits - 1; high >= tile_qubits; --high) {
    if ((first_col >> high & 1) == 0) continue;
    phase.constant += weights[high];
    for (int low = 0; low < high; ++low) weights[low] += weights[pair_column(low, high, qubits)];
  }

  tile[0] = unit<Real>(phase.constant) * (phase.is_good ? magnitude : not_a_number<Real>);
  for (int high = 0; high < std::min(qubits, tile_qubits); ++high) {
    // First the phase that setting this bit adds to each index so far, then the amplitudes.
    Complex<Real>* upper = tile.data() + (1 << high);
    upper[0] = unit<Real>(weights[high]);
    for (int low = 0; low < high; ++low) {
      scale(upper + (1 << low), upper, 1 << low,
            unit<Real>(weights[pair_column(low, high, qubits)]));
    }
    multiply(upper, tile.data(), 1 << high);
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
void transform_above_tiles(const EncodeArgs& args) {
  for (int first = tile_qubits; first < args.qubits; first += qubits_per_pass) {
    transform_pass<Real>(args, first, std::min(qubits_per_pass, args.qubits - first));
  }
}

template <class Real>
void encode_iqp(const EncodeArgs& args) {
  const int bits = std::min(args.qubits, tile_qubits);
  const States<Real> states{args.states, bits == args.qubits};
  for_each_segment(args.states.rows, args.qubits, bits, [&](std::int64_t row, std::int64_t col) {
    Quadratic phase;
    read_iqp(args, row, phase);
    Tile<Real> tile;
    generate_tile(phase, args.qubits, std::ldexp(Real{1}, -args.qubits), col, tile);
    transform(tile.data(), 0, bits);
    states.write(row, col, tile.data(), 1 << bits);
  });
  transform_above_tiles<Real>(args);
}

/// In double, since every repeat would add the same errors again.
template <class Real>
void generate_layer(const EncodeArgs& args, const Layers& layers, std::int64_t row,
                    std::int64_t first_col, Tile<Real>& factors) {
  Quadratic phase;
  read_layer(args, layers, row, phase);
  Tile<double> wide;
  generate_tile(phase, args.qubits, hadamard_scale<double>(args.qubits), first_col, wide);
  for (int i = 0; i < 1 << std::min(args.qubits, tile_qubits); ++i) {
    factors[i].re = static_cast<Real>(wide[i].re);
    factors[i].im = static_cast<Real>(wide[i].im);
  }
}

/// `reps` layers on each tile by itself. The rotations carry the scale of the Hadamard gates.
template <class Real>
void run_in_tiles(const EncodeArgs& args, const Layers& layers, Layers::Start start, int reps) {
  const int bits = std::min(args.qubits, tile_qubits);
  const States<Real> states{args.states, bits == args.qubits && start == Layers::Start::from_zero};
  const Real magnitude = hadamard_scale<Real>(args.qubits);
  for_each_segment(args.states.rows, args.qubits, bits, [&](std::int64_t row, std::int64_t col) {
    Tile<Real> factors;
    generate_layer(args, layers, row, col, factors);
    Tile<Real> tile;
    if (start == Layers::Start::from_zero) {
      std::fill_n(tile.begin(), 1 << bits, Complex<Real>{1, 0});
    } else {
      states.read(row, col, tile.data(), 1 << bits);
    }
    if (start == Layers::Start::from_states_at_rotations) {
      scale(tile.data(), tile.data(), 1 << bits, {1 / magnitude, 0});
    }
    for (int rep = 0; rep < reps; ++rep) {
      if (rep > 0 || start == Layers::Start::from_states) transform(tile.data(), 0, bits);
      multiply(tile.data(), factors.data(), 1 << bits);
    }
    states.write(row, col, tile.data(), 1 << bits);
  });
}

template <class Real>
void run_layers(const EncodeArgs& args, const Layers& layers) {
  const int reps_at_once = args.qubits <= tile_qubits ? layers.reps : 1;
  for (int rep = 0; rep < layers.reps; rep += reps_at_once) {
    const Layers::Start start = rep == 0 ? layers.start : Layers::Start::from_states;
    if (start == Layers::Start::from_states) transform_above_tiles<Real>(args);
    run_in_tiles<Real>(args, layers, start, reps_at_once);
  }
}

void iqp(const EncodeIqp& args) {
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) { encode_iqp<Real>(args); });
}

void layered(const EncodeLayers& args) {
  visit_precision(args.states.dtype,
                  [&]<class Real>(Real /*zero*/) { run_layers<Real>(args, args.layers); });
}

const Registration layered_kernels{iqp, layered};

}  // namespace

}  // namespace qferry::hal::cpu
