#include "core/distributed/shard_norm.hpp"

#include <algorithm>
#include <cmath>

#include "core/hal/distributed.hpp"
#include "core/hal/gradient.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/transfer.hpp"
#include "qferry/array.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using hal::SquareSums;

/// Calls `use_part(op, part, first_col)`, at least once. Host memory goes to a GPU a sixteenth at a
/// time.
template <class Use>
void for_each_part(const Stream& stream, const ViewState& samples, const Use& use_part) {
  const std::int64_t cols = samples.shape.cols;
  const std::int64_t step =
      is_in_reach(samples, stream) ? cols : std::max<std::int64_t>(1024, cols / 16);
  std::int64_t first = 0;
  do {
    Operation op{stream, "qferry::normalise_shard"};
    const auto part =
        Internals::make<ConstView>(slice_columns(samples, first, std::min(step, cols - first)));
    use_part(op, op.read(part, "samples"), first);
    first += step;
  } while (first < cols);
}

void add_sums(Operation& op, const Operand& part, std::vector<double>& totals) {
  if (part.shape.cols == 0) return;
  const std::int64_t tiles = ((part.shape.cols - 1) >> hal::square_tile_bits) + 1;
  const Operand of_tiles = op.scratch({part.shape.rows * tiles, SquareSums::count}, DType::float64);
  const Operand of_rows = op.result({part.shape.rows, SquareSums::count}, DType::float64);
  op.launch(hal::SumSquares{part, of_tiles});
  op.launch(hal::AddTiles{of_tiles, of_rows});
  const HostArray sums = op.finish(of_rows).to_host();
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
    for_each_part(stream, samples, [&](Operation& op, const Operand& part, std::int64_t /*first*/) {
      add_sums(op, part, totals);
    });
    add_padding(std::abs(pad_with), length - samples.shape.cols, totals);
  });
  // Or a rank that has failed would make the others blame a row for having no length.
  own.settle(comm);
  comm.sum(totals);

  own([&] {
    const std::vector<double> on_host = factors_of(totals);
    const Array factors{stream, host_view(on_host.data(), {rows, 2})};
    for_each_part(stream, samples, [&](Operation& op, const Operand& part, std::int64_t first) {
      const bool is_last = first + part.shape.cols == samples.shape.cols;
      const ViewState own_part =
          slice_columns(shard, first, is_last ? length - first : part.shape.cols);
      op.launch(hal::WriteScaled{part,
                                 {pad_with.real(), pad_with.imag()},
                                 op.read(factors, "factors"),
                                 matrix_of(own_part)});
    });
  });
}

}  // namespace qferry::detail
