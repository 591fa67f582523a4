// What only HIP has, and ROCTx.
#include <hip/hip_runtime_api.h>

#include "tests/emulator/machine.hpp"

using namespace emulator;

// NOLINTBEGIN(readability-identifier-naming)
hipError_t hipHostMalloc(void** block, std::size_t bytes, unsigned flags) {
  if (flags != (hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent))
    fail("memory was pinned for one device only, or not as coherent");
  return allocate_pinned(block, bytes);
}

hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device) {
  const Call call;
  *device = stream->device;
  return Call::answer(stream->is_destroyed ? hipErrorInvalidValue : success);
}

hipError_t hipStreamWriteValue32(hipStream_t stream, void* word, std::uint32_t value,
                                 unsigned /*flags*/) {
  return write_word(stream, static_cast<std::uint32_t*>(word), value);
}

hipError_t hipStreamWaitValue32(hipStream_t stream, void* word, std::uint32_t value,
                                unsigned /*flags*/, std::uint32_t /*mask*/) {
  return await_word(stream, static_cast<std::uint32_t*>(word), value);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  Call call;
  *attributes = {};
  if (const Block* block = call.find(pointer)) {
    const hipMemoryType on_host =
        block->kind == Kind::managed ? hipMemoryTypeManaged : hipMemoryTypeHost;
    *attributes = {block->kind == Kind::device ? hipMemoryTypeDevice : on_host, block->device};
  }
  return Call::answer();
}

hipError_t hipMemGetAddressRange(void** base, std::size_t* bytes, void* pointer) {
  Call call;
  const Block* block = call.find(pointer);
  if (block == nullptr) return Call::answer(hipErrorInvalidValue);
  *base = block->kind == Kind::registered ? nullptr : block->start;
  *bytes = block->bytes;
  return Call::answer();
}

// There is no virtual memory.
hipError_t hipMemGetAccess(unsigned long long* /*access*/, const hipMemLocation* /*location*/,
                           void* /*pointer*/) {
  return Call::answer(hipErrorInvalidValue);
}

extern "C" int roctxRangePushA(const char* name) {
  note_range(std::string{name} + '(');
  return 0;
}

extern "C" int roctxRangePop() {
  note_range(")");
  return 0;
}
// NOLINTEND(readability-identifier-naming)
