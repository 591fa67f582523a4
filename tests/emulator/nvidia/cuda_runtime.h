// What only CUDA's runtime has.
#pragma once

#include "tests/emulator/runtime.hpp"

#define CUDART_VERSION 13000

using cudaDeviceProp = emulator::Properties;
enum : unsigned { cudaHostAllocPortable = 1, cudaHostAllocMapped = 2 };

cudaError_t cudaHostAlloc(void** block, std::size_t bytes, unsigned flags);
inline cudaError_t cudaFreeHost(void* block) { return cudaFree(block); }
cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id);
