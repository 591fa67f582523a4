// cuBLAS and cuSOLVER by their binary interface, so that a build needs neither.
#pragma once

#include <string>
#include <vector>

#include "backends/gpu/runtime/vendor.hpp"

namespace qferry::hal::gpu::vendor {

inline std::vector<std::string> blas_files() {
  return {"libcublas.so." + std::to_string(CUDART_VERSION / 1000)};
}
inline std::vector<std::string> solver_files() {
  return {"libcusolver.so." + std::to_string(CUDART_VERSION / 1000 - 1)};
}
inline constexpr const char* library_advice =
    "install the CUDA toolkit's cuBLAS and cuSOLVER, and put them on LD_LIBRARY_PATH";

inline constexpr const char* blas_prefix = "cublas";
inline constexpr const char* blas_suffix = "_v2";
inline constexpr const char* solver_prefix = "cusolverDn";

inline constexpr int as_it_is = 0;
inline constexpr int transposed = 1;
inline constexpr int conjugated = 2;
inline constexpr int lower = 0;
inline constexpr int upper = 1;
inline constexpr int on_left = 0;
inline constexpr int on_right = 1;
inline constexpr int any_diagonal = 0;
inline constexpr int of_int8 = 3;
inline constexpr int of_int32 = 10;
inline constexpr int in_int32 = 72;
inline constexpr int any_algorithm = -1;
inline constexpr bool counts_workspace_in_bytes = false;
inline constexpr int blas_lacks_memory = 3;
inline constexpr int solver_lacks_memory = 2;

}  // namespace qferry::hal::gpu::vendor
