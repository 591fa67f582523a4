// The gradient of a product state, in one pass over its cotangent. From the lowest up, a tile's
// qubits are those of its lanes, those of the values that a lane holds at once, and those that it
// loops over. With so few lanes a tile, adding across them is a small part of the work.
#include "backends/common/encode/gradient.hpp"
#include "backends/common/encode/product_maps.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/row_lanes.cuh"
#include "core/hal/gradient.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int max_lane_bits = 5;
constexpr int held_bits = 3;
constexpr int max_held = 1 << held_bits;
constexpr int looped_bits = gradient_tile_qubits - max_lane_bits - held_bits;
/// A block has the most with the longest states. Short ones have no more than 64 rows of 6.
constexpr int max_block_qubits = (lane_threads >> max_lane_bits) * max_qubits;

/// Qubit `k` of `count`, and past those |0>, which leaves a product as it is.
template <class Real>
__device__ __forceinline__ MovingQubit<Real> qubit_or_zero(const MovingQubit<Real>* qubits, int k,
                                                           int count) {
  return k < count ? qubits[k] : MovingQubit<Real>{{{{1, 0}, {0, 0}}}, {}};
}

/// Contracts `values` with the conjugates of `count` qubits, from the top one down, into values[0].
/// Gives in with_derivative[k][0] what comes instead if qubit k is replaced by its derivative.
template <class Real>
__device__ __forceinline__ void contract_held(
    Complex<Real> (&values)[max_held], const MovingQubit<Real>* qubits, int count,
    Complex<Real> (&with_derivative)[held_bits][max_held / 2]) {
#pragma unroll
  for (int k = held_bits - 1; k >= 0; --k) {
    const MovingQubit<Real> qubit = qubit_or_zero(qubits, k, count);
#pragma unroll
    for (int i = 0; i < max_held / 2; ++i) {
      if (i >= 1 << k) break;
#pragma unroll
      for (int above = 0; above < held_bits; ++above) {
        if (above <= k) continue;
        with_derivative[above][i] =
            overlap(qubit.state, with_derivative[above][i], with_derivative[above][i + (1 << k)]);
      }
      with_derivative[k][i] = overlap(qubit.derivative, values[i], values[i + (1 << k)]);
      values[i] = overlap(qubit.state, values[i], values[i + (1 << k)]);
    }
  }
}

/// Gives the amplitude at `index` of `count` qubits, and in with_derivative[k] what comes instead
/// if qubit k is replaced by its derivative.
template <class Real, int Most>
__device__ __forceinline__ Complex<Real> amplitude_with_derivatives(
    const MovingQubit<Real>* qubits, int count, int index, Complex<Real> (&with_derivative)[Most]) {
  Complex<Real> product{1, 0};
#pragma unroll
  for (int k = 0; k < Most; ++k) {
    with_derivative[k] = {};
    if (k >= count) continue;
    const Complex<Real> own = qubits[k].state.amplitude[index >> k & 1];
#pragma unroll
    for (int below = 0; below < Most; ++below) {
      if (below < k) with_derivative[below] = with_derivative[below] * own;
    }
    with_derivative[k] = product * qubits[k].derivative.amplitude[index >> k & 1];
    product = product * own;
  }
  return product;
}

/// Zeros from `count` on.
template <class Real>
__device__ __forceinline__ void load_run(const States<Real>& vectors, std::int64_t first,
                                         std::int64_t step, int count,
                                         Complex<Real> (&values)[max_held]) {
  if (vectors.aligned && count == max_held) {
    const auto* next = reinterpret_cast<const Complex<Real>*>(vectors.data) + first;
#pragma unroll
    for (int i = 0; i < max_held; ++i) values[i] = next[i * step];
    return;
  }
#pragma unroll
  for (int i = 0; i < max_held; ++i)
    values[i] = i < count ? vectors.load(first + i * step) : Complex<Real>{};
}

/// A lane's values, contracted with the qubits above the lanes', and with each one's derivative.
template <class Real>
struct LaneOverlaps {
  __device__ LaneOverlaps(const States<Real>& cotangents, const RowLanes& lanes,
                          const MovingQubit<Real>* qubits) {
    const int count = lanes.bits - lanes.lane_bits;
    const int held = count < held_bits ? count : held_bits;
    const std::int64_t step = cotangents.offset(0, lanes.lanes());
    const std::int64_t first =
        cotangents.offset(lanes.row(), lanes.tile_in_row() << lanes.bits | lanes.lane());
#pragma unroll 1
    for (int round = 0; round < 1 << (count - held); ++round) {
      Complex<Real> values[max_held];
      load_run(cotangents, first + round * step * max_held, step, lanes.exists() ? 1 << held : 0,
               values);
      vendor::sync_wave();  // or the compiler keeps the qubits in registers, and spills
      Complex<Real> held_derivatives[held_bits][max_held / 2];
      contract_held(values, qubits, held, held_derivatives);
      Complex<Real> looped_derivatives[looped_bits];
      const Complex<Real> factor = conjugate(
          amplitude_with_derivatives(qubits + held, count - held, round, looped_derivatives));
      whole = whole + factor * values[0];
#pragma unroll
      for (int k = 0; k < held_bits; ++k)
        derivatives[k] = derivatives[k] + factor * held_derivatives[k][0];
#pragma unroll
      for (int k = 0; k < looped_bits; ++k)
        derivatives[held_bits + k] =
            derivatives[held_bits + k] + conjugate(looped_derivatives[k]) * values[0];
    }
  }

  Complex<Real> whole{};
  Complex<Real> derivatives[held_bits + looped_bits] = {};
};

template <class Real>
__global__ void __launch_bounds__(lane_threads, sizeof(Real) == 4 ? 3 : 2)
    sum_product_gradients(Matrix samples, States<Real> cotangents, Matrix sums, StatusWord status,
                          ProductMap map, RowLanes lanes) {
  QFERRY_SHARED(shared, MovingQubit<Real>[max_block_qubits]);
  MovingQubit<Real>* qubits = shared + lanes.tile_in_block() * lanes.qubits;
#pragma unroll 1
  for (int k = lanes.lane(); k < lanes.qubits; k += lanes.lanes()) {
    qubits[k] =
        moving_qubit<Real>(map, lanes.exists() ? value_at(samples, lanes.row(), k) : 0, UnitAt{},
                           [&](Fault fault) { report(status, lanes.row(), fault); });
  }
  vendor::sync_wave();

  const LaneOverlaps<Real> own{cotangents, lanes, qubits + lanes.lane_bits};
  Complex<Real> lane_derivatives[max_lane_bits];
  const Complex<Real> lane_factor =
      amplitude_with_derivatives(qubits, lanes.lane_bits, lanes.lane(), lane_derivatives);
  const std::int64_t first_col = lanes.tile_in_row() << lanes.bits;
  const Complex<Real> fixed = fixed_factor(qubits, lanes.bits, lanes.qubits, first_col, -1);
  const auto total = [&](Real value) { return reduce_lanes<false>(value, lanes.lanes(), Sum{}); };
  const auto keep = [&](int qubit, Real derivative) {
    if (lanes.exists() && lanes.lane() == 0) sums_of(sums, lanes.tile())[qubit] = derivative;
  };
#pragma unroll
  for (int k = 0; k < max_lane_bits; ++k) {
    if (k < lanes.lane_bits) keep(k, total(real_overlap(lane_derivatives[k] * fixed, own.whole)));
  }
#pragma unroll
  for (int k = 0; k < held_bits + looped_bits; ++k) {
    if (lanes.lane_bits + k < lanes.bits)
      keep(lanes.lane_bits + k, total(real_overlap(lane_factor * fixed, own.derivatives[k])));
  }
  if (lanes.bits == lanes.qubits) return;

  const Complex<Real> share = conjugate(lane_factor) * own.whole;
  const Complex<Real> whole{total(share.re), total(share.im)};
#pragma unroll 1
  for (int k = lanes.bits + lanes.lane(); k < lanes.qubits && lanes.exists(); k += lanes.lanes()) {
    sums_of(sums, lanes.tile())[k] =
        real_overlap(fixed_factor(qubits, lanes.bits, lanes.qubits, first_col, k), whole);
  }
}

void product_gradients(Stream& stream, const ProductGradients& args) {
  const RowLanes lanes{args.samples.rows, args.qubits, gradient_tile_qubits,
                       held_bits + looped_bits, std::clamp(args.qubits - 4, 2, max_lane_bits)};
  visit_precision(args.cotangents.dtype, [&]<class Real>(Real /*zero*/) {
    launch(sum_product_gradients<Real>, stream, lanes.blocks(), lane_threads, args.samples,
           States<Real>{args.cotangents}, args.sums, args.status, args.map, lanes);
  });
}

const Registration product_gradient_kernels{product_gradients};

}  // namespace

}  // namespace qferry::hal::gpu
