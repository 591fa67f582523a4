// The runtime's entries that the backend links to.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "tests/fake_cuda/machine.hpp"

using namespace fake_cuda;

namespace {

cudaError_t use(cudaStream_t stream, const char* call) {
  return machine().require_current(machine().device_of(stream), call);
}

cudaError_t use_object(void* handle, const char* call) {
  return machine().require_current(object_of(handle).device, call);
}

/// A call that needs some device to be current.
cudaError_t use_any(const char* call) { return machine().require_current(Machine::current, call); }

cudaError_t queue(cudaStream_t stream, const std::string& work) {
  machine().log.push_back(std::to_string(machine().device_of(stream)) + ": " + work);
  return use(stream, work.c_str());
}

template <class Handle>
cudaError_t create(Handle* handle, const char* call) {
  *handle = reinterpret_cast<Handle>(machine().make_object());
  return use_any(call);
}

int holder_of(const void* pointer) {
  const auto* block = machine().find(pointer);
  return block == nullptr ? no_device : block->second.device;
}

/// There is no peer access.
bool is_reachable(const void* pointer) {
  return holder_of(pointer) == no_device || holder_of(pointer) == Machine::current;
}

void release(void* block) {
  machine().blocks.erase(static_cast<char*>(block));
  std::free(block);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(machine().last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return machine().last_error; }
const char* cudaGetErrorName(cudaError_t /*error*/) { return "cudaErrorFake"; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "a fake failure"; }
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* /*mode*/) {
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = device_count;
  return cudaSuccess;
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*ordinal*/) {
  *properties = {};
  properties->totalGlobalMem = std::size_t{1} << 30;
  return cudaSuccess;
}
cudaError_t cudaDeviceSynchronize() { return queue(nullptr, "sync the device"); }
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = std::size_t{1} << 30;
  return use_any(__func__);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return create(stream, __func__);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return use(stream, __func__); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return use(stream, __func__); }
cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  const auto sentinel = reinterpret_cast<std::uintptr_t>(stream);
  *id = sentinel <= 2 ? sentinel : object_of(stream).id;
  return use(stream, __func__);
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = cudaStreamCaptureStatusNone;
  return use(stream, __func__);
}
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return queue(stream, "wait for " + std::to_string(object_of(event).device));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return create(event, __func__);
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const cudaError_t result = use_object(event, __func__);
  return result != cudaSuccess ? result : queue(stream, "record");
}
cudaError_t cudaEventQuery(cudaEvent_t event) { return use_object(event, __func__); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return use_object(event, __func__); }

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  create(pool, __func__);
  return machine().require_current(properties->location.id, __func__);
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr /*which*/,
                                    void* /*value*/) {
  return use_object(pool, __func__);
}
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr /*which*/,
                                    void* /*value*/) {
  return use_object(pool, __func__);
}
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, std::size_t /*kept*/) {
  return use_object(pool, __func__);
}
cudaError_t cudaMallocFromPoolAsync(void** block, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  *block = machine().allocate(bytes, object_of(pool).device);
  const cudaError_t result = use_object(pool, __func__);
  return result != cudaSuccess ? result : use(stream, __func__);
}
cudaError_t cudaFreeAsync(void* block, cudaStream_t stream) {
  if (holder_of(block) != Machine::current) return machine().reject("freeing a stranger's block");
  release(block);
  return queue(stream, "free");
}
cudaError_t cudaMalloc(void** block, std::size_t bytes) {
  ++machine().creations;
  *block = machine().allocate(bytes, Machine::current);
  return use_any(__func__);
}
cudaError_t cudaHostAlloc(void** block, std::size_t bytes, unsigned flags) {
  if ((flags & cudaHostAllocPortable) == 0) return machine().reject("pinning for one device only");
  ++machine().creations;
  *block = machine().allocate(bytes, no_device);
  return use_any(__func__);
}
cudaError_t cudaFreeHost(void* block) {
  release(block);
  return use_any(__func__);
}

cudaError_t cudaMemsetAsync(void* target, int value, std::size_t bytes, cudaStream_t stream) {
  if (!is_reachable(target)) return machine().reject("filling another device's memory");
  std::memset(target, value, bytes);
  return queue(stream, "fill");
}
cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes,
                            cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  if (!is_reachable(target) || !is_reachable(source)) {
    return machine().reject("a plain copy of another device's memory");
  }
  std::memcpy(target, source, bytes);
  return queue(stream, "copy");
}
cudaError_t cudaMemcpyPeerAsync(void* target, int target_device, const void* source,
                                int source_device, std::size_t bytes, cudaStream_t stream) {
  if (holder_of(target) != target_device || holder_of(source) != source_device) {
    return machine().reject("a peer copy that names the wrong devices");
  }
  if (machine().fail_peer_copies) return machine().last_error = cudaErrorUnknown;
  std::memcpy(target, source, bytes);
  return queue(stream, "peer copy");
}
cudaError_t cudaLaunchKernel(const void* /*kernel*/, dim3 /*blocks*/, dim3 /*threads*/,
                             void** /*arguments*/, std::size_t /*shared*/, cudaStream_t stream) {
  return queue(stream, "kernel");
}

// What nvcc's generated code refers to.
void* __cudaRegisterFatBinary() { return nullptr; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction() {}
void __cudaRegisterVar() {}
void __cudaInitModule() {}
void __cudaPopCallConfiguration() {}
void __cudaGetKernel() {}
void __cudaLaunchKernel() {}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
