#include "core/runtime/completion.hpp"

#include "qferry/completion.hpp"

namespace qferry {

void detail::CompletionState::await_end() const {
  std::visit([](const auto& point) { point.sync(); }, end);
}

void detail::CompletionState::wait() const {
  await_end();
  if (status) status->check();
}

void Completion::wait() const { state_->wait(); }

}  // namespace qferry
