# Takes the place of the vendor's compiler and runtime, so that backends/gpu and the vendor's own
# folder run on the CPU. For tests alone: such a build installs nothing.
if(SKBUILD OR NOT QFERRY_TESTS)
  message(FATAL_ERROR "QFERRY_EMULATE is only for the tests.")
endif()
find_package(Boost REQUIRED CONFIG COMPONENTS context)
find_package(Threads REQUIRED)

set(qferry_kernel_language CXX)
# The backend looks for these files by name, and finds them already loaded.
if(qferry_backend STREQUAL "CUDA")
  set(vendor nvidia)
  set(compiler_macro __CUDACC__)
  set(runtime_file cuda 1)
  set(blas_file cublas 13)
  set(solver_file cusolver 12)
else()
  set(vendor amd)
  set(compiler_macro __HIP__)
  set(runtime_file emulated_hip 6)
  set(blas_file hipblas 2)
  set(solver_file hipsolver 0)
endif()

install(CODE "message(FATAL_ERROR \"A build with QFERRY_EMULATE is not for installing.\")")

function(add_emulated_library target file version)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} SOVERSION ${version} UNITY_BUILD OFF
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulator)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_link_libraries(${target} PRIVATE qferry_internal)
endfunction()

set(here ${CMAKE_CURRENT_LIST_DIR})
add_emulated_library(emulated_runtime ${runtime_file} ${here}/launch.cpp ${here}/machine.cpp
  ${here}/memory.cpp ${here}/pools.cpp ${here}/settings.cpp ${here}/sort.cpp ${here}/streams.cpp
  ${here}/${vendor}/vendor.cpp)
target_include_directories(emulated_runtime PUBLIC ${here}/${vendor})
target_link_libraries(emulated_runtime PRIVATE Boost::context Threads::Threads)
if(vendor STREQUAL "amd")
  target_compile_definitions(emulated_runtime PUBLIC __HIP_PLATFORM_AMD__)
endif()
foreach(library blas solver)
  add_emulated_library(emulated_${library} ${${library}_file} ${here}/blas.cpp)
  target_include_directories(emulated_${library} PRIVATE include backends/${vendor_folder})
  target_link_libraries(emulated_${library} PRIVATE emulated_runtime)
endforeach()
target_link_libraries(qferry_vendor INTERFACE emulated_runtime emulated_blas emulated_solver ${CMAKE_DL_LIBS})

# Only the kernels and the file readers are sanitized, so that ccache serves the rest from the CPU's build.
set(sanitizers -fsanitize=address,alignment,bounds,integer-divide-by-zero,shift-exponent)
set(qferry_reader_options -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -Wno-maybe-uninitialized)
# An old kind of path comes before LD_LIBRARY_PATH, which may lead to a real driver.
add_link_options(${sanitizers} LINKER:--no-as-needed,--disable-new-dtags)
set(qferry_kernel_options -O1 -g1 ${sanitizers} -fno-sanitize-recover=all -fno-strict-aliasing
  -Wno-unknown-pragmas -Wno-pedantic -Wno-shadow -Wno-maybe-uninitialized
  -D${compiler_macro} -include ${here}/builtins.hpp
  # AddressSanitizer does not know of the fibers' stacks.
  $<IF:$<CXX_COMPILER_ID:GNU>,--param=asan-use-after-return=0,-fsanitize-address-use-after-return=never>)
