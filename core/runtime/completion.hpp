#pragma once

#include <memory>
#include <variant>

#include "core/runtime/fence.hpp"
#include "core/runtime/status.hpp"

namespace qferry {
enum class Triangle : std::uint8_t;
}

namespace qferry::detail {

/// What a Completion or an Array waits for.
struct CompletionState {
  /// Captured work has no event, only the stream that will replay it.
  std::variant<Event, Stream> end;
  /// On the work and on all that its inputs were made from. Null if nothing can be wrong.
  std::shared_ptr<const Status> status;
  /// Set if the work wrote Cholesky factors.
  std::optional<Triangle> triangle = std::nullopt;

  void await_end() const;
  /// Also throws the status.
  void wait() const;
};

}  // namespace qferry::detail
