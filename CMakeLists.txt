cmake_minimum_required(VERSION 3.22)
project(qferry VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Data onto any GPU, at the memory's speed")

option(QFERRY_CLI "Build the qferry command (needs CLI11)" ${PROJECT_IS_TOP_LEVEL})
option(QFERRY_TESTS "Build the tests (needs GoogleTest)" ${PROJECT_IS_TOP_LEVEL})
option(QFERRY_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(QFERRY_BENCH "Build the library that bench/run.py drives" ${PROJECT_IS_TOP_LEVEL})
option(QFERRY_BLOSC "Read and write BLOSC grids, if c-blosc is found" ON)
option(QFERRY_ARROW "Read Parquet and Arrow files, if Apache Arrow is found" ON)
option(QFERRY_WERROR "Treat compiler warnings as errors" OFF)
option(QFERRY_AMD_LIMITS "For tests on NVIDIA: imitate 64-wide waves and 64 KiB of shared memory" OFF)
set(QFERRY_SANITIZE "" CACHE STRING "The value of -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

include(GNUInstallDirs)
include(cmake/ChooseBackend.cmake)
include(cmake/InternalOptions.cmake)
find_package(Threads REQUIRED)

# Shared, with CUDA's runtime inside it or the path to AMD's, so that a user needs only a C++ compiler.
add_library(qferry SHARED)
add_library(qferry::qferry ALIAS qferry)
target_compile_features(qferry PUBLIC cxx_std_20)
target_include_directories(qferry PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(qferry PRIVATE $<BUILD_INTERFACE:qferry_internal> Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(qferry PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
# nodelete: the CPU device's threads run this library's code until the process ends.
target_link_options(qferry PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
set_target_properties(qferry PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH_USE_LINK_PATH ON
  VISIBILITY_INLINES_HIDDEN ON)

# Kokkos::kokkos is the user's, and need exist only if this target is used.
add_library(qferry_kokkos INTERFACE)
add_library(qferry::kokkos ALIAS qferry_kokkos)
set_target_properties(qferry_kokkos PROPERTIES EXPORT_NAME kokkos)
target_link_libraries(qferry_kokkos INTERFACE qferry Kokkos::kokkos)

add_subdirectory(core)
add_subdirectory(backends)
if(SKBUILD_PROJECT_NAME STREQUAL "qferry")
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind REQUIRED)
  add_subdirectory(python)
else()
  include(cmake/Install.cmake)
  if(QFERRY_ARROW)
    add_subdirectory(plugins/arrow)
  endif()
endif()

if(QFERRY_EXAMPLES OR QFERRY_BENCH OR QFERRY_TESTS)
  find_path(QFERRY_NANOVDB_INCLUDE_DIR nanovdb/tools/GridBuilder.h DOC "NanoVDB of OpenVDB 13")
endif()
if(QFERRY_CLI)
  add_subdirectory(cli)
endif()
if(QFERRY_EXAMPLES)
  add_subdirectory(examples)
endif()
if(QFERRY_BENCH)
  add_subdirectory(bench)
endif()
if(QFERRY_TESTS)
  enable_testing()
  # Here, where qferry::kokkos can see it, and only on request: a broken package would end the run.
  if(Kokkos_ROOT OR DEFINED ENV{Kokkos_ROOT} OR Kokkos_DIR OR CMAKE_REQUIRE_FIND_PACKAGE_Kokkos)
    find_package(Kokkos QUIET)
  endif()
  add_subdirectory(tests)
endif()
