#include "backends/common/each_item.hpp"
#include "backends/common/linalg/cholesky.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal {
namespace {

struct AddToDiagonal {
  AddRidge args;

  [[nodiscard]] std::int64_t count() const {
    return args.matrices.count * args.matrices.first.rows;
  }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t matrix = item / args.matrices.first.rows;
    const std::int64_t k = item % args.matrices.first.rows;
    if (args.matrices.first.dtype == DType::float32) {
      BatchMember<float>{args.matrices, matrix}(k, k) += static_cast<float>(args.ridge);
    } else {
      BatchMember<double>{args.matrices, matrix}(k, k) += args.ridge;
    }
  }
};

const EachItem<AddToDiagonal> ridge_kernel;

}  // namespace
}  // namespace qferry::hal
