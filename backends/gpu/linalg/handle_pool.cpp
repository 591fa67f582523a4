#include "backends/gpu/linalg/handle_pool.hpp"

#include <algorithm>

namespace qferry::hal::gpu {

HandlePool::Entry HandlePool::take(std::uint64_t stream) {
  const std::lock_guard lock{mutex_};
  auto found = std::ranges::find(idle_, stream, &Entry::stream);
  if (found == idle_.end())
    found = std::ranges::find_if(idle_, [](const Entry& entry) { return entry.end->is_done(); });
  if (found == idle_.end()) return {nullptr, stream, nullptr};
  void* handle = found->handle;
  idle_.erase(found);
  return {handle, stream, nullptr};
}

void HandlePool::lend(Stream& stream, const std::function<void(void*&)>& use) {
  Entry entry = take(stream.identity());
  const auto give_back = [&] {
    if (entry.handle == nullptr) return;
    entry.end = stream.record();
    const std::lock_guard lock{mutex_};
    idle_.push_back(entry);
  };
  try {
    use(entry.handle);
  } catch (...) {
    give_back();
    throw;
  }
  give_back();
}

}  // namespace qferry::hal::gpu
