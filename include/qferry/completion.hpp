#pragma once

#include <memory>
#include <utility>

#include "qferry/api.hpp"

namespace qferry {

namespace detail {
struct Internals;
struct CompletionState;
}  // namespace detail

/// The end of one call's work, and its status on the data. Dropping it does not block.
class QFERRY_API Completion {
 public:
  Completion(const Completion&) = default;
  Completion& operator=(const Completion&) = default;
  ~Completion() = default;

  /// Blocks until the work has ended, then throws BadRow if there was one, each time it is called.
  /// For a call captured in a graph, it waits for the call's stream and judges the latest replay.
  /// Throws DeviceError.
  void wait() const;

 private:
  friend detail::Internals;
  explicit Completion(std::shared_ptr<const detail::CompletionState> state)
      : state_{std::move(state)} {}

  std::shared_ptr<const detail::CompletionState> state_;
};

}  // namespace qferry
