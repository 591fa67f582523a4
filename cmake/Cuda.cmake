# nvcc and CUDA's runtime, for the CUDA backend and for HIP on NVIDIA.
qferry_find_nvcc(has_nvcc)
if(NOT has_nvcc)
  message(FATAL_ERROR "This backend needs nvcc. Put it on the PATH, set CUDACXX, or use -DBACKEND=CPU.")
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  include(${CMAKE_CURRENT_LIST_DIR}/CudaArchitectures.cmake)
  qferry_default_cuda_architectures(CMAKE_CUDA_ARCHITECTURES)
endif()

set(qferry_kernel_language CUDA)
set(qferry_kernel_options --expt-relaxed-constexpr)  # as HIP has it: kernels may call what is constexpr
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
set(qferry_vendor_libraries ${CUDAToolkit_LIBRARY_DIR})
set(CMAKE_CUDA_STANDARD 20)
# CMake before 3.25.2 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

set(CMAKE_CUDA_RUNTIME_LIBRARY None)
target_link_libraries(qferry_vendor INTERFACE CUDA::cudart_static ${CMAKE_DL_LIBS})
