#include <cstring>
#include <set>

#include "backends/gpu/grid/sort.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/linalg/blas.hpp"
#include "backends/gpu/linalg/cholesky.hpp"
#include "backends/gpu/runtime/host_tasks.hpp"
#include "backends/gpu/runtime/pointer_query.hpp"
#include "backends/gpu/runtime/stream.hpp"
#include "backends/gpu/runtime/vendor_pool.hpp"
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
    facts_.max_solved_columns = 64;
    facts_.max_direct_row_bytes = 1024;
    facts_.multiprocessors = properties.multiProcessorCount;
    vendor::add_facts(facts_, properties);
  }

  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }
  [[nodiscard]] std::string versions() const override { return vendor::versions(); }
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

  std::shared_ptr<Event> record_all() override {
    const vendor::DeviceScope scope{ordinal_};
    auto event = std::make_shared<GpuEvent>(ordinal_, events_);
    if (vendor::record_all(ordinal_, event->native())) return event;
    vendor::sync_device();
    return nullptr;
  }

  void* allocate(Stream& stream, std::size_t bytes) override {
    return pool_.allocate(as_gpu(stream), bytes);
  }
  void deallocate(Stream& stream, void* block, std::size_t bytes) override {
    pool_.deallocate(as_gpu(stream), block, bytes);
  }
  std::size_t idle_pool_bytes() override { return facts_.has_pool ? pool_.idle_bytes() : 0; }

  void trim() override {
    const vendor::DeviceScope scope{ordinal_};
    vendor::sync_device();  // frees may still be queued
    if (facts_.has_pool) pool_.trim();
  }

  void* allocate_plain(std::size_t bytes, MemoryKind kind) override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    void* block = nullptr;
    const NativeError result =
        kind == MemoryKind::pinned ? vendor::allocate_pinned(&block, bytes)
        : kind == MemoryKind::managed
            ? QFERRY_GPU(MallocManaged)(&block, bytes, QFERRY_GPU(MemAttachGlobal))
            : QFERRY_GPU(Malloc)(&block, bytes);
    return fits(result) ? block : nullptr;
  }

  void free_plain(void* block, MemoryKind kind) override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    check(kind == MemoryKind::pinned ? vendor::free_pinned(block) : QFERRY_GPU(Free)(block),
          "freeing memory");
  }

  void* allocate_permanent(std::size_t bytes, Placement placement) override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    const bool pinned = placement == Placement::pinned;
    void* block = allocate_plain(bytes, pinned ? MemoryKind::pinned : MemoryKind::device);
    if (block == nullptr) throw OutOfMemory{facts_.name, bytes, free_bytes()};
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

  void* allocate_in_graph(Stream& stream, std::size_t bytes) override {
    const vendor::DeviceScope scope{ordinal_};
    void* block = nullptr;
    return fits(QFERRY_GPU(MallocAsync)(&block, bytes, as_gpu(stream).native())) ? block : nullptr;
  }

  void deallocate_in_graph(Stream& stream, void* block) noexcept override {
    try {
      const vendor::DeviceScope scope{ordinal_};
      check(QFERRY_GPU(FreeAsync)(block, as_gpu(stream).native()), "freeing a graph's memory");
    } catch (const std::exception&) {
      // That spoils the capture, whose end says so.
    }
  }

  void* place_for_graphs(std::span<const std::byte> bytes) override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    void* block = allocate_permanent(bytes.size(), Placement::device);
    copy(service_stream(), block, bytes.data(), bytes.size());
    service_stream().sync();
    return block;
  }

  void call_as_current(const std::function<void()>& call) override {
    const vendor::DeviceScope scope{ordinal_};
    call();
  }

  void launch(Stream& stream, const Kernel& kernel) override { launch_kernel(stream, kernel); }
  void load_blas(bool with_potrf) override { load_libraries(with_potrf); }
  int potrf_workspace(Stream& stream, const Potrf& args) override {
    return workspace_length(stream, args);
  }
  std::size_t sort_workspace(Stream& stream, std::size_t count, int bits) override {
    return gpu::sort_workspace(stream, count, bits);
  }
  std::size_t scan_workspace(Stream& stream, std::size_t count) override {
    return gpu::scan_workspace(stream, count);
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
    auto& to = static_cast<GpuDevice&>(target_device);
    auto& from = static_cast<GpuDevice&>(source_device);
    open_peer(to);
    open_peer(from);
    check(QFERRY_GPU(MemcpyPeerAsync)(target, to.ordinal_, source, from.ordinal_, bytes,
                                      as_gpu(stream).native()),
          "copying between GPUs");
  }

  void run_on_host(Stream& stream, const Region& /*written*/, const Region& /*read*/,
                   std::function<void()> task) override {
    host_tasks_.enqueue(as_gpu(stream), std::move(task));
  }

 private:
  /// Without this a peer copy goes through the host, which is also what is left if it fails.
  void open_peer(GpuDevice& peer) {
    if (&peer == this) return;
    const std::lock_guard lock{peers_mutex_};
    if (!peers_.insert(peer.ordinal_).second) return;
    const OutsideCapture outside;
    int is_possible = 0;
    succeeds(QFERRY_GPU(DeviceCanAccessPeer)(&is_possible, ordinal_, peer.ordinal_));
    if (is_possible == 0) return;
    if (peer.facts_.has_pool) return peer.pool_.open_to(ordinal_);
    succeeds(QFERRY_GPU(DeviceEnablePeerAccess)(peer.ordinal_, 0));
  }

  Stream& service_stream() {
    std::call_once(service_made_, [this] { service_ = open_stream(StreamKind::owned, nullptr); });
    return *service_;
  }

  int ordinal_;
  DeviceFacts facts_;
  GpuPointerQuery pointers_{surveyed()};
  EventPool events_{*this};
  HostTasks host_tasks_{*this};
  VendorPool pool_{*this, ordinal_};
  std::mutex peers_mutex_;
  std::set<int> peers_;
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
  Survey survey{gpu::vendor::name, {}, "the driver reports no GPU", gpu::vendor::alias};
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
