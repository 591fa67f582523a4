#include "backends/common/each_item.hpp"
#include "backends/common/samples.hpp"
#include "core/hal/circuit.hpp"

namespace qferry::hal {
namespace {

struct FoldColumn {
  FoldColumns args;

  [[nodiscard]] std::int64_t count() const { return args.parts.rows * args.kept; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t row = item / args.kept;
    const std::int64_t col = item - row * args.kept;
    set_value(args.parts, row, col, 0, row_sum(args.parts, row, col, args.kept));
  }
};

struct AddRowOfParts {
  AddParts args;

  [[nodiscard]] std::int64_t count() const { return args.parts.rows; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    std::int64_t row = item / args.totals.cols;
    const std::int64_t col = item - row * args.totals.cols;
    bool accumulates = args.accumulates;
    if (args.rows != nullptr) {
      accumulates = args.rows[row].accumulates;
      row = args.rows[row].row;
    }
    const double before = accumulates ? value_at(args.totals, row, col) : 0;
    set_value(args.totals, row, col, 0, before + row_sum(args.parts, item));
  }
};

const EachItem<FoldColumn> fold_kernel;
const EachItem<AddRowOfParts> add_parts_kernel;

}  // namespace
}  // namespace qferry::hal
