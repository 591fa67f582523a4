#include "qferry/pinned.hpp"

#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/pinned_pool.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/use_log.hpp"

namespace qferry {

std::pmr::memory_resource* pinned_resource(Device device) {
  return detail::state_of(device).pinned;
}

detail::ViewState detail::allocate_pinned(Device device, Shape bytes) {
  const Trace trace{"qferry::allocate_pinned"};
  const std::size_t size = dense_bytes(bytes, DType::uint8);
  if (size == 0) return row_major_view(nullptr, DType::uint8, bytes);
  std::pmr::memory_resource* pool = pinned_resource(device);
  const std::shared_ptr<void> block{
      pool->allocate(size, block_alignment),
      [pool, size](void* memory) { pool->deallocate(memory, size, block_alignment); }};
  ViewState view = row_major_view(block.get(), DType::uint8, bytes);
  view.owner = block;
  view.uses = std::make_shared<UseLog>();
  return view;
}

void detail::await_uses(const ViewState& pinned) {
  if (pinned.uses) pinned.uses->sync();
}

}  // namespace qferry
