#include "core/formats/table/block_pool.hpp"

#include <algorithm>
#include <bit>

#include "core/base/host_memory.hpp"
#include "core/runtime/layout.hpp"

namespace qferry::detail {

std::shared_ptr<std::byte> BlockPool::take(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(64, std::bit_floor(bytes) / 8);
  std::size_t size = (bytes / step + 1) * step;
  std::shared_ptr<std::byte> block;
  {
    const std::lock_guard lock{mutex_};
    if (const auto fit = idle_.lower_bound(bytes); fit != idle_.end() && fit->first <= 2 * size) {
      size = fit->first;
      block = std::move(fit->second);
      idle_.erase(fit);
    }
  }
  if (!block) block = allocate_host(size);
  return {block.get(), [pool = weak_from_this(), block, size](std::byte* /*same*/) {
            const auto alive = pool.lock();
            if (!alive) return;
            const std::lock_guard lock{alive->mutex_};
            alive->idle_.emplace(size, block);
          }};
}

ViewState BlockPool::take_rows(Shape shape, DType dtype) {
  const auto block = take(dense_bytes(shape, dtype));
  ViewState view = row_major_view(block.get(), dtype, shape);
  view.owner = block;
  return view;
}

}  // namespace qferry::detail
