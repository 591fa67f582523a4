#pragma once

#include <memory>
#include <optional>

#include "core/runtime/fence.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

/// A buffer's memory in the hands of another library, which works on it in the order of one stream.
/// Unlike an access it may last long and end on any thread, so it orders one way at each end, and
/// neither stream is held up by the other's unrelated work.
class Export {
 public:
  /// Memory on the CPU needs no `consumer`, and is ready on return.
  Export(ViewState view, const std::optional<Stream>& consumer);
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;
  ~Export();

 private:
  ViewState view_;
  std::shared_ptr<const OpenAccess> access_;
};

}  // namespace qferry::detail
