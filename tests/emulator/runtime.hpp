// The part of CUDA's and HIP's runtimes that the two share but for a prefix, as far as we use it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <tuple>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size, performance-no-int-to-ptr)
#ifdef __HIP_PLATFORM_AMD__
#define EMULATED(name) hip##name
#else
#define EMULATED(name) cuda##name
#endif

struct dim3 {
  unsigned x = 1;
};

namespace emulator {

#ifdef __HIP_PLATFORM_AMD__
inline constexpr bool is_amd = true;
#else
inline constexpr bool is_amd = false;
#endif

struct Queue;
struct Event;
struct Pool;
struct Graph;

struct Properties {
  char name[256];
  std::size_t totalGlobalMem;
  int memoryPoolsSupported;
  int concurrentManagedAccess = 1;
  int multiProcessorCount = 16;
  int major = 9;
  int minor = 0;
};

/// A kernel with its type, which a real runtime learns from its compiler.
struct KernelEntry {
  template <class... Params>
  explicit KernelEntry(void (*kernel)(Params...)) {
    static_assert((sizeof(Params) + ... + 0) <= 4096, "a GPU takes 4 KiB of arguments");
    bind = [kernel]([[maybe_unused]] void** addresses) -> std::function<void()> {
      const auto copies = [&]<std::size_t... At>(std::index_sequence<At...>) {
        return std::tuple<Params...>{*static_cast<Params*>(addresses[At])...};
      }
      (std::index_sequence_for<Params...>{});
      return [kernel, copies] { std::apply(kernel, copies); };
    };
  }

  /// Copies the arguments, and gives what each thread runs.
  std::function<std::function<void()>(void**)> bind;
};

}  // namespace emulator

#define QFERRY_KERNEL_ENTRY(kernel) emulator::KernelEntry(kernel)

enum EMULATED(Error_t) {
  EMULATED(Success),
  EMULATED(ErrorInvalidValue),
  EMULATED(ErrorMemoryAllocation),
  EMULATED(ErrorInitializationError),
  EMULATED(ErrorInsufficientDriver),
  EMULATED(ErrorNoDevice),
  EMULATED(ErrorInvalidDevice),
  EMULATED(ErrorInvalidConfiguration),
  EMULATED(ErrorInvalidDeviceFunction),
  EMULATED(ErrorNoBinaryForGpu),
  EMULATED(ErrorNoKernelImageForDevice),
  EMULATED(ErrorUnsupportedPtxVersion),
  EMULATED(ErrorNotReady),
  EMULATED(ErrorNotSupported),
  EMULATED(ErrorPeerAccessAlreadyEnabled),
  EMULATED(ErrorStreamCaptureUnsupported),
  EMULATED(ErrorStreamCaptureInvalidated),
  EMULATED(ErrorUnknown)
};
enum EMULATED(StreamCaptureMode) {
  EMULATED(StreamCaptureModeGlobal),
  EMULATED(StreamCaptureModeRelaxed)
};
enum EMULATED(StreamCaptureStatus) {
  EMULATED(StreamCaptureStatusNone),
  EMULATED(StreamCaptureStatusActive)
};
enum EMULATED(MemPoolAttr) {
  EMULATED(MemPoolAttrReleaseThreshold),
  EMULATED(MemPoolReuseAllowInternalDependencies),
  EMULATED(MemPoolAttrReservedMemCurrent),
  EMULATED(MemPoolAttrUsedMemCurrent)
};
/// Of these arguments we use one value each.
enum : unsigned {
  EMULATED(EventDisableTiming) = 1,
  EMULATED(HostRegisterDefault) = 1,
  EMULATED(MemAccessFlagsProtReadWrite) = 1,
  EMULATED(MemAllocationTypePinned) = 1,
  EMULATED(MemAttachGlobal) = 1,
  EMULATED(MemLocationTypeDevice) = 1,
  EMULATED(MemcpyDefault) = 1,
  EMULATED(StreamNonBlocking) = 1
};

using EMULATED(Stream_t) = emulator::Queue*;
using EMULATED(Event_t) = emulator::Event*;
using EMULATED(MemPool_t) = emulator::Pool*;
using EMULATED(Graph_t) = emulator::Graph*;
using EMULATED(GraphExec_t) = emulator::Graph*;

struct EMULATED(MemLocation) {
  unsigned type;
  int id;
};
struct EMULATED(MemPoolProps) {
  unsigned allocType;
  EMULATED(MemLocation) location;
};
struct EMULATED(MemAccessDesc) {
  EMULATED(MemLocation) location;
  unsigned flags;
};

inline auto* const EMULATED(StreamLegacy) = reinterpret_cast<emulator::Queue*>(1);
inline auto* const EMULATED(StreamPerThread) = reinterpret_cast<emulator::Queue*>(2);

namespace emulator {

using Error = EMULATED(Error_t);
inline constexpr Error success = EMULATED(Success);

/// Found from any namespace, as the vendors' global names are.
inline namespace calls {

Error EMULATED(GetLastError)();
Error EMULATED(PeekAtLastError)();
const char* EMULATED(GetErrorName)(Error error);
const char* EMULATED(GetErrorString)(Error error);
Error EMULATED(RuntimeGetVersion)(int* version);
Error EMULATED(DriverGetVersion)(int* version);

Error EMULATED(GetDeviceCount)(int* count);
Error EMULATED(GetDeviceProperties)(Properties* properties, int device);
Error EMULATED(GetDevice)(int* device);
Error EMULATED(SetDevice)(int device);
Error EMULATED(DeviceSynchronize)();
Error EMULATED(DeviceCanAccessPeer)(int* can, int device, int peer);
Error EMULATED(DeviceEnablePeerAccess)(int peer, unsigned flags);

Error EMULATED(StreamCreate)(Queue** stream);
Error EMULATED(StreamCreateWithFlags)(Queue** stream, unsigned flags);
Error EMULATED(StreamDestroy)(Queue* stream);
Error EMULATED(StreamQuery)(Queue* stream);
Error EMULATED(StreamSynchronize)(Queue* stream);
Error EMULATED(StreamWaitEvent)(Queue* stream, Event* event, unsigned flags);
Error EMULATED(EventCreateWithFlags)(Event** event, unsigned flags);
Error EMULATED(EventRecord)(Event* event, Queue* stream);
Error EMULATED(EventQuery)(Event* event);
Error EMULATED(EventSynchronize)(Event* event);
Error EMULATED(LaunchKernel)(const KernelEntry& kernel, dim3 blocks, dim3 threads, void** arguments,
                             std::size_t shared_bytes, Queue* stream);

Error EMULATED(ThreadExchangeStreamCaptureMode)(EMULATED(StreamCaptureMode) * mode);
Error EMULATED(StreamIsCapturing)(Queue* stream, EMULATED(StreamCaptureStatus) * status);
Error EMULATED(StreamBeginCapture)(Queue* stream, EMULATED(StreamCaptureMode) mode);
Error EMULATED(StreamEndCapture)(Queue* stream, Graph** graph);
Error EMULATED(GraphGetNodes)(Graph* graph, void* nodes, std::size_t* count);
Error EMULATED(GraphInstantiateWithFlags)(Graph** replay, Graph* graph, unsigned flags);
Error EMULATED(GraphLaunch)(Graph* replay, Queue* stream);
Error EMULATED(GraphDestroy)(Graph* graph);
Error EMULATED(GraphExecDestroy)(Graph* replay);

Error EMULATED(MemGetInfo)(std::size_t* free, std::size_t* total);
Error EMULATED(Malloc)(void** block, std::size_t bytes);
Error EMULATED(MallocManaged)(void** block, std::size_t bytes, unsigned flags);
Error EMULATED(Free)(void* block);
Error EMULATED(HostRegister)(void* memory, std::size_t bytes, unsigned flags);
Error EMULATED(HostUnregister)(void* memory);
Error EMULATED(MemsetAsync)(void* target, int value, std::size_t bytes, Queue* stream);
Error EMULATED(MemcpyAsync)(void* target, const void* source, std::size_t bytes, unsigned kind,
                            Queue* stream);
Error EMULATED(MemcpyPeerAsync)(void* target, int target_device, const void* source,
                                int source_device, std::size_t bytes, Queue* stream);

Error EMULATED(MemPoolCreate)(Pool** pool, const EMULATED(MemPoolProps) * properties);
Error EMULATED(MemPoolSetAttribute)(Pool* pool, EMULATED(MemPoolAttr) which, void* value);
Error EMULATED(MemPoolGetAttribute)(Pool* pool, EMULATED(MemPoolAttr) which, void* value);
Error EMULATED(MemPoolSetAccess)(Pool* pool, const EMULATED(MemAccessDesc) * access,
                                 std::size_t count);
Error EMULATED(MemPoolTrimTo)(Pool* pool, std::size_t kept);
Error EMULATED(MallocFromPoolAsync)(void** block, std::size_t bytes, Pool* pool, Queue* stream);
Error EMULATED(MallocAsync)(void** block, std::size_t bytes, Queue* stream);
Error EMULATED(FreeAsync)(void* block, Queue* stream);

}  // namespace calls
}  // namespace emulator

using namespace emulator::calls;
// NOLINTEND(readability-identifier-naming, performance-enum-size, performance-no-int-to-ptr)
