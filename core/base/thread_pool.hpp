#pragma once

#include <cstdint>
#include <functional>

namespace qferry::detail {

/// QFERRY_CPU_THREADS, or else the cores that this process may run on.
[[nodiscard]] int thread_count();

/// Calls `work(begin, end)` on pieces of [0, count), each of `grain` items but the last, and
/// returns when all have ended. All streams share the threads. `work` must not throw.
/// Under a raised CancelFlag, it starts no more pieces.
void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& work);
/// The same for work that may throw. It throws one of the errors, once all pieces have ended.
void parallel_for_throwing(std::int64_t count, std::int64_t grain,
                           const std::function<void(std::int64_t, std::int64_t)>& work);

}  // namespace qferry::detail
