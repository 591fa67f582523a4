#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "core/base/renewed_mutex.hpp"
#include "core/runtime/write_log.hpp"
#include "qferry/memory_resource.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

/// A block of device memory that is allocated and freed on one stream, its home.
class Buffer {
 public:
  /// A null `resource` is the device's.
  Buffer(const Stream& stream, std::size_t bytes, std::shared_ptr<MemoryResource> resource);
  /// Someone else's block, whose `owner` is released in the order of `stream`.
  Buffer(const Stream& stream, void* data, std::shared_ptr<const void> owner);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] const Stream& home() const { return home_; }
  [[nodiscard]] bool is_managed() const { return resource_->is_managed(); }

  [[nodiscard]] WriteLog& writes() { return writes_; }
  /// Another library has the pointer, and may use it on any of its streams.
  void note_export() { is_exported_ = true; }

  /// An access is open for as long as its object lives.
  void note_access(const std::shared_ptr<const OpenAccess>& access);
  [[nodiscard]] std::vector<std::shared_ptr<const OpenAccess>> open_accesses();

 private:
  Stream home_;
  std::shared_ptr<MemoryResource> resource_;
  std::size_t bytes_ = 0;
  void* data_ = nullptr;
  WriteLog writes_;
  std::atomic<bool> is_exported_ = false;
  RenewedMutex mutex_;
  std::vector<std::weak_ptr<const OpenAccess>> accesses_;
  std::atomic<bool> has_accesses_ = false;  // so that most uses need no lock
};

/// A row-major view that owns a new buffer.
[[nodiscard]] ViewState allocate_matrix(const Stream& stream, Shape shape, DType dtype,
                                        std::shared_ptr<MemoryResource> resource = nullptr);
/// The same memory as a buffer of `stream`'s, unless it is one already. No work may be using it.
[[nodiscard]] ViewState give_home(const Stream& stream, ViewState view);

/// Whether the view is that device's own, or managed memory that the device can use as its own.
[[nodiscard]] bool is_on(const ViewState& view, Device device);

/// An owner may be a null pointer with a deleter.
[[nodiscard]] inline bool has_owner(const ViewState& view) { return view.owner.use_count() != 0; }

/// Blocks until the view's memory has been written, and throws what its writers found wrong.
void wait_for_writes(const ViewState& view);

/// Orders `fence`'s work with the other work on the view's memory, and keeps its owner.
void use(Fence& fence, const ViewState& view);

}  // namespace qferry::detail
