# An outside project with only a C++ compiler, which builds an example against qferry.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)

if(WAY STREQUAL "installed")
  set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)
  set(CMAKE_DISABLE_FIND_PACKAGE_Kokkos ON)
  find_package(qferry 0.1 REQUIRED)
else()
  add_subdirectory(../.. qferry)
endif()

add_executable(outside ../../examples/own_memory.cpp)
target_link_libraries(outside PRIVATE qferry::qferry)
