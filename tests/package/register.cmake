# Outside projects, which are built with this build's toolchain.
set(toolchain ${CMAKE_CURRENT_BINARY_DIR}/toolchain.cmake)
set(settings "")
foreach(name CMAKE_CXX_COMPILER CMAKE_EXE_LINKER_FLAGS CMAKE_CUDA_COMPILER CMAKE_HIP_COMPILER
        CMAKE_HIP_COMPILER_ROCM_ROOT CMAKE_HIP_FLAGS CMAKE_HIP_PLATFORM QFERRY_HIP_INCLUDE_DIR Kokkos_DIR
        MPI_CXX_COMPILER QFERRY_JSON_INCLUDE_DIR)
  if(${name})
    string(APPEND settings "set(${name} [[${${name}}]] CACHE STRING \"\")\n")
  endif()
endforeach()
file(WRITE ${toolchain} "${settings}")

# Builds the project in `folder`, taking qferry in the given `way`, and runs its `program`.
function(add_outside_test name label folder way program expected)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND}
    -DPROJECT=${folder} -DWAY=${way} -DPROGRAM=${program} "-DEXPECTED=${expected}"
    -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${name} -DBUILD=${PROJECT_BINARY_DIR} -DTOOLCHAIN=${toolchain}
    -DGENERATOR=${CMAKE_GENERATOR} -DHAS_CLI=${QFERRY_CLI} -DBACKEND=${qferry_backend}
    -P ${PROJECT_SOURCE_DIR}/tests/package/check.cmake)
  set_tests_properties(${name} PROPERTIES LABELS ${label})
endfunction()

set(ways installed subdirectory)
if(DEFINED ENV{CI})
  list(REMOVE_ITEM ways subdirectory)
  add_skipped_test(Package.subdirectory package "compiles the library again, which CI has no time for")
endif()
foreach(way IN LISTS ways)
  add_outside_test(Package.${way} package ${CMAKE_CURRENT_LIST_DIR} ${way} outside
    "0\\.6,0. .0\\.8,0.*row 1: all values are zero")
endforeach()

find_program(QFERRY_FORTRAN_COMPILER NAMES $ENV{FC} gfortran)
if(QFERRY_FORTRAN_COMPILER)
  file(APPEND ${toolchain} "set(CMAKE_Fortran_COMPILER [[${QFERRY_FORTRAN_COMPILER}]] CACHE STRING \"\")\n")
  add_outside_test(Fortran.Example package ${PROJECT_SOURCE_DIR}/examples/fortran installed regression
    "largest error is 0\\.00")
  add_outside_test(Fortran.Calls package ${PROJECT_SOURCE_DIR}/tests/fortran installed calls_test "all passed")
else()
  add_skipped_test(Fortran package "needs gfortran, or a compiler in FC")
endif()

add_test(NAME Package.ExportsOnlyPublicNames COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
  -DLIBRARY=$<TARGET_FILE:qferry> -DHEADERS=${PROJECT_SOURCE_DIR}/include/qferry
  -P ${CMAKE_CURRENT_LIST_DIR}/exports.cmake)
set_tests_properties(Package.ExportsOnlyPublicNames PROPERTIES LABELS package)
