#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

#include "qferry/view.hpp"

namespace qferry::detail {

/// Recycles the blocks of one pass over a table. Fresh pages would cost more than the decoding, and
/// blocks that go from thread to thread make the system's allocator grow.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  /// Never null. Throws OutOfMemory.
  [[nodiscard]] std::shared_ptr<std::byte> take(std::size_t bytes);
  /// The same as a row-major view that owns it.
  [[nodiscard]] ViewState take_rows(Shape shape, DType dtype);

 private:
  std::mutex mutex_;
  std::multimap<std::size_t, std::shared_ptr<std::byte>> idle_;
};

}  // namespace qferry::detail
