// States that fit a tile go through all their layers in registers. For longer ones, each layer's
// rotations join the last pass of the transform before them, and carry its scale.
#include "backends/gpu/encode/layer_weights.cuh"
#include "backends/gpu/kernels.hpp"
#include "core/hal/encode.hpp"

namespace qferry::hal::gpu {
namespace {

using Start = Layers::Start;

template <class Real>
__device__ __forceinline__ void fill(HadamardTile<Real>& tile, Real size) {
#pragma unroll
  for (Complex<Real>& value : tile.values) value = {size, 0};
}

template <class Real>
__device__ __forceinline__ void scale(HadamardTile<Real>& tile, Real factor) {
#pragma unroll
  for (Complex<Real>& value : tile.values) value = value * factor;
}

/// The rows of a tile, and later the words of its deals. Rows of one group take the most room.
template <class Real>
union ManyRowsScratch {
  struct {
    Turns<Real> weights[tile_threads * group_bits * (group_bits + 1) / 2];
    Turns<Real> constants[tile_threads];
  } rows;
  ExchangeWord<Real> words[exchange_words];
};

template <class Real>
struct FewRowsScratch {
  struct {
    double values[few_rows * few_rows_qubits];
    Turns<Real> weights[few_rows_weights];
    Turns<Real> constants[few_rows];
  } rows;
  ExchangeWord<Real> words[exchange_words];
};

/// Threads hold `Group` before and after.
template <int Group, class Real>
__device__ __forceinline__ void transform_and_return(HadamardTile<Real>& tile, unsigned transformed,
                                                     void* shared) {
  tile.template butterflies<Group>(transformed);
  if constexpr (Group == 0) {
    if (transformed >> group_bits == 0) return;
    tile.template deal<0, 1>(shared);
    tile.template butterflies<1>(transformed);
    tile.template deal<1, 0>(shared);
  } else {
    if (transformed >> (2 * group_bits) <= 1) {
      tile.butterflies_across_lanes(transformed);
      tile.template deal<1, 0>(shared);
    } else {
      tile.template deal<1, 2>(shared);
      tile.template butterflies<2>(transformed);
      tile.template deal<2, 0>(shared);
    }
    tile.template butterflies<0>(transformed);
    tile.template deal<0, 1>(shared);
  }
}

/// Threads hold `Group` for the rotations. The middle one is loaded and stored without a deal, but
/// lies within one state only from eight qubits on. `IsUsual` means two layers from zero: knowing
/// that frees registers, and saves an eighth of the time.
template <class Real, int Group, bool IsUsual>
__global__ void __launch_bounds__(tile_threads, resident_blocks<Real>)
    run_whole_states(Matrix samples, States<Real> states, StatusWord status, TilePlace place,
                     LayerWeights form) {
  QFERRY_SHARED(shared,
                std::conditional_t<Group == 0, ManyRowsScratch<Real>, FewRowsScratch<Real>>);
  QFERRY_SHARED(magnitudes, Real[tile_threads]);
  QFERRY_SHARED(circle, UnitCircle<Real>);

  const int reps = IsUsual ? 2 : form.layers.reps;
  const int tile_rows = 1 << (tile_bits - place.row_bits);
  const std::int64_t first_row = block_index() * tile_rows;
  PhaseRows<Real> rows{first_row,
                       states.rows_from(first_row, tile_rows),
                       place.qubits,
                       0,
                       static_cast<unsigned>(reps),
                       nullptr,
                       shared.rows.weights,
                       shared.rows.constants,
                       magnitudes};
  if constexpr (Group == 0) {
    form.weigh_short_rows(samples, status, rows);
    circle.prepare();
    __syncthreads();
  } else {
    rows.values = shared.rows.values;
    form.read(samples, status, rows, circle);
  }

  // Threads past the last row repeat the first, and store nothing.
  const int own_row = thread_index() >> (place.row_bits - group_bits);
  const int row = own_row < rows.count ? own_row : 0;
  const GroupPhase<Real, Group> phase{rows.weights + row * form.width.divisor, place.qubits};
  Turns<Real> global = rows.constants[row];
  if constexpr (Group == 0) __syncthreads();  // the deals overwrite the weights

  // The first two layers' scale comes in advance, which from zero costs nothing.
  const Start start = IsUsual ? Start::from_zero : form.layers.start;
  Real advance = magnitudes[row];
  if (reps > 1) advance *= advance;
  HadamardTile<Real> tile;
  if (start == Start::from_zero) {
    phase.fill(tile, circle, global, advance);
    global = 0;
  } else {
    tile.template load<1>(states, place, rows.count << place.row_bits);
    if constexpr (Group == 0) tile.template deal<1, 0>(shared.words);
    scale(tile,
          start == Start::from_states ? advance : advance / hadamard_scale<Real>(place.qubits));
  }
#pragma unroll 1
  for (int rep = start == Start::from_zero ? 1 : 0; rep < reps; ++rep) {
    if (rep > 1) scale(tile, magnitudes[row]);
    if (rep > 0 || start == Start::from_states)
      transform_and_return<Group>(tile, place.transformed, shared.words);
    // All the global phases at once. Were the factors the same in each repeat, the compiler would
    // keep them, and spill.
    phase.apply(tile, circle, global);
    global = 0;
  }
  if constexpr (Group == 0) tile.template deal<0, 1>(shared.words);
  tile.template store_states<1>(states, place, rows.count, shared.words);
}

template <class Real, int Group>
auto whole_state_kernel(const Layers& layers) {
  return layers.reps == 2 && layers.start == Start::from_zero
             ? run_whole_states<Real, Group, true>
             : run_whole_states<Real, Group, false>;
}

/// One layer on a tile of neighbours, whose higher qubits have been transformed. It takes the
/// global phase `global_count` times, since generate_top_qubits has that of two layers.
template <class Real>
__global__ void __launch_bounds__(tile_threads, resident_blocks<Real>)
    finish_layer(Matrix samples, States<Real> states, StatusWord status, TilePlace place,
                 LayerWeights form, Start start, unsigned global_count) {
  QFERRY_SHARED(shared, ExchangeWord<Real>[exchange_words]);
  QFERRY_SHARED(circle, UnitCircle<Real>);
  QFERRY_SHARED(values, double[max_qubits]);
  QFERRY_SHARED(weights, Turns<Real>[tile_bits * (tile_bits + 1) / 2]);
  QFERRY_SHARED(constant, Turns<Real>);
  QFERRY_SHARED(magnitude, Real);

  const std::int64_t first = place.number(0);
  const PhaseRows<Real> row{
      place.row_of(first), 1,      tile_bits, static_cast<QubitMask>(place.col_of(first)),
      global_count,        values, weights,   &constant,
      &magnitude};
  // In this order the values do not queue behind the tile, and weighing them hides the wait for it.
  form.stage(samples, row);
  HadamardTile<Real> tile;
  if (start == Start::from_states) {
    tile.template load<1>(states, place);
  } else if (start == Start::from_states_at_rotations) {
    tile.template load<2>(states, place);
  } else {
    fill(tile, Real{1});
  }
  circle.prepare();
  __syncthreads();
  form.weigh(status, row);

  if (start == Start::from_states) {
    transform_loaded(tile, place, shared);  // whose barriers serve the weights too
  } else {
    __syncthreads();
  }
  const bool is_unscaled = start == Start::from_states_at_rotations;
  scale(tile, is_unscaled ? magnitude / hadamard_scale<Real>(place.qubits) : magnitude);
  GroupPhase<Real, 2>{weights, tile_bits}.apply(tile, circle, constant);
  tile.template store<2>(states, place, 1 << tile_bits);
}

template <class Real>
void run_long_states(Stream& stream, const EncodeArgs& args, int square_bits,
                     const LayerWeights& form) {
  const TilePlace neighbours = place_of_neighbours(args, square_bits);
  const auto finish = [&](Start start, unsigned global_count) {
    launch(finish_layer<Real>, stream, tiles_of_long_states(args), tile_threads, args.samples,
           States<Real>{args.states}, args.status, neighbours, form, start, global_count);
  };
  int done = 0;
  if (form.layers.start == Start::from_zero && form.layers.reps > 1) {
    const int rest = generate_top<Real>(stream, args, square_bits, form, true);
    transform_down_to_tile<Real>(stream, args, square_bits, rest);
    if (rest > 0) finish(Start::from_states, 0);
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

void layered(Stream& stream, const EncodeLayers& args) {
  const LayerWeights form{args.layers, args.qubits};
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    const auto run = [&](const EncodeArgs& part, int square_bits) {
      if (part.qubits > tile_bits) return run_long_states<Real>(stream, part, square_bits, form);
      const TilePlace place = place_of_neighbours(part, square_bits);
      launch(part.qubits < few_rows_qubits ? whole_state_kernel<Real, 0>(args.layers)
                                           : whole_state_kernel<Real, 1>(args.layers),
             stream, divide_up(part.states.rows, 1 << (tile_bits - place.row_bits)), tile_threads,
             part.samples, States<Real>{part.states}, part.status, place, form);
    };
    if (args.layers.start == Start::from_zero) return in_best_order<Real>(stream, args, run);
    run(args, 0);
  });
}

const Registration layered_kernels{layered};

}  // namespace

}  // namespace qferry::hal::gpu
