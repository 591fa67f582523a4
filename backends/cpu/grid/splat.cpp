#include "backends/common/grid/cell.hpp"
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"

namespace qferry::hal::cpu {
namespace {

/// Each thread reads all the cells, and adds only to rows of its own. That needs no atomics, and
/// gives the same sums on any number of threads.
template <class Real>
void splat(const SplatRows<Real>& args) {
  const std::int64_t channels = args.features.cols;
  const std::int64_t step = args.values.col_stride;
  const std::int64_t threads = args.cells.size() < 4096 ? 1 : detail::thread_count();
  const auto add_to = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t point = 0; point < args.values.rows; ++point) {
      prefetch_rows(args.cells, point, args.features, begin, end);
      const Cell<Real>& cell = args.cells[point];
      const Real* values = row_in<Real>(args.values, point);
      for (int corner = 0; corner < 8; ++corner) {
        if (cell.rows[corner] < begin || cell.rows[corner] >= end) continue;
        Real* sums = static_cast<Real*>(args.features.data) + cell.rows[corner] * channels;
        const Real weight = weight_of(cell, corner);
        for (std::int64_t col = 0; col < channels; ++col) sums[col] += weight * values[col * step];
      }
    }
  };
  detail::parallel_for(
      args.features.rows, (args.features.rows + threads - 1) / threads,
      [&](std::int64_t begin, std::int64_t end) { run_vectorised([&] { add_to(begin, end); }); });
}

const Registration splat_kernels{splat<float>, splat<double>};

}  // namespace
}  // namespace qferry::hal::cpu
