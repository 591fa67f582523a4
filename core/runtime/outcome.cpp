#include "core/runtime/outcome.hpp"

#include "qferry/completion.hpp"

namespace qferry {

void detail::Outcome::await_end() const {
  std::visit([](const auto& point) { point.sync(); }, end);
}

void detail::Outcome::wait() const {
  await_end();
  if (status) status->check();
}

std::shared_ptr<const detail::Outcome> detail::conclude(Fence& fence,
                                                        std::shared_ptr<const Verdict> status) {
  const std::optional<Event> end = fence.close();
  return std::make_shared<const Outcome>(end ? Outcome{*end, std::move(status)}
                                             : Outcome{fence.stream(), std::move(status)});
}

void Completion::wait() const { state_->wait(); }

}  // namespace qferry
