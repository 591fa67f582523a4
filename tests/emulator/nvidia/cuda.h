// The driver's entries that the backend looks up, under the names that the driver's library has.
#pragma once

#include "tests/emulator/runtime.hpp"

enum CUresult { CUDA_SUCCESS, CUDA_ERROR_UNKNOWN };
enum CUpointer_attribute {
  CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
  CU_POINTER_ATTRIBUTE_IS_MANAGED,
  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
};
enum : unsigned { CU_MEMORYTYPE_HOST = 1, CU_MEMORYTYPE_DEVICE };
enum : unsigned { CU_STREAM_MEM_OP_WRITE_VALUE_32, CU_STREAM_MEM_OP_WAIT_VALUE_32 };
enum : unsigned { CU_STREAM_WAIT_VALUE_GEQ };

using CUdevice = int;
/// It points to its device's ordinal.
using CUcontext = int*;
using CUstream = cudaStream_t;
using CUevent = cudaEvent_t;
using CUdeviceptr = unsigned long long;
using CUmemGenericAllocationHandle = unsigned long long;

union CUstreamBatchMemOpParams {
  struct {
    unsigned operation;
    CUdeviceptr address;
    std::uint32_t value;
    unsigned flags;
  } writeValue, waitValue;
};

#define cuMemGetAddressRange cuMemGetAddressRange_v2
#define cuStreamBatchMemOp cuStreamBatchMemOp_v2

extern "C" {
CUresult cuGetErrorString(CUresult error, const char** text);
CUresult cuDeviceGet(CUdevice* device, int ordinal);
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device);
CUresult cuCtxGetCurrent(CUcontext* context);
CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuCtxRecordEvent(CUcontext context, CUevent event);
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context);
CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams* steps,
                            unsigned flags);
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers,
                                CUdeviceptr pointer);
CUresult cuMemGetAddressRange(CUdeviceptr* base, std::size_t* bytes, CUdeviceptr pointer);
CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address);
CUresult cuMemRelease(CUmemGenericAllocationHandle handle);
}
