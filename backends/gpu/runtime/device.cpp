#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "backends/gpu/kernels.hpp"
#include "backends/gpu/linalg/blas.hpp"
#include "backends/gpu/linalg/cholesky.hpp"
#include "backends/gpu/runtime/free_watch.hpp"
#include "backends/gpu/runtime/host_tasks.hpp"
#include "backends/gpu/runtime/pointer_query.hpp"
#include "backends/gpu/runtime/stream.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::hal {
namespace gpu {
namespace {

/// Makes no context until it is used, so that listing the GPUs takes no memory on any.
class GpuDevice final : public Device {
 public:
  explicit GpuDevice(int ordinal) : ordinal_{ordinal} {
    vendor::DeviceProperties properties{};
    check(QFERRY_GPU(GetDeviceProperties)(&properties, ordinal), "reading a device's properties");
    facts_ = {detail::concat(vendor::name, ':', ordinal), properties.name,
              properties.totalGlobalMem, vendor::dlpack};
    facts_.dlpack.index = ordinal;
    facts_.max_batched_order = max_batched_order;
  }

  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }
  PointerQuery& pointers() override { return pointers_; }

  std::size_t free_bytes() override {
    const vendor::DeviceScope scope{ordinal_};
    std::size_t free = 0;
    std::size_t total = 0;
    check(QFERRY_GPU(MemGetInfo)(&free, &total), "reading the free memory");
    return free;
  }

  StreamKind kind_of_handle(void* handle) override {
    if (vendor::is_legacy_stream(handle)) return StreamKind::legacy_default;
    if (handle == QFERRY_GPU(StreamPerThread)) return StreamKind::per_thread_default;
    vendor::require_own_stream(ordinal_, static_cast<NativeStream>(handle));
    return StreamKind::borrowed;
  }

  std::unique_ptr<Stream> open_stream(StreamKind kind, void* handle) override {
    return std::make_unique<GpuStream>(ordinal_, events_, kind, handle);
  }

  std::shared_ptr<Event> record_all() override { return record_all_streams(ordinal_, events_); }

  void* allocate(Stream& stream, std::size_t bytes) override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    void* block = nullptr;
    // The pool would take all free memory, starving other programs, before it gave up.
    if (bytes > facts_.memory_bytes / 8 && bytes > free_bytes() + idle_pool_bytes()) return nullptr;
    const NativeError result =
        QFERRY_GPU(MallocFromPoolAsync)(&block, bytes, pool(), as_gpu(stream).native());
    if (!fits(result)) return nullptr;
    auto& unseen = as_gpu(stream).unseen_free_bytes;
    const std::size_t before = unseen;
    unseen = before - std::min(before, bytes);
    return block;
  }

  void deallocate(Stream& stream, void* block, std::size_t bytes) override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    check(QFERRY_GPU(FreeAsync)(block, as_gpu(stream).native()), "freeing memory");
    auto& unseen = as_gpu(stream).unseen_free_bytes;
    unseen += bytes;
    if (unseen < facts_.memory_bytes / 32) return;
    unseen = 0;
    FreeWatch::get().watch(stream);
  }

  std::size_t idle_pool_bytes() override {
    const vendor::DeviceScope scope{ordinal_};
    const auto read = [this](auto attribute) {
      std::uint64_t bytes = 0;
      check(QFERRY_GPU(MemPoolGetAttribute)(pool(), attribute, &bytes), "reading the pool's size");
      return bytes;
    };
    const std::uint64_t reserved = read(QFERRY_GPU(MemPoolAttrReservedMemCurrent));
    return reserved - std::min(reserved, read(QFERRY_GPU(MemPoolAttrUsedMemCurrent)));
  }

  void trim() override {
    const vendor::DeviceScope scope{ordinal_};
    check(QFERRY_GPU(DeviceSynchronize)(), "running queued work");  // frees may still be queued
    check(QFERRY_GPU(MemPoolTrimTo)(pool(), 0), "trimming the pool");
  }

  void* allocate_pinned(std::size_t bytes) override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    void* block = nullptr;
    return fits(vendor::allocate_pinned(&block, bytes)) ? block : nullptr;
  }

  void free_pinned(void* block) override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    check(vendor::free_pinned(block), "freeing pinned memory");
  }

  void* allocate_permanent(std::size_t bytes, Placement placement) override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    const bool pinned = placement == Placement::pinned;
    void* block = pinned ? allocate_pinned(bytes) : nullptr;
    if (pinned ? block == nullptr : !fits(QFERRY_GPU(Malloc)(&block, bytes))) {
      throw OutOfMemory{facts_.name, bytes, free_bytes()};
    }
    if (pinned) return std::memset(block, 0, bytes);
    zero(service_stream(), block, bytes);
    service_stream().sync();
    return block;
  }

  void read_settled(void* host, const void* source, std::size_t bytes) override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    copy(service_stream(), host, source, bytes);
    service_stream().sync();
  }

  void launch(Stream& stream, const Kernel& kernel) override { launch_kernel(stream, kernel); }
  void load_blas(bool with_potrf) override { load_libraries(with_potrf); }
  int potrf_workspace(Stream& stream, const Potrf& args) override {
    return workspace_length(stream, args);
  }

  void zero(Stream& stream, void* target, std::size_t bytes) override {
    const vendor::DeviceScope scope{ordinal_};
    check(QFERRY_GPU(MemsetAsync)(target, 0, bytes, as_gpu(stream).native()), "clearing memory");
  }

  void copy(Stream& stream, void* target, const void* source, std::size_t bytes) override {
    const vendor::DeviceScope scope{ordinal_};
    check(QFERRY_GPU(MemcpyAsync)(target, source, bytes, QFERRY_GPU(MemcpyDefault),
                                  as_gpu(stream).native()),
          "copying memory");
  }

  void copy_strided(Stream& stream, const Region& target, const Region& source) override {
    launch_strided_copy(stream, target, source);
  }

  void copy_between(Stream& stream, void* target, Device& target_device, const void* source,
                    Device& source_device, std::size_t bytes) override {
    const vendor::DeviceScope scope{ordinal_};
    check(QFERRY_GPU(MemcpyPeerAsync)(target, static_cast<GpuDevice&>(target_device).ordinal_,
                                      source, static_cast<GpuDevice&>(source_device).ordinal_,
                                      bytes, as_gpu(stream).native()),
          "copying between GPUs");
  }

  void run_on_host(Stream& stream, const Region& /*written*/, const Region& /*read*/,
                   std::function<void()> task) override {
    host_tasks_.enqueue(as_gpu(stream), std::move(task));
  }

 private:
  static bool fits(NativeError result) {
    if (result == QFERRY_GPU(ErrorMemoryAllocation)) {
      clear_last_error();
      return false;
    }
    check(result, "allocating memory");
    return true;
  }

  /// Our own, so that these settings do not change the host program's pool.
  QFERRY_GPU(MemPool_t) pool() {
    std::call_once(pool_made_, [this] {
      QFERRY_GPU(MemPoolProps) properties{};
      properties.allocType = QFERRY_GPU(MemAllocationTypePinned);
      properties.location.type = QFERRY_GPU(MemLocationTypeDevice);
      properties.location.id = ordinal_;
      check(QFERRY_GPU(MemPoolCreate)(&pool_, &properties), "creating a memory pool");
      // By default every sync empties the pool, and the next allocation maps memory again.
      auto keep_all = std::numeric_limits<std::uint64_t>::max();
      check(QFERRY_GPU(MemPoolSetAttribute)(pool_, QFERRY_GPU(MemPoolAttrReleaseThreshold),
                                            &keep_all),
            "configuring a memory pool");
      // Otherwise the pool may make a stream wait for a stalled one, to reuse its block.
      int allowed = 0;
      check(QFERRY_GPU(MemPoolSetAttribute)(
                pool_, QFERRY_GPU(MemPoolReuseAllowInternalDependencies), &allowed),
            "configuring a memory pool");
    });
    return pool_;
  }

  Stream& service_stream() {
    std::call_once(service_made_, [this] { service_ = open_stream(StreamKind::owned, nullptr); });
    return *service_;
  }

  int ordinal_;
  DeviceFacts facts_;
  GpuPointerQuery pointers_{surveyed()};
  EventPool events_;
  HostTasks host_tasks_{*this};
  std::once_flag pool_made_;
  QFERRY_GPU(MemPool_t) pool_ = nullptr;
  std::once_flag service_made_;
  std::unique_ptr<Stream> service_;
};

}  // namespace

std::vector<Device*>& surveyed() {
  static auto* const devices = new std::vector<Device*>;
  return *devices;
}

}  // namespace gpu

Survey survey_gpus() {
  Survey survey{gpu::vendor::name, {}, "the driver reports no GPU"};
  int count = 0;
  static_cast<void>(gpu::is_forked());  // watches from before the driver starts
  if (const auto result = QFERRY_GPU(GetDeviceCount)(&count); result != QFERRY_GPU(Success)) {
    gpu::clear_last_error();
    survey.why_none = gpu::vendor::error_text(result);
    return survey;
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    survey.devices.push_back(new gpu::GpuDevice{ordinal});
  }
  gpu::surveyed() = survey.devices;
  return survey;
}

}  // namespace qferry::hal
