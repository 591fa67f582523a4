// For clang-tidy to read, as plain C++, the examples and benchmarks that need the real toolkit.
#pragma once

#include <cuda_runtime.h>
#include <device_launch_parameters.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define __launch_bounds__(...)
void __syncthreads();
void __syncwarp();
void __nanosleep(unsigned);
extern "C" void __sincosf(float, float*, float*) noexcept;
template <class T>
T __shfl_xor_sync(unsigned, T, int);
int __all_sync(unsigned, int);
template <class T>
T atomicAdd(T*, T);
template <class T>
T atomicMax(T*, T);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
