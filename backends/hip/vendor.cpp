#include "backends/gpu/runtime/vendor.hpp"

#include <atomic>
#include <bit>
#include <mutex>
#include <utility>
#include <vector>

#include "backends/gpu/runtime/stream.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::hal::gpu::vendor {
namespace {

using detail::concat;

int version_of(hipError_t (*ask)(int*)) {
  int version = 0;
  check(ask(&version), "reading a version");
  return version;
}

struct DroppedStream {
  int ordinal;
  hipStream_t stream;

  [[nodiscard]] bool destroy_if_idle() const {
    const DeviceScope scope{ordinal};
    const OutsideCapture outside;
    const hipError_t answer = hipStreamQuery(stream);
    if (succeeds(answer)) succeeds(hipStreamDestroy(stream));
    return answer != hipErrorNotReady;
  }
};

}  // namespace

std::string error_text(hipError_t error) {
  if (error == hipErrorNoDevice || error == hipErrorInsufficientDriver) {
    return "HIP finds no GPU, or no driver that it can use";
  }
  if (error == hipErrorNoBinaryForGpu || error == hipErrorInvalidDeviceFunction) {
    return "this build has no kernels for the GPU; add it to CMAKE_HIP_ARCHITECTURES";
  }
  return concat(hipGetErrorString(error), " (", hipGetErrorName(error), ")");
}

std::string versions() {
  const int runtime = version_of(hipRuntimeGetVersion);
#ifdef __HIP_PLATFORM_NVIDIA__
  return concat("HIP on CUDA runtime ", runtime / 1000, '.', runtime % 1000 / 10);
#else
  return concat("HIP runtime ", runtime / 10'000'000, '.', runtime / 100'000 % 100, ", built for ",
                HIP_VERSION_MAJOR, '.', HIP_VERSION_MINOR);
#endif
}

void add_facts(DeviceFacts& facts, const hipDeviceProp_t& /*properties*/) {
  // HIP's pools hand a block to any stream that has waited for the freeing one, however long ago.
  facts.has_pool = false;
#ifdef __HIP_PLATFORM_NVIDIA__
  int is_concurrent = 0;  // which this platform leaves out of the properties
  check(hipDeviceGetAttribute(&is_concurrent, hipDeviceAttributeConcurrentManagedAccess,
                              facts.dlpack.index),
        "reading a device's properties");
  facts.has_managed_memory = is_concurrent != 0;
#else
  // Before ROCm 6.3, rocSOLVER indexes with 32 bits.
  if (version_of(hipRuntimeGetVersion) < 60'300'000)
    facts.max_potrf_span = std::numeric_limits<int>::max();
#endif
}

DeviceScope::DeviceScope(int ordinal) {
  if (is_forked()) throw DeviceError{after_fork};
  check(hipGetDevice(&previous_), "reading the current device");
  switched_ = previous_ != ordinal;
  // On NVIDIA a thread has no context until it sets a device, and some calls need one.
  thread_local bool has_set_one = false;
  if (switched_ || !has_set_one) check(hipSetDevice(ordinal), "selecting a device");
  has_set_one = true;
}

DeviceScope::~DeviceScope() {
  if (switched_) succeeds(hipSetDevice(previous_));
}

void require_own_stream(int ordinal, hipStream_t stream) {
  const DeviceScope scope{ordinal};
  hipDevice_t device = 0;
  if (!succeeds(hipStreamGetDevice(stream, &device)) || device != ordinal) {
    throw InvalidArgument{concat("the stream ", stream, " is not of hip:", ordinal,
                                 "; it belongs to another device, or was destroyed")};
  }
}

// hipStreamDestroy waits for the stream's work on AMD, so a busy one is left for a later call.
void destroy_stream(int ordinal, hipStream_t stream) {
  if (is_forked()) return;
  static std::mutex mutex;
  static auto* const dropped = new std::vector<DroppedStream>;
  const std::lock_guard lock{mutex};
  dropped->push_back({ordinal, stream});
  std::erase_if(*dropped, [](const DroppedStream& each) { return each.destroy_if_idle(); });
}

PointerKind kind_of(const void* pointer) {
  hipPointerAttribute_t attributes{};
  // Memory that HIP does not know is an error before HIP 6, and a type of its own since.
  if (!succeeds(hipPointerGetAttributes(&attributes, pointer))) return {};
  switch (attributes.type) {
    case hipMemoryTypeDevice: return {MemoryKind::device, attributes.device};
    case hipMemoryTypeHost: return {MemoryKind::pinned, attributes.device};
    case hipMemoryTypeManaged: return {MemoryKind::managed, attributes.device};
    default: return {};
  }
}

std::size_t bytes_left(const void* address) {
  hipDeviceptr_t base{};
  std::size_t size = 0;
  if (!succeeds(hipMemGetAddressRange(&base, &size, std::bit_cast<hipDeviceptr_t>(address)))) {
    return 0;
  }
  const std::size_t offset = std::bit_cast<std::size_t>(address) - std::bit_cast<std::size_t>(base);
  return offset < size ? size - offset : 0;  // AMD gives registered host memory no base
}

bool is_virtual_mapping([[maybe_unused]] int ordinal, const void* address) {
#ifdef __HIP_PLATFORM_NVIDIA__
  hipMemGenericAllocationHandle_t handle{};
  return succeeds(hipMemRetainAllocationHandle(&handle, const_cast<void*>(address))) &&
         succeeds(hipMemRelease(handle));
#else
  // Here hipMemRetainAllocationHandle crashes on any other memory.
  const hipMemLocation location{hipMemLocationTypeDevice, ordinal};
  unsigned long long access = 0;
  return succeeds(hipMemGetAccess(&access, &location, const_cast<void*>(address)));
#endif
}

void sync_device() {
#ifdef __HIP_PLATFORM_NVIDIA__
  check(hipDeviceSynchronize(), "running queued work");
#else
  // A free waits for every stream too, and unlike that call it leaves their captures whole.
  const OutsideCapture outside;
  void* block = nullptr;
  check(fits(hipMalloc(&block, 1)) ? hipFree(block) : hipDeviceSynchronize(),
        "running queued work");
#endif
}

bool record_all(int /*ordinal*/, hipEvent_t /*event*/) { return false; }

// HIP 6 has no such call. A handle serves, because no stream is destroyed while it has work.
std::uint64_t stream_id(hipStream_t stream) {
  if (stream != hipStreamPerThread) return reinterpret_cast<std::uintptr_t>(stream);
  static std::atomic<std::uint64_t> threads{0};
  thread_local const std::uint64_t unlike_any_handle = 2 * ++threads + 1;
  return unlike_any_handle;
}

void raise(hipStream_t stream, std::uint32_t* word) {
  check(hipStreamWriteValue32(stream, word, 1, 0), "recording an event");
}

void raise_and_wait(hipStream_t stream, std::uint32_t* word, std::uint32_t raised,
                    std::uint32_t awaited) {
  constexpr const char* action = "queueing a copy on the host";
  check(hipStreamWriteValue32(stream, word, raised, 0), action);
  check(hipStreamWaitValue32(stream, word, awaited, hipStreamWaitValueGte, ~0U), action);
}

}  // namespace qferry::hal::gpu::vendor
