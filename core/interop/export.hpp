#pragma once

#include <memory>
#include <optional>

#include "core/runtime/fence.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

/// A buffer's memory in the hands of another library, which works on it in the order of one stream.
/// Unlike an access it may last long and end on any thread, so it orders one way at each end, and
/// neither stream is held up by the other's unrelated work.
class Loan {
 public:
  /// Memory on the CPU needs no `borrower`, and is ready on return.
  Loan(ViewState view, const std::optional<Stream>& borrower);
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan();

 private:
  ViewState view_;
  std::shared_ptr<const OpenAccess> access_;
};

}  // namespace qferry::detail
