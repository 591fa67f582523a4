#include "core/distributed/shard_norm.hpp"

#include <algorithm>
#include <cmath>

#include "core/hal/distributed.hpp"
#include "core/hal/gradient.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/operand.hpp"
#include "core/runtime/transfer.hpp"
#include "qferry/array.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using hal::SquareSums;

hal::Matrix all_of(const ViewState& view) { return matrix_of(view, 0, view.shape.rows); }

/// Calls `use(part, first_col)`, at least once. Host memory goes to a GPU a sixteenth at a time.
template <class Use>
void for_each_part(const Stream& stream, const ViewState& samples, const Use& use_part) {
  const std::int64_t cols = samples.shape.cols;
  const std::int64_t step =
      is_in_reach(samples, stream) ? cols : std::max<std::int64_t>(1024, cols / 16);
  std::int64_t first = 0;
  do {
    const ViewState part =
        brought_in_reach(stream, slice_columns(samples, first, std::min(step, cols - first)));
    Fence fence{stream};
    use(fence, part);
    use_part(fence, part, first);
    first += step;
  } while (first < cols);
}

void add_sums(Fence& fence, const ViewState& part, std::vector<double>& totals) {
  if (part.shape.cols == 0) return;
  const Stream& stream = fence.stream();
  hal::Device& device = backend_of(stream.device());
  const std::int64_t tiles = ((part.shape.cols - 1) >> hal::square_tile_bits) + 1;
  const ViewState of_tiles =
      allocate_matrix(stream, {part.shape.rows * tiles, SquareSums::count}, DType::float64);
  const Array of_rows{stream, {part.shape.rows, SquareSums::count}, DType::float64};
  use(fence, of_tiles);
  use(fence, Internals::state(of_rows));
  device.shard_kernels().sum_squares(backend_of(stream), all_of(part), all_of(of_tiles));
  device.gradient_kernels().add_tiles(backend_of(stream), all_of(of_tiles),
                                      all_of(Internals::state(of_rows)));
  fence.close();
  const HostArray sums = of_rows.to_host();
  std::ranges::transform(totals, sums.values<double>(), totals.begin(), std::plus{});
}

void add_padding(double size, std::int64_t count, std::vector<double>& totals) {
  const int level = size < 1 / SquareSums::limit ? 0 : size > SquareSums::limit ? 2 : 1;
  const double scaled = size * std::pow(SquareSums::shift, 1 - level);
  for (std::size_t at = level; at < totals.size(); at += SquareSums::count)
    totals[at] += scaled * scaled * static_cast<double>(count);
}

/// For each row, a power of two that brings its values into range, and 1 over their length then.
std::vector<double> factors_of(const std::vector<double>& totals) {
  constexpr double shift = SquareSums::shift;
  std::vector<double> factors;
  for (std::size_t at = 0; at < totals.size(); at += SquareSums::count) {
    const SquareSums sums{totals[at], totals[at + 1], totals[at + 2], totals[at + 3],
                          totals[at + 4]};
    const auto reject = [&](hal::Fault fault) {
      throw BadRow{std::ssize(factors) / 2, describe(fault, 0)};
    };
    if (sums.nans > 0) reject(hal::Fault::nan);
    if (sums.infinities > 0) reject(hal::Fault::infinity);
    const auto [scale, squares] =
        sums.large > 0    ? std::pair{1 / shift, sums.large + sums.middle / shift / shift}
        : sums.middle > 0 ? std::pair{1.0, sums.middle + sums.small / shift / shift}
                          : std::pair{shift, sums.small};
    if (squares == 0) reject(hal::Fault::zero_norm);
    factors.insert(factors.end(), {scale, 1 / std::sqrt(squares)});
  }
  return factors;
}

}  // namespace

void normalise_shard(Communicator& comm, OwnSteps& own, const Stream& stream,
                     const ViewState& samples, std::complex<double> pad_with,
                     const ViewState& shard) {
  const auto [rows, length] = shard.shape;
  std::vector<double> totals(rows * SquareSums::count);
  own([&] {
    for_each_part(stream, samples,
                  [&](Fence& fence, const ViewState& part, std::int64_t /*first*/) {
                    add_sums(fence, part, totals);
                  });
    add_padding(std::abs(pad_with), length - samples.shape.cols, totals);
  });
  // Or a rank that has failed would make the others blame a row for having no length.
  own.settle(comm);
  comm.sum(totals);

  own([&] {
    const std::vector<double> on_host = factors_of(totals);
    const Array factors{stream, host_view(on_host.data(), {rows, 2})};
    for_each_part(stream, samples, [&](Fence& fence, const ViewState& part, std::int64_t first) {
      const bool is_last = first + part.shape.cols == samples.shape.cols;
      use(fence, Internals::state(factors));
      backend_of(stream.device())
          .shard_kernels()
          .write_scaled(
              backend_of(stream), all_of(part), {pad_with.real(), pad_with.imag()},
              all_of(Internals::state(factors)),
              all_of(slice_columns(shard, first, is_last ? length - first : part.shape.cols)));
    });
  });
}

}  // namespace qferry::detail
