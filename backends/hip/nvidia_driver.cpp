// HIP's NVIDIA platform calls the driver by name. These private entries pass its calls on, so that
// the library needs no driver in order to load.
#pragma GCC visibility push(hidden)
#include <cuda.h>
#pragma GCC visibility pop

#include "backends/cuda/driver.hpp"

// The name is expanded first: cuda.h maps some to a later version's symbol.
#define QFERRY_QUOTED(symbol) #symbol
#define QFERRY_PASS_ON(name, ...)                                                                \
  static const qferry::hal::gpu::vendor::DriverEntry<decltype(name)> entry{QFERRY_QUOTED(name)}; \
  return entry.call(__VA_ARGS__)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUresult cuCtxGetDevice(CUdevice* device) { QFERRY_PASS_ON(cuCtxGetDevice, device); }
CUresult cuCtxPopCurrent(CUcontext* context) { QFERRY_PASS_ON(cuCtxPopCurrent, context); }
CUresult cuCtxPushCurrent(CUcontext context) { QFERRY_PASS_ON(cuCtxPushCurrent, context); }
CUresult cuMemGetAddressRange(CUdeviceptr* base, std::size_t* size, CUdeviceptr address) {
  QFERRY_PASS_ON(cuMemGetAddressRange, base, size, address);
}
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { QFERRY_PASS_ON(cuMemRelease, handle); }
CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  QFERRY_PASS_ON(cuMemRetainAllocationHandle, handle, address);
}
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  QFERRY_PASS_ON(cuStreamGetCtx, stream, context);
}
CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr word, cuuint32_t value, unsigned flags) {
  QFERRY_PASS_ON(cuStreamWaitValue32, stream, word, value, flags);
}
CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr word, cuuint32_t value, unsigned flags) {
  QFERRY_PASS_ON(cuStreamWriteValue32, stream, word, value, flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
