// What only CUDA has: its driver with its contexts, and NVTX.
#include <cuda.h>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <bit>
#include <span>

#include "tests/emulator/machine.hpp"

using namespace emulator;

namespace {

CUcontext context_of(int device) {
  static std::array<int, device_count> contexts{0, 1};
  return device == no_device ? nullptr : &contexts.at(device);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter)
cudaError_t cudaHostAlloc(void** block, std::size_t bytes, unsigned flags) {
  if ((flags & cudaHostAllocPortable) == 0) fail("memory was pinned for one device only");
  return allocate_pinned(block, bytes);
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  *id = Call{}.own_queue(stream).id;
  return success;
}

int nvtxRangePushA(const char* name) {
  note_range(std::string{name} + '(');
  return 0;
}

int nvtxRangePop() {
  note_range(")");
  return 0;
}

CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = "a failure";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = context_of(device);
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = context_of(this_thread_state().device);
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  this_thread_state().device = context == nullptr ? no_device : *context;
  return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  Call call;
  Call::require_current(*context);
  if (call.spoils_captures(true)) return CUDA_ERROR_UNKNOWN;
  *event = {event->device, call.mark_device()};
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  *context = context_of(Call{}.queue_of(stream).device);
  return CUDA_SUCCESS;
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams* steps,
                            unsigned /*flags*/) {
  for (const CUstreamBatchMemOpParams& each : std::span{steps, count}) {
    const auto& step = each.writeValue;
    const auto queue = step.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32 ? write_word : await_word;
    queue(stream, std::bit_cast<std::uint32_t*>(step.address), step.value);
  }
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers,
                                CUdeviceptr pointer) {
  Call call;
  std::array<int, 3> facts{};
  if (const Block* block = call.find(std::bit_cast<void*>(pointer))) {
    const bool is_pinned = block->kind == Kind::pinned || block->kind == Kind::registered;
    facts = {static_cast<int>(is_pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE),
             block->kind == Kind::managed ? 1 : 0, block->device};
  }
  for (unsigned i = 0; i < count; ++i) *static_cast<int*>(answers[i]) = facts.at(attributes[i]);
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, std::size_t* bytes, CUdeviceptr pointer) {
  Call call;
  const Block* block = call.find(std::bit_cast<void*>(pointer));
  if (block == nullptr || this_thread_state().device == no_device) return CUDA_ERROR_UNKNOWN;
  *base = std::bit_cast<CUdeviceptr>(block->start);
  *bytes = block->bytes;
  return CUDA_SUCCESS;
}

// There is no virtual memory.
CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* /*handle*/, void* /*address*/) {
  return CUDA_ERROR_UNKNOWN;
}
CUresult cuMemRelease(CUmemGenericAllocationHandle /*handle*/) { return CUDA_ERROR_UNKNOWN; }
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
