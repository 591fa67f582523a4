#include "backends/gpu/runtime/vendor.hpp"

#include <cuda.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "backends/cuda/driver.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::hal::gpu::vendor {
namespace {

using detail::concat;

struct Driver {
  DriverEntry<decltype(cuGetErrorString)> error_string{"cuGetErrorString"};
  DriverEntry<decltype(cuDeviceGet)> device{"cuDeviceGet"};
  DriverEntry<decltype(cuDevicePrimaryCtxRetain)> retain_primary{"cuDevicePrimaryCtxRetain"};
  DriverEntry<decltype(cuCtxGetCurrent)> get_context{"cuCtxGetCurrent"};
  DriverEntry<decltype(cuCtxSetCurrent)> set_context{"cuCtxSetCurrent"};
  DriverEntry<CUresult(CUstream, CUcontext*)> stream_context{"cuStreamGetCtx"};
  DriverEntry<decltype(cuPointerGetAttributes)> pointer_attributes{"cuPointerGetAttributes"};
  DriverEntry<decltype(cuMemGetAddressRange)> address_range{"cuMemGetAddressRange_v2"};
  DriverEntry<decltype(cuMemRetainAllocationHandle)> retain_mapping{"cuMemRetainAllocationHandle"};
  DriverEntry<decltype(cuMemRelease)> release_mapping{"cuMemRelease"};
  DriverEntry<decltype(cuStreamBatchMemOp)> word_operations{"cuStreamBatchMemOp_v2"};
};

/// Every call into CUDA asks for this first, through a DeviceScope.
const Driver& driver() {
  if (is_forked()) throw DeviceError{after_fork};
  static const Driver functions;
  return functions;
}

using gpu::check;

void check(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  driver().error_string.call(result, &text);
  throw DeviceError{concat("CUDA failed while ", action, ": ", text != nullptr ? text : "unknown")};
}

/// Retained on first use and for good. Two threads that race only retain it twice.
CUcontext primary_context(int ordinal) {
  static std::array<std::atomic<CUcontext>, 256> contexts{};
  std::atomic<CUcontext>& known = contexts.at(static_cast<std::size_t>(ordinal));
  CUcontext context = known;
  if (context == nullptr) {
    CUdevice device = 0;
    check(driver().device.call(&device, ordinal), "finding a device");
    check(driver().retain_primary.call(&context, device), "starting a device");
    known = context;
  }
  return context;
}

}  // namespace

std::string error_text(cudaError_t error) {
  if (error == cudaErrorInsufficientDriver) {
    return concat("no NVIDIA driver, or one too old for CUDA ", CUDART_VERSION / 1000);
  }
  if (error == cudaErrorInitializationError) return concat("initialisation failed; ", after_fork);
  if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorUnsupportedPtxVersion) {
    return "this build has no kernels for the GPU; add it to CMAKE_CUDA_ARCHITECTURES";
  }
  return concat(cudaGetErrorString(error), " (", cudaGetErrorName(error), ")");
}

std::string versions() {
  const auto text = [](auto ask) {
    int version = 0;
    check(ask(&version), "reading a version");
    return concat(version / 1000, '.', version % 1000 / 10);
  };
  return concat("CUDA runtime ", text(cudaRuntimeGetVersion), ", driver for CUDA ",
                text(cudaDriverGetVersion));
}

void add_facts(DeviceFacts& facts, const cudaDeviceProp& properties) {
  facts.has_pool = properties.memoryPoolsSupported != 0;  // some virtual GPUs have none
  facts.has_managed_memory = properties.concurrentManagedAccess != 0;
  // The A100, H100 and B200. The others' tensor cores have too small a lead.
  facts.has_byte_products =
      properties.major >= 8 && properties.major <= 10 && properties.minor == 0;
}

DeviceScope::DeviceScope(int ordinal) {
  CUcontext wanted = primary_context(ordinal);
  CUcontext current = nullptr;
  check(driver().get_context.call(&current), "reading the current context");
  if (current == wanted) return;
  check(driver().set_context.call(wanted), "selecting a device");
  previous_ = current;
  switched_ = true;
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the driver
DeviceScope::~DeviceScope() {
  if (switched_ && !is_forked()) driver().set_context.call(static_cast<CUcontext>(previous_));
}

void require_own_stream(int ordinal, cudaStream_t stream) {
  const DeviceScope scope{ordinal};
  CUcontext context = nullptr;
  if (driver().stream_context.call(stream, &context) != CUDA_SUCCESS ||
      context != primary_context(ordinal)) {
    throw InvalidArgument{concat("the stream ", stream, " is not of cuda:", ordinal,
                                 "'s primary context; it belongs to another device or context")};
  }
}

void destroy_stream(int ordinal, cudaStream_t stream) {
  const DeviceScope scope{ordinal};
  check(cudaStreamDestroy(stream), "destroying a stream");
}

void sync_device() { check(cudaDeviceSynchronize(), "running queued work"); }

bool record_all(int ordinal, cudaEvent_t event) {
  static const auto record =  // of drivers from 555 on
      reinterpret_cast<CUresult (*)(CUcontext, CUevent)>(find_in_driver("cuCtxRecordEvent"));
  if (record != nullptr) check(record(primary_context(ordinal), event), "recording an event");
  return record != nullptr;
}

std::uint64_t stream_id(cudaStream_t stream) {
  unsigned long long id = 0;
  check(cudaStreamGetId(stream, &id), "identifying a stream");
  return id;
}

void raise_and_wait(cudaStream_t stream, std::uint32_t* word, std::uint32_t raised,
                    std::uint32_t awaited) {
  std::array<CUstreamBatchMemOpParams, 2> steps;
  std::memset(steps.data(), 0, sizeof steps);
  auto& write = steps[0].writeValue;
  auto& wait = steps[1].waitValue;
  write.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
  wait.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
  write.address = wait.address = reinterpret_cast<CUdeviceptr>(word);
  write.value = raised;
  wait.value = awaited;
  wait.flags = CU_STREAM_WAIT_VALUE_GEQ;
  check(driver().word_operations.call(stream, steps.size(), steps.data(), 0),
        "queueing a copy on the host");
}

PointerKind kind_of(const void* pointer) {
  unsigned type = 0;
  unsigned managed = 0;
  int ordinal = 0;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 3> answers{&type, &managed, &ordinal};
  check(driver().pointer_attributes.call(attributes.size(), attributes.data(), answers.data(),
                                         reinterpret_cast<CUdeviceptr>(pointer)),
        "classifying a pointer");
  if (type == 0) return {};
  if (managed != 0) return {MemoryKind::managed, ordinal};
  return {type == CU_MEMORYTYPE_HOST ? MemoryKind::pinned : MemoryKind::device, ordinal};
}

std::size_t bytes_left(const void* address) {
  const auto start = reinterpret_cast<CUdeviceptr>(address);
  CUdeviceptr base = 0;
  std::size_t size = 0;
  return driver().address_range.call(&base, &size, start) == CUDA_SUCCESS ? base + size - start : 0;
}

bool is_virtual_mapping(int /*ordinal*/, const void* address) {
  CUmemGenericAllocationHandle handle = 0;
  return driver().retain_mapping.call(&handle, const_cast<void*>(address)) == CUDA_SUCCESS &&
         driver().release_mapping.call(handle) == CUDA_SUCCESS;
}

}  // namespace qferry::hal::gpu::vendor
