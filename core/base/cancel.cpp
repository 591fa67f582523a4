#include "core/base/cancel.hpp"

#include <utility>

namespace qferry::detail {
namespace {

thread_local const CancelScope* innermost = nullptr;

}  // namespace

CancelScope::CancelScope(CancelFlag flag, std::function<void()> poll)
    : flag_{std::move(flag)}, poll_{std::move(poll)}, outer_{std::exchange(innermost, this)} {}

CancelScope::~CancelScope() { innermost = outer_; }

CancelFlag current_cancel_flag() { return innermost != nullptr ? innermost->flag() : nullptr; }

const std::function<void()>* current_cancel_poll() {
  return innermost != nullptr && innermost->poll() ? &innermost->poll() : nullptr;
}

}  // namespace qferry::detail
