#include "backends/common/each_item.hpp"
#include "backends/common/grid/cell.hpp"

namespace qferry::hal::gpu {
namespace {

/// A thread for each channel of each point, so that a wave's atomics fall into few lines.
template <class Real>
struct SplatValue {
  SplatRows<Real> args;

  [[nodiscard]] std::int64_t count() const { return args.values.rows * args.values.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t channels = args.values.cols;
    const std::int64_t point = item / channels;
    const std::int64_t col = item - point * channels;
    const Cell<Real> cell = args.cells[point];
    const Real value = row_in<Real>(args.values, point)[col * args.values.col_stride];
    Real* sums = static_cast<Real*>(args.features.data) + col;
#pragma unroll
    for (int corner = 0; corner < 8; ++corner) {
      if (cell.rows[corner] >= 0)
        atomicAdd(sums + cell.rows[corner] * channels, weight_of(cell, corner) * value);
    }
  }
};

const EachItem<SplatValue<float>> splat_floats_kernel;
const EachItem<SplatValue<double>> splat_doubles_kernel;

}  // namespace
}  // namespace qferry::hal::gpu
