// The gradients of phases and normalised rows. Each kernel reads its vectors once.
#include "backends/common/encode/gradient.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/row_lanes.cuh"
#include "core/hal/gradient.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int held_bits = gradient_tile_qubits - lane_block_bits;
constexpr int max_held = 1 << held_bits;
constexpr int min_lane_bits = 2;

RowLanes gradient_lanes(const GradientArgs& args) {
  return {args.samples.rows, args.qubits, gradient_tile_qubits, held_bits, min_lane_bits};
}

/// Zero for a value that the thread does not have.
template <class Real>
__device__ __forceinline__ Complex<Real> load_held(const States<Real>& vectors,
                                                   const RowLanes& lanes, int i) {
  if (i >= lanes.held() || !lanes.exists()) return {};
  return vectors.load(
      vectors.offset(lanes.row(), lanes.tile_in_row() << lanes.bits | lanes.index(i)));
}

template <class Real>
__global__ void __launch_bounds__(lane_threads)
    sum_phase_gradients(Matrix samples, States<Real> states, States<Real> cotangents, Matrix sums,
                        RowLanes lanes, bool is_iqp, Layers layers) {
  QFERRY_SHARED(shared, Real[lane_threads * max_held]);
  Real* derivatives = shared + (lanes.tile_in_block() << lanes.bits);
#pragma unroll
  for (int i = 0; i < max_held; ++i) {
    const Real derivative =
        phase_derivative(load_held(cotangents, lanes, i), load_held(states, lanes, i));
    if (i < lanes.held()) derivatives[lanes.index(i)] = derivative;
  }
  __syncthreads();
#pragma unroll 1
  for (int distance = 1; distance < 1 << lanes.bits; distance *= 2) {
    for (int pair = lanes.lane(); pair < 1 << (lanes.bits - 1); pair += lanes.lanes()) {
      Real* low = derivatives + pair + (pair & -distance);
      const Real first = low[0];
      low[0] = first + low[distance];
      low[distance] = first - low[distance];
    }
    __syncthreads();
  }

  if (!lanes.exists()) return;
  const TileSpectrum<Real> spectrum{derivatives, static_cast<QubitMask>(lanes.tile_in_row())};
#pragma unroll 1
  for (int col = lanes.lane(); col < samples.cols; col += lanes.lanes()) {
    sums_of(sums, lanes.tile())[col] +=
        is_iqp ? iqp_derivative(spectrum, lanes.qubits, col)
               : layer_derivative(spectrum, layers.angles, layers.partners[col], col,
                                  {samples, lanes.row()});
  }
}

template <class Real>
__global__ void __launch_bounds__(lane_threads)
    sum_overlaps(Matrix samples, States<Real> states, States<Real> cotangents, Matrix sums,
                 RowLanes lanes, PadValue pad_with) {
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

void phase_gradients(Stream& stream, const PhaseGradients& args) {
  const RowLanes lanes = gradient_lanes(args);
  visit_precision(args.cotangents.dtype, [&]<class Real>(Real /*zero*/) {
    launch(sum_phase_gradients<Real>, stream, lanes.blocks(), lane_threads, args.samples,
           States<Real>{args.states}, States<Real>{args.cotangents}, args.sums, lanes, !args.layers,
           args.layers.value_or(Layers{}));
  });
}

void overlaps(Stream& stream, const SumOverlaps& args) {
  const RowLanes lanes = gradient_lanes(args);
  visit_precision(args.cotangents.dtype, [&]<class Real>(Real /*zero*/) {
    launch(sum_overlaps<Real>, stream, lanes.blocks(), lane_threads, args.samples,
           States<Real>{args.states}, States<Real>{args.cotangents}, args.sums, lanes,
           args.pad_with);
  });
}

void project(Stream& stream, const Project& args) {
  const RowLanes lanes = gradient_lanes(args);
  visit_precision(args.cotangents.dtype, [&]<class Real>(Real /*zero*/) {
    launch(project_rows<Real>, stream, lanes.blocks(), lane_threads, States<Real>{args.states},
           States<Real>{args.cotangents}, args.sums, args.gradients, lanes);
  });
}

void add_tiles(Stream& stream, const AddTiles& args) {
  const std::int64_t tiles = args.sums.rows / args.totals.rows;
  const int lane_bits = std::min(bits_for(tiles), lane_block_bits);
  launch(add_tile_sums, stream,
         divide_up(args.totals.rows * args.totals.cols, lane_threads >> lane_bits), lane_threads,
         args.sums, args.totals, tiles, lane_bits);
}

const Registration gradient_kernels{phase_gradients, overlaps, project, add_tiles};

}  // namespace

}  // namespace qferry::hal::gpu
