file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS common/*.cpp cpu/*.cpp checker/*.cpp)
target_sources(qferry PRIVATE ${host_sources})
file(GLOB cpu_kernels CONFIGURE_DEPENDS cpu/*/*.cpp)
list(FILTER cpu_kernels EXCLUDE REGEX "/cpu/runtime/[^/]*$")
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
file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS gpu/*.cpp gpu/*.cu)
qferry_add_gpu_sources(qferry ${vendor_folder}/vendor.cpp ${gpu_sources})
# The kernels in common/ are compiled a second time, under a name that a GPU's compiler takes.
file(GLOB_RECURSE common_kernels RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS common/*.cpp)
foreach(kernel IN LISTS common_kernels)
  file(CONFIGURE OUTPUT ${kernel}.cu CONTENT "#include \"backends/${kernel}\"\n")
  qferry_add_gpu_sources(qferry ${CMAKE_CURRENT_BINARY_DIR}/${kernel}.cu)
endforeach()
# Where the vendor's BLAS and solver are looked for last.
set_source_files_properties(gpu/linalg/blas.cpp TARGET_DIRECTORY qferry PROPERTIES
  COMPILE_DEFINITIONS QFERRY_VENDOR_LIBRARIES="${qferry_vendor_libraries}")
target_link_libraries(qferry PRIVATE $<BUILD_INTERFACE:qferry_vendor>)
if(qferry_hip_platform STREQUAL "nvidia")
  target_sources(qferry PRIVATE hip/nvidia_driver.cpp)
endif()
