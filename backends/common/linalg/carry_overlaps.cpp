#include "backends/common/each_item.hpp"
#include "backends/common/samples.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal {
namespace {

struct CarryOverlap {
  CarryOverlaps args;

  [[nodiscard]] std::int64_t count() const { return args.total.rows * args.total.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t row = item / args.total.cols;
    const std::int64_t col = item - row * args.total.cols;
    if (args.is_diagonal && col > row) return;
    float* recent = static_cast<float*>(args.recent.data) + scalar_offset(args.total, row, col);
    float* total = static_cast<float*>(args.total.data) + scalar_offset(args.total, row, col);
    for (int part = 0; part < parts_of(args.total); ++part) {
      const double sum = double{recent[part]} + (args.adds ? total[part] : 0);
      const auto rounded = static_cast<float>(sum);
      total[part] = rounded;
      recent[part] = static_cast<float>(sum - rounded);
    }
  }
};

const EachItem<CarryOverlap> carry_kernel;

}  // namespace
}  // namespace qferry::hal
