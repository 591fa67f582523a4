// The gradients of products, phases and normalised rows. Each kernel reads its vectors once.
#include "backends/common/product_maps.hpp"
#include "backends/common/slopes.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/row_lanes.cuh"

namespace qferry::backend::gpu {
namespace {

constexpr int held_bits = slope_tile_qubits - lane_block_bits;
constexpr int most_held = 1 << held_bits;
/// With four lanes a row or more, a block has the most qubits at 64 rows of 6.
constexpr int least_lane_bits = 2;
constexpr int most_block_qubits = 64 * 6;

RowLanes slope_lanes(const SlopeArgs& args) {
  return {args.samples.rows, args.qubits, slope_tile_qubits, held_bits, least_lane_bits};
}

/// Zero for a value that the thread does not have.
template <class Real>
__device__ __forceinline__ Complex<Real> load_held(const States<Real>& vectors,
                                                   const RowLanes& lanes, int i) {
  if (i >= lanes.held() || !lanes.exists()) return {};
  return vectors.load(
      vectors.offset(lanes.row(), lanes.tile_in_row() << lanes.bits | lanes.index(i)));
}

/// Contracts `values` with the conjugates of `count` qubits, from the top one down, into values[0].
/// Gives in with_slope[k][0] what comes instead if qubit k is replaced by its derivative.
template <class Real>
__device__ __forceinline__ void contract_held(
    Complex<Real> (&values)[most_held], const MovingQubit<Real>* qubits, int count,
    Complex<Real> (&with_slope)[held_bits][most_held / 2]) {
#pragma unroll
  for (int k = held_bits - 1; k >= 0; --k) {
    const MovingQubit<Real> qubit =
        k < count ? qubits[k] : MovingQubit<Real>{{{{1, 0}, {0, 0}}}, {}};
#pragma unroll
    for (int i = 0; i < most_held / 2; ++i) {
      if (i >= 1 << k) break;
#pragma unroll
      for (int above = 0; above < held_bits; ++above) {
        if (above <= k) continue;
        with_slope[above][i] =
            overlap(qubit.state, with_slope[above][i], with_slope[above][i + (1 << k)]);
      }
      with_slope[k][i] = overlap(qubit.slope, values[i], values[i + (1 << k)]);
      values[i] = overlap(qubit.state, values[i], values[i + (1 << k)]);
    }
  }
}

template <class Real>
__global__ void __launch_bounds__(lane_threads)
    sum_product_slopes(Matrix samples, States<Real> cotangents, Matrix sums, StatusWord status,
                       ProductMap map, RowLanes lanes) {
  __shared__ MovingQubit<Real> shared[most_block_qubits];
  Complex<Real> values[most_held];
#pragma unroll
  for (int i = 0; i < most_held; ++i) values[i] = load_held(cotangents, lanes, i);

  MovingQubit<Real>* qubits = shared + lanes.tile_in_block() * lanes.qubits;
#pragma unroll 1
  for (int k = lanes.lane(); k < lanes.qubits; k += lanes.lanes()) {
    qubits[k] =
        moving_qubit<Real>(map, lanes.exists() ? value_at(samples, lanes.row(), k) : 0, UnitAt{},
                           [&](Fault fault) { report(status, lanes.row(), fault); });
  }
  __syncthreads();

  Complex<Real> with_slope[held_bits][most_held / 2];
  contract_held(values, qubits + lanes.lane_bits, lanes.bits - lanes.lane_bits, with_slope);

  // The slopes of the lanes' qubits and of the held ones, then the tile's overlap with its qubits.
  Real totals[slope_tile_qubits + 2];
  const std::int64_t first_col = lanes.tile_in_row() << lanes.bits;
  const Complex<Real> fixed = fixed_factor(qubits, lanes.bits, lanes.qubits, first_col, -1);
  const auto own = [&](const Qubit<Real>& qubit, int k) {
    return qubit.amplitude[lanes.lane() >> k & 1];
  };
  Complex<Real> below[lane_block_bits + 1] = {{1, 0}};
#pragma unroll
  for (int k = 0; k < lane_block_bits; ++k) {
    below[k + 1] = k < lanes.lane_bits ? below[k] * own(qubits[k].state, k) : below[k];
  }
  Complex<Real> rest = conjugate(fixed) * values[0];
#pragma unroll
  for (int k = lane_block_bits - 1; k >= 0; --k) {
    totals[k] = 0;
    if (k >= lanes.lane_bits) continue;
    totals[k] = real_overlap(below[k] * own(qubits[k].slope, k), rest);
    rest = conjugate(own(qubits[k].state, k)) * rest;
  }
#pragma unroll
  for (int k = 0; k < held_bits; ++k) {
    totals[lane_block_bits + k] = real_overlap(below[lane_block_bits] * fixed, with_slope[k][0]);
  }
  const Complex<Real> whole = conjugate(below[lane_block_bits]) * values[0];
  totals[slope_tile_qubits] = whole.re;
  totals[slope_tile_qubits + 1] = whole.im;
  sum_over_lanes(totals, lanes.lanes());

  if (!lanes.exists()) return;
#pragma unroll 1
  for (int k = lanes.lane(); k < lanes.qubits; k += lanes.lanes()) {
    Real slope = real_overlap(fixed_factor(qubits, lanes.bits, lanes.qubits, first_col, k),
                              {totals[slope_tile_qubits], totals[slope_tile_qubits + 1]});
    const int place = k < lanes.lane_bits ? k : k - lanes.lane_bits + lane_block_bits;
#pragma unroll
    for (int i = 0; i < slope_tile_qubits; ++i) {
      if (i == place) slope = totals[i];
    }
    sums_of(sums, lanes.tile())[k] = slope;
  }
}

template <class Real>
__global__ void __launch_bounds__(lane_threads)
    sum_phase_slopes(Matrix samples, States<Real> states, States<Real> cotangents, Matrix sums,
                     RowLanes lanes, bool is_iqp, Layers layers) {
  __shared__ Real shared[lane_threads * most_held];
  Real* slopes = shared + (lanes.tile_in_block() << lanes.bits);
#pragma unroll
  for (int i = 0; i < most_held; ++i) {
    const Real slope = phase_slope(load_held(cotangents, lanes, i), load_held(states, lanes, i));
    if (i < lanes.held()) slopes[lanes.index(i)] = slope;
  }
  __syncthreads();
#pragma unroll 1
  for (int distance = 1; distance < 1 << lanes.bits; distance *= 2) {
    for (int pair = lanes.lane(); pair < 1 << (lanes.bits - 1); pair += lanes.lanes()) {
      Real* low = slopes + pair + (pair & -distance);
      const Real first = low[0];
      low[0] = first + low[distance];
      low[distance] = first - low[distance];
    }
    __syncthreads();
  }

  if (!lanes.exists()) return;
  const TileSpectrum<Real> spectrum{slopes, static_cast<QubitMask>(lanes.tile_in_row())};
#pragma unroll 1
  for (int col = lanes.lane(); col < samples.cols; col += lanes.lanes()) {
    sums_of(sums, lanes.tile())[col] +=
        is_iqp ? iqp_slope(spectrum, lanes.qubits, col)
               : layer_slope(spectrum, layers.angles, layers.partners[col], col,
                             {samples, lanes.row()});
  }
}

template <class Real>
__global__ void __launch_bounds__(lane_threads)
    sum_overlaps(Matrix samples, States<Real> states, States<Real> cotangents, Matrix sums,
                 RowLanes lanes, double pad_with) {
  Overlaps own;
#pragma unroll 1
  for (int i = 0; i < lanes.held() && lanes.exists(); ++i) {
    own.add(samples, lanes.row(), lanes.tile_in_row() << lanes.bits | lanes.index(i), pad_with,
            load_held(states, lanes, i), load_held(cotangents, lanes, i));
  }
  double totals[2] = {own.along, own.length};
  sum_over_lanes(totals, lanes.lanes());
  if (lanes.lane() != 0 || !lanes.exists()) return;
  sums_of(sums, lanes.tile())[0] = totals[0];
  sums_of(sums, lanes.tile())[1] = totals[1];
}

template <class Real>
__global__ void __launch_bounds__(lane_threads)
    project_rows(States<Real> states, States<Real> cotangents, Matrix sums, Matrix gradients,
                 RowLanes lanes) {
  if (!lanes.exists()) return;
  const Overlaps total{sums_of(sums, lanes.row())[0], sums_of(sums, lanes.row())[1]};
#pragma unroll 1
  for (int i = 0; i < lanes.held(); ++i) {
    const std::int64_t col = lanes.tile_in_row() << lanes.bits | lanes.index(i);
    if (col >= gradients.cols) break;
    total.project(gradients, lanes.row(), col, load_held(states, lanes, i),
                  load_held(cotangents, lanes, i));
  }
}

/// 2^lane_bits threads share each total.
__global__ void __launch_bounds__(lane_threads)
    add_tile_sums(Matrix sums, Matrix totals, std::int64_t tiles, int lane_bits) {
  const std::int64_t number = (block_index() * lane_threads + thread_index()) >> lane_bits;
  const std::int64_t row = number / totals.cols;
  const std::int64_t col = number % totals.cols;
  const int lane = thread_index() & ((1 << lane_bits) - 1);
  double total[1] = {};
  for (std::int64_t tile = lane; tile < tiles && row < totals.rows; tile += 1 << lane_bits) {
    total[0] += sums_of(sums, row * tiles + tile)[col];
  }
  sum_over_lanes(total, 1 << lane_bits);
  if (lane == 0 && row < totals.rows) set_value(totals, row, col, 0, total[0]);
}

}  // namespace

void GpuGradientKernels::product_slopes(Stream& stream, const SlopeArgs& args, ProductMap map) {
  const RowLanes lanes = slope_lanes(args);
  visit_precision(args.cotangents.dtype, [&]<class Real>(Real /*zero*/) {
    launch(sum_product_slopes<Real>, stream, lanes.blocks(), lane_threads, args.samples,
           States<Real>{args.cotangents}, args.sums, args.status, map, lanes);
  });
}

void GpuGradientKernels::phase_slopes(Stream& stream, const SlopeArgs& args,
                                      const std::optional<Layers>& layers) {
  const RowLanes lanes = slope_lanes(args);
  visit_precision(args.cotangents.dtype, [&]<class Real>(Real /*zero*/) {
    launch(sum_phase_slopes<Real>, stream, lanes.blocks(), lane_threads, args.samples,
           States<Real>{args.states}, States<Real>{args.cotangents}, args.sums, lanes, !layers,
           layers.value_or(Layers{}));
  });
}

void GpuGradientKernels::overlaps(Stream& stream, const SlopeArgs& args, double pad_with) {
  const RowLanes lanes = slope_lanes(args);
  visit_precision(args.cotangents.dtype, [&]<class Real>(Real /*zero*/) {
    launch(sum_overlaps<Real>, stream, lanes.blocks(), lane_threads, args.samples,
           States<Real>{args.states}, States<Real>{args.cotangents}, args.sums, lanes, pad_with);
  });
}

void GpuGradientKernels::project(Stream& stream, const SlopeArgs& args, const Matrix& gradients) {
  const RowLanes lanes = slope_lanes(args);
  visit_precision(args.cotangents.dtype, [&]<class Real>(Real /*zero*/) {
    launch(project_rows<Real>, stream, lanes.blocks(), lane_threads, States<Real>{args.states},
           States<Real>{args.cotangents}, args.sums, gradients, lanes);
  });
}

void GpuGradientKernels::add_tiles(Stream& stream, const Matrix& sums, const Matrix& totals) {
  const std::int64_t tiles = sums.rows / totals.rows;
  const int lane_bits = std::min(bits_for(tiles), lane_block_bits);
  launch(add_tile_sums, stream, divide_up(totals.rows * totals.cols, lane_threads >> lane_bits),
         lane_threads, sums, totals, tiles, lane_bits);
}

}  // namespace qferry::backend::gpu
