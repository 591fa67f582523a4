#include "core/runtime/buffer.hpp"

#include "core/base/text.hpp"
#include "core/runtime/capture.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/make_room.hpp"
#include "core/runtime/pool_resource.hpp"
#include "core/runtime/quarantine.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

/// A program's own resource is one more source of foreign pointers.
void check_block(void* block, std::size_t bytes, const MemoryResource& resource) {
  constexpr std::string_view role = "bytes from the memory resource";
  if (reinterpret_cast<std::uintptr_t>(block) % block_alignment != 0) {
    throw InvalidArgument{
        concat("the ", role, " (at ", block, ") are not aligned to ", block_alignment, " bytes")};
  }
  ViewState view = row_major_view(block, DType::uint8, {1, static_cast<std::int64_t>(bytes)});
  view.device = resource.device();
  validate(view, role);
  if (resource.is_managed() &&
      PointerQuery{resource.device()}.classify(block, bytes).kind == MemoryKind::device)
    throw InvalidArgument{concat("the ", role, " (at ", block, ") are not managed, as it claims")};
}

/// A free on a stream that is being captured would spoil the graph, so it is put off.
void free_block(const Stream& home, const std::shared_ptr<MemoryResource>& resource, void* block,
                std::size_t bytes) noexcept {
  DeviceState& device = state_of(home.device());
  if (!may_be_capturing(home)) {
    resource->deallocate(block, bytes, home);
    device.tally.allocated_bytes -= bytes;
    return;
  }
  try {
    after_capture(home, [=] { free_block(home, resource, block, bytes); });
  } catch (const std::bad_alloc&) {
    // The block is lost, and the graph is not.
  }
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): a shared_ptr's deleter owns the closure

/// Stands for the owner of a block that we did not allocate.
class Lender final : public MemoryResource {
 public:
  Lender(Device device, std::shared_ptr<const void> owner)
      : device_{device}, owner_{std::move(owner)} {}

  [[nodiscard]] Device device() const override { return device_; }
  void* allocate(std::size_t bytes, const Stream& /*stream*/) override {
    throw OutOfMemory{"adopted memory", bytes, 0};
  }
  void deallocate(void* /*block*/, std::size_t /*bytes*/, const Stream& stream) noexcept override {
    try {
      Fence{stream}.hold(owner_);
    } catch (const std::exception&) {
      // Only a failed device gets here, and it runs no more work.
    }
  }

 private:
  Device device_;
  std::shared_ptr<const void> owner_;
};

}  // namespace

Buffer::Buffer(const Stream& stream, void* data, std::shared_ptr<const void> owner)
    : home_{nameable_stream(stream)},
      resource_{std::make_shared<Lender>(stream.device(), std::move(owner))},
      data_{data} {}

Buffer::Buffer(const Stream& stream, std::size_t bytes, std::shared_ptr<MemoryResource> resource)
    : home_{nameable_stream(stream)},
      resource_{resource ? std::move(resource) : stream.device().memory_resource()},
      bytes_{bytes} {
  if (resource_->device() != stream.device()) {
    throw InvalidArgument{concat("the memory resource is bound to ", resource_->device().name(),
                                 " but the stream is on ", stream.device().name())};
  }
  const Trace trace{"qferry::allocate"};
  refuse_capture(stream, "allocating an array");
  if (bytes == 0) return;
  DeviceState& device = state_of(home_.device());
  device.retirement.collect_if_due();  // what has ended may hold the block that we need
  device.quarantine->release_if_due(home_);
  data_ = making_room(home_, [&] { return resource_->allocate(bytes, home_); });
  try {
    if (dynamic_cast<PoolResource*>(resource_.get()) == nullptr) {
      check_block(data_, bytes, *resource_);
    }
  } catch (const std::exception&) {
    if (data_ != nullptr) resource_->deallocate(data_, bytes, home_);
    throw;
  }
  ++device.tally.allocations;
  device.tally.allocated_bytes += bytes;
}

Buffer::~Buffer() {
  if (data_ == nullptr) return;
  if (!is_exported_ || home_.device().is_cpu()) {
    free_block(home_, resource_, data_, bytes_);
    return;
  }
  DeviceState& device = state_of(home_.device());
  device.tally.allocated_bytes -= bytes_;
  try {
    device.quarantine->add_block(home_, resource_, data_, bytes_);
  } catch (const std::exception&) {
    // A failed device runs no more work, and its memory goes with it.
  }
}

void Buffer::note_access(const std::shared_ptr<const OpenAccess>& access) {
  const std::lock_guard lock{mutex_};
  accesses_.push_back(access);
  has_accesses_ = true;
}

std::vector<std::shared_ptr<const OpenAccess>> Buffer::open_accesses() {
  std::vector<std::shared_ptr<const OpenAccess>> open;
  if (!has_accesses_) return open;
  const std::lock_guard lock{mutex_};
  std::erase_if(accesses_, [](const auto& access) { return access.expired(); });
  has_accesses_ = !accesses_.empty();
  for (const auto& noted : accesses_) {
    if (auto access = noted.lock()) open.push_back(std::move(access));
  }
  return open;
}

ViewState allocate_matrix(const Stream& stream, Shape shape, DType dtype,
                          std::shared_ptr<MemoryResource> resource) {
  auto buffer = std::make_shared<Buffer>(stream, dense_bytes(shape, dtype), std::move(resource));
  if (dtype == DType::uint8) buffer->writes().keep_no_statuses();  // a DeviceBuffer's bytes
  ViewState view = row_major_view(buffer->data(), dtype, shape);
  view.device = stream.device();
  view.buffer = std::move(buffer);
  return view;
}

ViewState give_home(const Stream& stream, ViewState view) {
  if (view.buffer) return view;
  ViewState homed = row_major_view(view.data, view.dtype, view.shape);
  homed.device = stream.device();
  homed.buffer = std::make_shared<Buffer>(stream, view.data, std::move(view.owner));
  return homed;
}

bool is_on(const ViewState& view, Device device) {
  if (view.device == device) return true;
  return view.buffer && view.buffer->is_managed() &&
         (device.is_cpu() || share_backend(view.buffer->home().device(), device));
}

void wait_for_writes(const ViewState& view) {
  const auto latest = view.buffer ? view.buffer->writes().latest() : nullptr;
  if (!latest) return;
  latest->await_end();
  if (const auto status = view.buffer->writes().status_of(view)) status->check();
}

void use(Fence& fence, const ViewState& view) {
  if (view.buffer) {
    // Asked here too, to spare a merge of many buffers the counting of references.
    if (view.buffer->home() != fence.stream()) fence.join(view.buffer->home(), view.buffer);
    for (const auto& access : view.buffer->open_accesses()) fence.interrupt(access);
  }
  if (view.uses) fence.follow(view.uses, Wait::pinned_after_use);
  if (has_owner(view)) fence.hold(view.owner);
}

}  // namespace qferry::detail
