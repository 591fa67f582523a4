#include "core/base/host_copy.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/thread_pool.hpp"

namespace qferry::detail {
namespace {

using hal::Region;

constexpr std::int64_t grain_bytes = std::int64_t{256} << 10;

template <std::size_t Size>
void copy_stepwise(std::byte* to, std::int64_t to_step, const std::byte* from,
                   std::int64_t from_step, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * to_step, from + i * from_step, Size);
}

/// `count` elements of one row.
void copy_run(const Region& target, const Region& source, std::int64_t row, std::int64_t col,
              std::int64_t count) {
  std::byte* to = target.at(row, col);
  const std::byte* from = source.at(row, col);
  const std::int64_t size = source.element_bytes;
  if (target.col_step == size && source.col_step == size) {
    std::memcpy(to, from, static_cast<std::size_t>(count * size));
    return;
  }
  switch (size) {
    case 1: return copy_stepwise<1>(to, target.col_step, from, source.col_step, count);
    case 2: return copy_stepwise<2>(to, target.col_step, from, source.col_step, count);
    case 4: return copy_stepwise<4>(to, target.col_step, from, source.col_step, count);
    case 8: return copy_stepwise<8>(to, target.col_step, from, source.col_step, count);
    default: return copy_stepwise<16>(to, target.col_step, from, source.col_step, count);
  }
}

void copy_by_rows(const Region& target, const Region& source) {
  parallel_for(source.rows * source.cols, grain_bytes / source.element_bytes,
               [&](std::int64_t begin, std::int64_t end) {
                 std::int64_t col = begin % source.cols;
                 for (std::int64_t row = begin / source.cols; begin < end; ++row, col = 0) {
                   const std::int64_t count = std::min(source.cols - col, end - begin);
                   copy_run(target, source, row, col, count);
                   begin += count;
                 }
               });
}

Region as_one_row(Region region) {
  if (region.cols == 1)
    return {region.data, region.element_bytes, 1, region.rows, 0, region.row_step};
  return Region::of_bytes(region.data, region.bytes());
}

}  // namespace

void copy_elements(const Region& target, const Region& source) {
  if (source.cols == 1 || (target.is_row_major() && source.is_row_major())) {
    copy_by_rows(as_one_row(target), as_one_row(source));
  } else {
    copy_by_rows(target, source);
  }
}

}  // namespace qferry::detail
