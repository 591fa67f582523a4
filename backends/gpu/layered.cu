// States that fit a tile go through all their layers in registers. For longer ones, each layer's
// rotations join the last pass of the transform before them, and carry its scale.
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/layer_phase.cuh"

namespace qferry::backend::gpu {
namespace {

using Start = Layers::Start;

/// The phase takes registers that a fourth block would need.
template <class Real>
constexpr int resident_layer_blocks = std::min(3, resident_blocks<Real>);

template <class Real>
__device__ __forceinline__ void fill_with_ones(HadamardTile<Real>& tile) {
#pragma unroll
  for (Complex<Real>& value : tile.values) value = {1, 0};
}

/// Threads hold the lowest group before and after.
template <class Real>
__device__ __forceinline__ void transform_and_return(HadamardTile<Real>& tile, unsigned transformed,
                                                     void* shared) {
  tile.template butterflies<0>(transformed);
  if (transformed >> group_bits == 0) return;
  tile.template deal<0, 1>(shared);
  tile.template butterflies<1>(transformed);
  if (transformed >> (2 * group_bits) == 0) return tile.template deal<1, 0>(shared);
  tile.template deal<1, 2>(shared);
  tile.template butterflies<2>(transformed);
  tile.template deal<2, 0>(shared);
}

template <class Real>
__global__ void __launch_bounds__(tile_threads, resident_layer_blocks<Real>)
    run_whole_states(Matrix samples, States<Real> states, StatusWord status, TilePlace place,
                     LayerWeights form) {
  __shared__ ExchangeWord<Real> shared[exchange_words];
  __shared__ Real magnitudes[tile_threads];
  __shared__ UnitCircle<Real> circle;
  auto* weights = reinterpret_cast<Turns<Real>*>(shared);

  const int tile_rows = 1 << (tile_bits - place.row_bits);
  const std::int64_t first_row = block_index() * tile_rows;
  const int rows = states.rows_from(first_row, tile_rows);
  form.read(samples, status, first_row, rows, place.qubits, weights, magnitudes, circle);

  // Threads past the last row repeat the first, and store nothing.
  const int own_row = thread_index() >> (place.row_bits - group_bits);
  const int row = own_row < rows ? own_row : 0;
  const Turns<Real>* own = weights + row * form.width.divisor;
  const GroupPhase<Real, 0> phase{weights[rows * form.width.divisor + row], own, own, place.qubits};
  const Real magnitude = magnitudes[row];
  __syncthreads();  // the exchange overwrites the weights

  const Start start = form.layers.start;
  HadamardTile<Real> tile;
  if (start == Start::from_zero) {
    fill_with_ones(tile);
  } else {
    tile.template load<1>(states, place, rows << place.row_bits);
    tile.template deal<1, 0>(shared);
  }
#pragma unroll 1
  for (int rep = 0; rep < form.layers.reps; ++rep) {
    if (rep > 0 || start == Start::from_states)
      transform_and_return(tile, place.transformed, shared);
    const bool is_unscaled = rep == 0 && start == Start::from_states_at_rotations;
    phase.apply(tile, circle,
                is_unscaled ? magnitude / hadamard_scale<Real>(place.qubits) : magnitude);
  }
  tile.template deal<0, 1>(shared);
  tile.template store<1>(states, place, rows << place.row_bits);
}

/// One layer on a tile of neighbours, whose higher qubits have been transformed. It takes the
/// global phase `global_count` times, since generate_top_qubits leaves that out.
template <class Real>
__global__ void __launch_bounds__(tile_threads, resident_layer_blocks<Real>)
    finish_layer(Matrix samples, States<Real> states, StatusWord status, TilePlace place,
                 LayerWeights form, Start start, unsigned global_count) {
  __shared__ ExchangeWord<Real> shared[exchange_words];
  __shared__ Real magnitudes[tile_threads];
  __shared__ UnitCircle<Real> circle;
  __shared__ TilePhases<Real> phases;
  auto* weights = reinterpret_cast<Turns<Real>*>(shared);

  // First, so that working out the weights hides the wait for memory.
  HadamardTile<Real> tile;
  if (start == Start::from_states) {
    tile.template load<1>(states, place);
  } else if (start == Start::from_states_at_rotations) {
    tile.template load<2>(states, place);
  } else {
    fill_with_ones(tile);
  }

  if (thread_index() == 0) phases.constant[0] = 0;
  form.read(samples, status, place.row_of(place.number(0)), 1, place.qubits, weights, magnitudes,
            circle);
  restrict_to_tile(weights, place, 0, phases);
  const Turns<Real> global = weights[form.width.divisor] * global_count;
  __syncthreads();

  if (start == Start::from_states) transform_loaded(tile, place, shared);
  const GroupPhase<Real, 2> phase{global + phases.constant[0], phases.linear[0], phases.weights,
                                  tile_bits};
  const bool is_unscaled = start == Start::from_states_at_rotations;
  phase.apply(tile, circle,
              is_unscaled ? magnitudes[0] / hadamard_scale<Real>(place.qubits) : magnitudes[0]);
  tile.template store<2>(states, place, 1 << tile_bits);
}

template <class Real>
void run_long_states(Stream& stream, const EncodeArgs& args, int square_bits,
                     const LayerWeights& form) {
  const TilePlace neighbours{args.states, args.qubits, square_bits,
                             tile_bits,   args.qubits, all_tile_bits};
  const auto finish = [&](Start start, unsigned global_count) {
    launch(finish_layer<Real>, stream, tiles_of_long_states(args), tile_threads, args.samples,
           States<Real>{args.states}, args.status, neighbours, form, start, global_count);
  };
  int done = 0;
  if (form.layers.start == Start::from_zero && form.layers.reps > 1) {
    transform_down_to_tile<Real>(stream, args, square_bits,
                                 generate_top<Real>(stream, args, square_bits, form));
    finish(Start::from_states, 2);
    done = 2;
  } else if (form.layers.start != Start::from_states) {
    finish(form.layers.start, 1);
    done = 1;
  }
  for (; done < form.layers.reps; ++done) {
    transform_down_to_tile<Real>(stream, args, square_bits, args.qubits);
    finish(Start::from_states, 1);
  }
}

}  // namespace

void GpuEncodeKernels::layered(Stream& stream, const EncodeArgs& args, const Layers& layers) {
  const LayerWeights form{layers, args.qubits};
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    const auto run = [&](const EncodeArgs& part, int square_bits) {
      if (part.qubits > tile_bits) return run_long_states<Real>(stream, part, square_bits, form);
      const TilePlace place = place_of_short_states(part, square_bits);
      launch(run_whole_states<Real>, stream,
             divide_up(part.states.rows, 1 << (tile_bits - place.row_bits)), tile_threads,
             part.samples, States<Real>{part.states}, part.status, place, form);
    };
    if (layers.start == Start::from_zero) return in_best_order<Real>(stream, args, run);
    run(args, 0);
  });
}

}  // namespace qferry::backend::gpu
