cmake_minimum_required(VERSION 3.22)
project(calls_test LANGUAGES Fortran)

if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-std=f2018 -Wall -Werror -fcheck=all)
endif()
find_package(qferry REQUIRED)

add_executable(calls_test calls_test.f90)
target_link_libraries(calls_test PRIVATE qferry::fortran)
