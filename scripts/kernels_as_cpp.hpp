// Declares the GPU's built-ins, so that clang-tidy reads kernels as plain C++ with any toolkit.
#pragma once

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime.h>
#else
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#endif

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define __launch_bounds__(...)
#undef __shared__
#define __shared__ static

void __syncthreads();
void __syncwarp();
void __barrier_sync_count(unsigned, unsigned);
void __builtin_amdgcn_fence(int, const char*);
void __builtin_amdgcn_wave_barrier();
#ifndef __HIP_PLATFORM_AMD__
extern "C" void __sincosf(float, float*, float*) noexcept;
#endif
void sincospif(float, float*, float*);
long long clock64();
int __ffsll(long long);
int __float_as_int(float);
float __int_as_float(int);
int __double2hiint(double);
int __double2loint(double);
double __hiloint2double(int, int);
void sincospi(double, double*, double*);
template <class T>
T rsqrt(T);
template <class T>
T __shfl_xor_sync(unsigned, T, int);
template <class T>
T __shfl_xor(T, int, int);
template <class T>
T atomicAdd(T*, T);
template <class T>
T atomicMax(T*, T);
template <class T>
T atomicMin(T*, T);
template <class T>
T atomicOr(T*, T);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
