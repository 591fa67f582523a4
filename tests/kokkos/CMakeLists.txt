if(NOT Kokkos_FOUND OR Kokkos_VERSION VERSION_LESS 4)
  add_skipped_test(Kokkos.All kokkos "needs Kokkos 4 or later: set Kokkos_ROOT, or run ./dev test kokkos")
  return()
endif()
foreach(space CUDA HIP)
  if(Kokkos_ENABLE_${space} AND NOT qferry_backend STREQUAL space)
    add_skipped_test(Kokkos.All kokkos "this Kokkos needs BACKEND=${space}")
    return()
  endif()
endforeach()

add_suite(qferry_kokkos_tests kokkos circuit_test.cpp environment.cpp grid_test.cpp linalg_test.cpp view_test.cpp)
target_link_libraries(qferry_kokkos_tests PRIVATE qferry::kokkos qferry_test_support)
if(Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP)
  target_sources(qferry_kokkos_tests PRIVATE gpu_space_test.cpp)
  # nvcc's generated host code uses GCC's extensions.
  set_source_files_properties(circuit_test.cpp environment.cpp grid_test.cpp linalg_test.cpp view_test.cpp gpu_space_test.cpp PROPERTIES
    COMPILE_OPTIONS -Wno-pedantic)
else()
  add_skipped_test(KokkosGpu.All kokkos "needs a Kokkos with CUDA or HIP")
endif()

add_library(qferry_kokkos_mistakes OBJECT EXCLUDE_FROM_ALL mistakes.cpp)
target_link_libraries(qferry_kokkos_mistakes PRIVATE qferry::kokkos)
target_compile_definitions(qferry_kokkos_mistakes PRIVATE QFERRY_TEST_MISTAKES)
add_test(NAME Kokkos.MistakesDoNotCompileAndAreNamed COMMAND ${CMAKE_COMMAND}
  -DBUILD=${PROJECT_BINARY_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cmake)
set_tests_properties(Kokkos.MistakesDoNotCompileAndAreNamed PROPERTIES LABELS kokkos)

add_outside_test(Kokkos.Example kokkos ${PROJECT_SOURCE_DIR}/examples/kokkos installed magnetisation
  "is 0\\.4553.* agrees with")

# Kokkos hands these to nvcc by a launcher of its own, which another one would defeat.
if(Kokkos_ENABLE_CUDA)
  set_target_properties(qferry_kokkos_tests qferry_kokkos_mistakes PROPERTIES CXX_COMPILER_LAUNCHER "")
  set_tests_properties(Kokkos.Example PROPERTIES ENVIRONMENT CMAKE_CXX_COMPILER_LAUNCHER=)
endif()
