set(cpu_kernels cpu/cholesky.cpp cpu/fidelity.cpp cpu/grid.cpp cpu/layered.cpp cpu/normalise.cpp
  cpu/pauli.cpp cpu/product.cpp cpu/shards.cpp cpu/slopes.cpp)
target_sources(qferry PRIVATE cpu/device.cpp cpu/lapack.cpp cpu/linalg.cpp cpu/queue.cpp cpu/stream.cpp
  ${cpu_kernels}
  cpu/checker/device.cpp cpu/checker/heap.cpp cpu/checker/history.cpp cpu/checker/kernels.cpp
  cpu/checker/line.cpp cpu/checker/stream.cpp cpu/checker/world.cpp)
# The kernels rely on the vectoriser, which older compilers run only at -O3.
set_source_files_properties(${cpu_kernels} TARGET_DIRECTORY qferry PROPERTIES
  COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-fno-math-errno")
# Apart, so that ccache can serve the rest to every backend's build.
set_source_files_properties(no_gpu.cpp cuda/trace.cpp hip/trace.cpp TARGET_DIRECTORY qferry PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)

if(qferry_backend STREQUAL "CPU")
  target_sources(qferry PRIVATE no_gpu.cpp)
  return()
endif()

target_sources(qferry PRIVATE ${vendor_folder}/trace.cpp)
qferry_add_gpu_sources(qferry ${vendor_folder}/vendor.cpp
  gpu/blas.cpp gpu/device.cpp gpu/errors.cpp gpu/free_watch.cpp gpu/handle_pool.cpp
  gpu/host_tasks.cpp gpu/pointer_query.cpp gpu/stream.cpp
  gpu/factors.cu gpu/fidelity.cu gpu/grid_gather.cu gpu/grid_values.cu gpu/iqp.cu gpu/layered.cu
  gpu/normalise.cu gpu/pauli.cu gpu/product.cu gpu/product_slopes.cu gpu/row_cholesky.cu
  gpu/shards.cu gpu/slopes.cu gpu/small_cholesky.cu gpu/strided_copy.cu)
# Where the vendor's BLAS and solver are looked for last.
set_source_files_properties(gpu/blas.cpp TARGET_DIRECTORY qferry PROPERTIES
  COMPILE_DEFINITIONS QFERRY_VENDOR_LIBRARIES="${qferry_vendor_libraries}")
target_link_libraries(qferry PRIVATE $<BUILD_INTERFACE:qferry_vendor>)
if(qferry_hip_platform STREQUAL "nvidia")
  target_sources(qferry PRIVATE hip/nvidia_driver.cpp)
endif()
