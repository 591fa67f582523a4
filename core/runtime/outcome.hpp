#pragma once

#include <memory>
#include <variant>

#include "core/runtime/fence.hpp"
#include "core/runtime/status.hpp"

namespace qferry::detail {

/// What a Completion or an Array waits for.
struct Outcome {
  /// Captured work has no event, only the stream that will replay it.
  std::variant<Event, Stream> end;
  /// Null for work that judges no rows.
  std::shared_ptr<const Verdict> status;

  void await_end() const;
  /// Also throws the verdict.
  void wait() const;
};

/// Closes `fence`.
[[nodiscard]] std::shared_ptr<const Outcome> conclude(Fence& fence,
                                                      std::shared_ptr<const Verdict> status);

}  // namespace qferry::detail
