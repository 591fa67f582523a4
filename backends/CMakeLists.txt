set(cpu_kernels cpu/grid.cpp cpu/layered.cpp cpu/normalise.cpp cpu/pauli.cpp cpu/product.cpp
  cpu/slopes.cpp)
target_sources(qferry PRIVATE cpu/device.cpp cpu/queue.cpp cpu/stream.cpp ${cpu_kernels}
  cpu/checker/device.cpp cpu/checker/heap.cpp cpu/checker/history.cpp cpu/checker/kernels.cpp
  cpu/checker/line.cpp cpu/checker/stream.cpp cpu/checker/world.cpp)
# The kernels rely on the vectoriser, which older compilers run only at -O3.
set_source_files_properties(${cpu_kernels} TARGET_DIRECTORY qferry PROPERTIES
  COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-fno-math-errno")

if(qferry_backend STREQUAL "CPU")
  target_sources(qferry PRIVATE no_gpu.cpp)
  return()
endif()

target_sources(qferry PRIVATE ${vendor_folder}/trace.cpp)
qferry_add_gpu_sources(qferry ${vendor_folder}/vendor.cpp
  gpu/device.cpp gpu/errors.cpp gpu/host_tasks.cpp gpu/pointer_query.cpp gpu/stream.cpp
  gpu/grid_gather.cu gpu/grid_values.cu gpu/iqp.cu gpu/layered.cu gpu/normalise.cu gpu/pauli.cu
  gpu/product.cu gpu/product_slopes.cu gpu/slopes.cu gpu/strided_copy.cu)
target_link_libraries(qferry PRIVATE $<BUILD_INTERFACE:qferry_vendor>)
if(qferry_hip_platform STREQUAL "nvidia")
  target_sources(qferry PRIVATE hip/nvidia_driver.cpp)
endif()
