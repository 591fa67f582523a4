#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/base/renewed_mutex.hpp"
#include "core/runtime/completion.hpp"
#include "core/runtime/layout.hpp"

namespace qferry::detail {

/// What the latest write to each part of a buffer has left there.
class WriteLog {
 public:
  /// For memory that is filled and reused in parts of any size, which no one status describes.
  void keep_no_statuses() { keeps_statuses_ = false; }

  /// Replaces what is known of the writes that `view` covers.
  void note(const ViewState& view, std::shared_ptr<const CompletionState> completion);

  /// It ends after all earlier ones. Null before the first.
  [[nodiscard]] std::shared_ptr<const CompletionState> latest() const;
  /// Of the writes that reach into `view`.
  [[nodiscard]] std::shared_ptr<const Status> status_of(const ViewState& view) const;
  [[nodiscard]] std::optional<Triangle> triangle_of(const ViewState& view) const;

 private:
  struct Write {
    Footprint range;
    std::shared_ptr<const Status> status;
    std::optional<Triangle> triangle;
  };

  bool keeps_statuses_ = true;
  mutable RenewedMutex mutex_;
  std::shared_ptr<const CompletionState> latest_;
  std::vector<Write> writes_;
};

}  // namespace qferry::detail
