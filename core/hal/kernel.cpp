#include "core/hal/kernel.hpp"

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::hal {

void Uses::add(std::vector<Region>& regions, const Region& region) {
  if (region.bytes() > 0) regions.push_back(region);
}

void Uses::add(std::vector<Region>& regions, const Matrix& matrix) {
  const auto size = static_cast<std::int64_t>(size_of(matrix.dtype));
  add(regions, Region{static_cast<std::byte*>(matrix.data), size, matrix.rows, matrix.cols,
                      matrix.row_stride * size, matrix.col_stride * size});
}

/// Matrices that adjoin count as one, because the checker compares every region with every other.
void Uses::add(std::vector<Region>& regions, const Batch& batch) {
  Matrix matrix = batch.first;
  std::int64_t count = 1;
  if (batch.stride == matrix.cols * matrix.col_stride) {
    matrix.cols *= batch.count;
  } else if (batch.stride == matrix.rows * matrix.row_stride) {
    matrix.rows *= batch.count;
  } else if (batch.stride != 0) {
    count = batch.count;
  }
  const std::int64_t step = batch.stride * static_cast<std::int64_t>(size_of(matrix.dtype));
  for (std::int64_t i = 0; i < count; ++i) {
    matrix.data = static_cast<std::byte*>(batch.first.data) + i * step;
    add(regions, matrix);
  }
}

void refuse_missing_kernel(const Kernel& kernel) {
  throw DeviceError{detail::concat("this device has no kernel for ", kernel.name, " (",
                                   kernel.type->name(), ')')};
}

}  // namespace qferry::hal
