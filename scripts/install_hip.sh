# shellcheck shell=bash
# HIP for ./dev: the machine's ROCm, or else enough of it in .dev/ to compile and link.

amd_headers=$PWD/.dev/hip-amd/headers
unpack_amd_headers() { unpack_debian "$amd_headers" forky "libamdhip64-dev librocprim-dev"; }

has_rocm() { [ -n "${HIPCXX:-}" ] || [ -d "${ROCM_PATH:-/opt/rocm}/include/hip" ]; }

# Adds to `settings`. Debian's clang and HIP headers, with conda-forge's runtime and device libraries.
need_hip_for_amd() {
  ! has_rocm || return 0
  local runtime=$PWD/.dev/hip-amd/runtime headers=$amd_headers
  need_packages clang-19 clang-tools-19 lld-19 llvm-19 libclang-rt-19-dev
  need_conda_packages "$runtime" hip-runtime-amd=6.3.3 rocm-device-libs=6.4.3
  unpack_amd_headers
  settings+=(
    -DCMAKE_HIP_COMPILER="$(command -v clang++-19)" -DCMAKE_HIP_COMPILER_ROCM_ROOT="$runtime"
    -DCMAKE_HIP_FLAGS="--rocm-path=$headers/usr --rocm-device-lib-path=$runtime/lib/amdgcn/bitcode -L$runtime/lib"
    -DQFERRY_HIP_INCLUDE_DIR="$headers/usr/include"
    # That runtime needs the C++ library beside it, so programs must load it and not the system's.
    -DCMAKE_EXE_LINKER_FLAGS="-L$runtime/lib -Wl,-rpath,$runtime/lib"
  )
}

# Adds to `settings`. Debian 13 has the last headers with HIP's NVIDIA platform that it ships: 5.7.
need_hip_for_nvidia() {
  [ ! -d "${HIP_PATH:-${ROCM_PATH:-/opt/rocm}}/include/hip/nvidia_detail" ] || return 0
  local headers=$PWD/.dev/hip-nvidia
  unpack_debian "$headers" trixie libamdhip64-dev drop_what_cuda_13_changed
  settings+=(-DQFERRY_HIP_INCLUDE_DIR="$headers/usr/include")
}

# These wrappers do not compile with CUDA 13, and qferry uses none of them.
drop_what_cuda_13_changed() {
  local calls='cudaMemAdvise|cudaMemPrefetchAsync|cuCtxCreate|cudaLaunchCooperativeKernelMultiDevice'
  calls+='|cudaGraph(Add|Remove|NodeGet)Dependencies|cudaGraphGetEdges|cudaGraphNodeGetDependentNodes'
  calls+='|cuStreamGetCaptureInfo_v2|cudaStreamUpdateCaptureDependencies'
  local fields='clockRate|memoryClockRate|computeMode|cooperativeMultiDeviceLaunch|kernelExecTimeoutEnabled'
  sed -Ezi -e "s/hipCU[A-Za-z]+\(\s*($calls)\([^;]*;/hipErrorNotSupported;/g" \
    -e "s/[^\n]*cdprop\.($fields)[^\n]*//g" \
    -e 's/cdattr = cudaDevAttrCooperativeMultiDeviceLaunch;/return hipErrorNotSupported;/' \
    "$1/usr/include/hip/nvidia_detail/nvidia_hip_runtime_api.h"
}
