// What only HIP's runtime has.
#pragma once

#include "hip/hip_version.h"
#include "tests/emulator/runtime.hpp"

using hipDeviceProp_t = emulator::Properties;
using hipDevice_t = int;
using hipDeviceptr_t = void*;

enum : unsigned { hipHostMallocPortable = 1, hipHostMallocMapped = 2, hipHostMallocCoherent = 4 };
enum : unsigned { hipStreamWaitValueGte };
enum hipMemoryType {
  hipMemoryTypeUnregistered,
  hipMemoryTypeHost,
  hipMemoryTypeDevice,
  hipMemoryTypeManaged
};

struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
};

hipError_t hipHostMalloc(void** block, std::size_t bytes, unsigned flags);
inline hipError_t hipHostFree(void* block) { return hipFree(block); }
hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device);
hipError_t hipStreamWriteValue32(hipStream_t stream, void* word, std::uint32_t value, unsigned flags);
hipError_t hipStreamWaitValue32(hipStream_t stream, void* word, std::uint32_t value, unsigned flags,
                                std::uint32_t mask);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer);
hipError_t hipMemGetAddressRange(void** base, std::size_t* bytes, void* pointer);
hipError_t hipMemGetAccess(unsigned long long* access, const hipMemLocation* location, void* pointer);
