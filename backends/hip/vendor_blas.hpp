// hipBLAS and hipSOLVER by their binary interface, so that a build needs neither.
#pragma once

#ifdef __HIP_PLATFORM_NVIDIA__
#include "backends/cuda/vendor_blas.hpp"
#else

#include <hip/hip_version.h>

#include <string>
#include <vector>

namespace qferry::hal::gpu::vendor {

// By the runtime's version, since each brings the runtime that it was built for.
inline std::vector<std::string> blas_files() {
  return {HIP_VERSION_MAJOR < 7 ? "libhipblas.so.2" : "libhipblas.so.3", "libhipblas.so"};
}
inline std::vector<std::string> solver_files() {
  return {HIP_VERSION_MAJOR < 7 ? "libhipsolver.so.0" : "libhipsolver.so.1", "libhipsolver.so"};
}
inline constexpr const char* library_advice =
    "install ROCm's hipBLAS and hipSOLVER, and put them on LD_LIBRARY_PATH";

inline constexpr const char* blas_prefix = "hipblas";
inline constexpr const char* blas_suffix = "";
inline constexpr const char* solver_prefix = "hipsolverDn";

inline constexpr int as_it_is = 111;
inline constexpr int transposed = 112;
inline constexpr int conjugated = 113;
inline constexpr int lower = 122;
inline constexpr int upper = 121;
inline constexpr int on_left = 141;
inline constexpr int on_right = 142;
inline constexpr int any_diagonal = 131;
// As of ROCm 7. No AMD device has_byte_products yet, since none has been measured.
inline constexpr int of_int8 = 3;
inline constexpr int of_int32 = 10;
inline constexpr int in_int32 = 9;
inline constexpr int any_algorithm = 160;
inline constexpr bool counts_workspace_in_bytes = true;
inline constexpr int blas_lacks_memory = 2;
inline constexpr int solver_lacks_memory = 2;

}  // namespace qferry::hal::gpu::vendor

#endif
