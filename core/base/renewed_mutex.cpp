#include "core/base/renewed_mutex.hpp"

#include <pthread.h>

#include <memory>

namespace qferry::detail {
namespace {

// Written only in a new child, which has one thread.
unsigned depth = 0;
std::mutex renewing;

}  // namespace

unsigned fork_depth() {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] {
    ++depth;
    std::construct_at(&renewing);
  });
  return depth;
}

void RenewedMutex::renew() {
  const std::lock_guard lock{renewing};
  if (depth_ == depth) return;
  std::construct_at(&mutex_);
  depth_ = depth;
}

}  // namespace qferry::detail
