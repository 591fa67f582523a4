// A tile stays in registers through the steps of a pass, and partners meet in shared memory.
#include "backends/common/encode/gradient.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/row_lanes.cuh"
#include "core/hal/gradient.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int held_bits = pauli_tile_qubits - lane_block_bits;
constexpr int max_held = 1 << held_bits;

/// A thread's amplitudes of one vector.
struct PauliValues {
  /// Calls `use(i, col)` for each that exists.
  template <class Use>
  __device__ static void for_each(const RowLanes& lanes, const PauliPass& pass, QubitMask origin,
                                  Use use) {
#pragma unroll
    for (int i = 0; i < max_held; ++i) {
      if (i >= lanes.held() || !lanes.exists()) break;
      QubitMask col = origin;
#pragma unroll
      for (int bit = 0; bit < pauli_tile_qubits; ++bit) {
        if ((lanes.index(i) >> bit & 1) != 0) col ^= pass.directions[bit];
      }
      use(i, static_cast<std::int64_t>(col));
    }
  }

  /// The whole block must call it.
  __device__ void meet_partners(const RowLanes& lanes, int flips) {
    QFERRY_SHARED(shared, Complex<double>[lane_threads * max_held]);
    Complex<double>* tile = shared + (lanes.tile_in_block() << lanes.bits);
    if (flips != 0) {
      __syncthreads();
#pragma unroll
      for (int i = 0; i < max_held; ++i) {
        if (i < lanes.held()) tile[lanes.index(i)] = own[i];
      }
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < max_held; ++i) {
      partner[i] = flips != 0 && i < lanes.held() ? tile[lanes.index(i) ^ flips] : own[i];
    }
  }

  __device__ void apply(const RowLanes& lanes, const TileStep& step, const Gate& gate) {
#pragma unroll
    for (int i = 0; i < max_held; ++i)
      own[i] = step.applied(gate, lanes.index(i), own[i], partner[i]);
  }

  Complex<double> own[max_held] = {};
  Complex<double> partner[max_held];
};

/// Calls `use(step, gate)` for each step, in either direction. Each lane works out one gate at a
/// time.
template <class Use>
__device__ __forceinline__ void for_each_gate(const Matrix& samples, StatusWord status,
                                              const RowLanes& lanes, const PauliPass& pass,
                                              bool undoes, Use use) {
  QFERRY_SHARED(gates, Gate[lane_threads]);
  const Angles angles{undoes ? -pass.angles.scale : pass.angles.scale, pass.angles.origin,
                      pass.angles.is_centred};
  const auto step_at = [&](int turn) { return pass.steps[undoes ? pass.count - 1 - turn : turn]; };
#pragma unroll 1
  for (int turn = 0; turn < pass.count; ++turn) {
    const int lane = turn & (lanes.lanes() - 1);
    if (lane == 0) {
      __syncthreads();
      gates[thread_index()] =
          lanes.exists() && turn + lanes.lane() < pass.count
              ? gate_of(step_at(turn + lanes.lane()), angles, {samples, lanes.row()}, UnitAt{},
                        [&](Fault fault) { report(status, lanes.row(), fault); })
              : Gate{};
      __syncthreads();
    }
    use(step_at(turn), gates[thread_index() - lanes.lane() + lane]);
  }
}

template <class Real>
__global__ void __launch_bounds__(lane_threads)
    run_pass(Matrix samples, States<Real> states, StatusWord status, RowLanes lanes,
             PauliPass pass) {
  const QubitMask origin = tile_origin(pass.outside, lanes.tile_in_row());
  PauliValues state;
  PauliValues::for_each(lanes, pass, origin, [&](int i, std::int64_t col) {
    state.own[i] = pass.starts_from_zero ? Complex<double>{static_cast<double>(col == 0), 0}
                                         : widened(states.load(states.offset(lanes.row(), col)));
  });
  for_each_gate(samples, status, lanes, pass, false, [&](PauliStep step, Gate gate) {
    state.meet_partners(lanes, step.tile_flips);
    state.apply(lanes, {step, origin}, gate);
  });
  PauliValues::for_each(lanes, pass, origin, [&](int i, std::int64_t col) {
    states.store(states.offset(lanes.row(), col), narrowed<Real>(state.own[i]));
  });
}

template <class Real>
__global__ void __launch_bounds__(lane_threads)
    undo_pass(Matrix samples, States<Real> states, States<Real> cotangents, Matrix sums,
              StatusWord status, RowLanes lanes, PauliPass pass) {
  const QubitMask origin = tile_origin(pass.outside, lanes.tile_in_row());
  PauliValues state;
  PauliValues cotangent;
  PauliValues::for_each(lanes, pass, origin, [&](int i, std::int64_t col) {
    state.own[i] = widened(states.load(states.offset(lanes.row(), col)));
    cotangent.own[i] = widened(cotangents.load(cotangents.offset(lanes.row(), col)));
  });
  for_each_gate(samples, status, lanes, pass, true, [&](PauliStep step, Gate gate) {
    const TileStep in_tile{step, origin};
    state.meet_partners(lanes, step.tile_flips);
    if (!step.is_hadamard) {
      double derivative[1] = {};
#pragma unroll
      for (int i = 0; i < max_held; ++i) {
        derivative[0] += in_tile.derivative(pass.angles, lanes.index(i), cotangent.own[i],
                                            state.own[i], state.partner[i]);
      }
      __syncthreads();
      sum_over_lanes(derivative, lanes.lanes());
      for (int qubit = lanes.lane(); qubit < lanes.qubits && lanes.exists();
           qubit += lanes.lanes()) {
        sums_of(sums, lanes.tile())[qubit] +=
            derivative[0] *
            angle_derivative(pass.angles, step.sources, qubit, {samples, lanes.row()});
      }
    }
    state.apply(lanes, in_tile, gate);
    cotangent.meet_partners(lanes, step.tile_flips);
    cotangent.apply(lanes, in_tile, gate);
  });
  PauliValues::for_each(lanes, pass, origin, [&](int i, std::int64_t col) {
    states.store(states.offset(lanes.row(), col), narrowed<Real>(state.own[i]));
    cotangents.store(cotangents.offset(lanes.row(), col), narrowed<Real>(cotangent.own[i]));
  });
}

RowLanes pauli_lanes(std::int64_t rows, int qubits) {
  return {rows, qubits, pauli_tile_qubits, held_bits, 0};
}

void pauli(Stream& stream, const EncodePauli& args) {
  const RowLanes lanes = pauli_lanes(args.states.rows, args.qubits);
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    launch(run_pass<Real>, stream, lanes.blocks(), lane_threads, args.samples,
           States<Real>{args.states}, args.status, lanes, args.pass);
  });
}

void undo_pauli(Stream& stream, const UndoPauli& args) {
  const RowLanes lanes = pauli_lanes(args.states.rows, args.qubits);
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    launch(undo_pass<Real>, stream, lanes.blocks(), lane_threads, args.samples,
           States<Real>{args.states}, States<Real>{args.cotangents}, args.sums, args.status, lanes,
           args.pass);
  });
}

const Registration pauli_kernels{pauli, undo_pauli};

}  // namespace

}  // namespace qferry::hal::gpu
