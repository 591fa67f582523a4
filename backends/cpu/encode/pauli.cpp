// A tile is gathered, taken through the steps of a pass in cache, and put back.
#include <array>

#include "backends/common/encode/gradient.hpp"
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/hal/gradient.hpp"

namespace qferry::hal::cpu {
namespace {

template <class Real>
class PauliTile {
 public:
  PauliTile(const Matrix& vectors, const PauliPass& pass, int bits, std::int64_t row,
            QubitMask origin)
      : vectors_{vectors, false}, row_{row}, count_{1 << bits} {
    cols_[0] = static_cast<std::int64_t>(origin);
    for (int bit = 0; bit < bits; ++bit) {
      for (int i = 0; i < 1 << bit; ++i) {
        cols_[i + (1 << bit)] = cols_[i] ^ static_cast<std::int64_t>(pass.directions[bit]);
      }
    }
    for (int i = 0; i < count_; ++i) {
      Complex<Real> value{static_cast<Real>(cols_[i] == 0), 0};
      if (!pass.starts_from_zero) vectors_.read(row, cols_[i], &value, 1);
      values[i] = widened(value);
    }
  }

  void apply(const TileStep& step, const Gate& gate, int flips) {
    for (int i = 0; i < count_; ++i) {
      const int j = i ^ flips;
      if (j < i) continue;
      const Complex<double> own = values[i];
      const Complex<double> partner = values[j];
      values[i] = step.applied(gate, i, own, partner);
      if (j != i) values[j] = step.applied(gate, j, partner, own);
    }
  }

  void put_back() const {
    for (int i = 0; i < count_; ++i) {
      const Complex<Real> value = narrowed<Real>(values[i]);
      vectors_.write(row_, cols_[i], &value, 1);
    }
  }

  std::array<Complex<double>, 1 << pauli_tile_qubits> values;

 private:
  States<Real> vectors_;
  std::int64_t row_;
  int count_;
  std::array<std::int64_t, 1 << pauli_tile_qubits> cols_;
};

Gate gate_in_row(const PauliStep& step, Angles angles, SampleRow values, StatusWord status) {
  return gate_of(step, angles, values, unit_at,
                 [&](Fault fault) { report(status, values.row, fault); });
}

template <class Real>
void run_pass(const EncodeArgs& args, const PauliPass& pass) {
  const int bits = std::min(args.qubits, pauli_tile_qubits);
  for_each_segment(args.states.rows, args.qubits, bits, [&](std::int64_t row, std::int64_t at) {
    const QubitMask origin = tile_origin(pass.outside, at >> bits);
    PauliTile<Real> state{args.states, pass, bits, row, origin};
    for (int s = 0; s < pass.count; ++s) {
      const PauliStep& step = pass.steps[s];
      state.apply({step, origin}, gate_in_row(step, pass.angles, {args.samples, row}, args.status),
                  step.tile_flips);
    }
    state.put_back();
  });
}

template <class Real>
void undo_pass(const GradientArgs& args, const PauliPass& pass) {
  const int bits = std::min(args.qubits, pauli_tile_qubits);
  const Angles inverse{-pass.angles.scale, pass.angles.origin, pass.angles.is_centred};
  for_each_segment(args.states.rows, args.qubits, bits, [&](std::int64_t row, std::int64_t at) {
    const QubitMask origin = tile_origin(pass.outside, at >> bits);
    const SampleRow values{args.samples, row};
    double* sums = sums_of(args.sums, ((row << args.qubits) + at) >> bits);
    PauliTile<Real> state{args.states, pass, bits, row, origin};
    PauliTile<Real> cotangent{args.cotangents, pass, bits, row, origin};
    for (int s = pass.count - 1; s >= 0; --s) {
      const PauliStep& step = pass.steps[s];
      const TileStep in_tile{step, origin};
      if (!step.is_hadamard) {
        double derivative = 0;
        for (int i = 0; i < 1 << bits; ++i) {
          derivative += in_tile.derivative(pass.angles, i, cotangent.values[i], state.values[i],
                                           state.values[i ^ step.tile_flips]);
        }
        for (int qubit = 0; qubit < args.qubits; ++qubit) {
          sums[qubit] += derivative * angle_derivative(pass.angles, step.sources, qubit, values);
        }
      }
      const Gate gate = gate_in_row(step, inverse, values, args.status);
      for (PauliTile<Real>* tile : {&state, &cotangent})
        tile->apply(in_tile, gate, step.tile_flips);
    }
    state.put_back();
    cotangent.put_back();
  });
}

void pauli(const EncodePauli& args) {
  visit_precision(args.states.dtype,
                  [&]<class Real>(Real /*zero*/) { run_pass<Real>(args, args.pass); });
}

void undo_pauli(const UndoPauli& args) {
  visit_precision(args.states.dtype,
                  [&]<class Real>(Real /*zero*/) { undo_pass<Real>(args, args.pass); });
}

const Registration pauli_kernels{pauli, undo_pauli};

}  // namespace

}  // namespace qferry::hal::cpu
