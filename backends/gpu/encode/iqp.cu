// A state that fits a tile is generated, transformed and stored in one pass.
#include "backends/gpu/encode/phase_passes.cuh"
#include "backends/gpu/kernels.hpp"
#include "core/hal/encode.hpp"

namespace qferry::hal::gpu {
namespace {

/// The weights are the row itself.
struct IqpWeights {
  explicit IqpWeights(const EncodeArgs& args) : width{static_cast<int>(args.samples.cols)} {}

  /// Also prepares the circle, and ends with a barrier. A magnitude is 2^-qubits.
  template <class Real>
  __device__ __forceinline__ void read(const Matrix& samples, StatusWord status,
                                       const PhaseRows<Real>& rows,
                                       UnitCircle<Real>& circle) const {
    if (thread_index() < rows.count) {
      rows.magnitudes[thread_index()] =
          static_cast<Real>(std::int64_t{1} << (62 - rows.bits)) * Real{0x1p-62};
    }
    __syncthreads();
    for_each_sample<tile_threads, 5>(
        samples, rows.first, rows.count, width, [](int col) { return col; },
        [&](int row, int col, double radians) {
          const bool finite = std::isfinite(radians);
          rows.weights[row * width.divisor + col] = to_turns<Real>(finite ? radians : 0);
          if (!finite) rows.reject(status, row, fault_of(radians));
        });
    circle.prepare();
    __syncthreads();
  }

  Divider width;
};

template <class Real>
__global__ void __launch_bounds__(tile_threads, resident_blocks<Real>)
    generate_whole_states(Matrix samples, States<Real> states, StatusWord status, TilePlace place,
                          IqpWeights form) {
  QFERRY_SHARED(shared, ExchangeWord<Real>[exchange_words]);
  QFERRY_SHARED(magnitudes, Real[tile_threads]);
  QFERRY_SHARED(circle, UnitCircle<Real>);
  QFERRY_SHARED(own_weights, Turns<Real>[few_rows_weights]);
  const bool has_few_rows = place.qubits >= few_rows_qubits;
  auto* weights = has_few_rows ? own_weights : reinterpret_cast<Turns<Real>*>(shared);

  const int tile_rows = 1 << (tile_bits - place.row_bits);
  const std::int64_t first_row = block_index() * tile_rows;
  const int rows = states.rows_from(first_row, tile_rows);
  form.read(samples, status,
            PhaseRows<Real>{first_row, rows, place.qubits, 0, 0, {}, weights, {}, magnitudes},
            circle);

  // Threads past the last row repeat the first, and store nothing.
  const int own_row = thread_index() >> (place.row_bits - group_bits);
  const int row = own_row < rows ? own_row : 0;
  const GroupPhase<Real, 0> phase{weights + row * form.width.divisor, place.qubits};
  if (!has_few_rows) __syncthreads();  // the deals overwrite the weights
  HadamardTile<Real> tile;
  phase.fill(tile, circle, 0, 1);
  transform_lower_groups(tile, place, shared, magnitudes[row]);
  if (place.qubits <= 2 * group_bits + 1) {
    tile.butterflies_across_lanes(place.transformed);
    return tile.template store_states<1>(states, place, rows, shared);
  }
  transform_top_group(tile, place, shared);
  tile.template store_states<2>(states, place, rows, shared);
}

template <class Real>
void encode_long_states(Stream& stream, const EncodeArgs& args, int square_bits) {
  const int rest = generate_top<Real>(stream, args, square_bits, IqpWeights{args}, false);
  if (rest == 0) return;
  transform_down_to_tile<Real>(stream, args, square_bits, rest);
  transform_qubits<Real>(stream, args, square_bits, 0, tile_bits);
}

template <class Real>
void encode_short_states(Stream& stream, const EncodeArgs& args, int square_bits) {
  const TilePlace place = place_of_neighbours(args, square_bits);
  launch(generate_whole_states<Real>, stream,
         divide_up(args.states.rows, 1 << (tile_bits - place.row_bits)), tile_threads, args.samples,
         States<Real>{args.states}, args.status, place, IqpWeights{args});
}

void iqp(Stream& stream, const EncodeIqp& args) {
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    in_best_order<Real>(stream, args, [&](const EncodeArgs& part, int square_bits) {
      if (part.qubits <= tile_bits) return encode_short_states<Real>(stream, part, square_bits);
      encode_long_states<Real>(stream, part, square_bits);
    });
  });
}

const Registration iqp_kernels{iqp};

}  // namespace

}  // namespace qferry::hal::gpu
