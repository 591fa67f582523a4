# A project of its own. Configure it with -DKokkos_ROOT=... and -Dqferry_ROOT=...
cmake_minimum_required(VERSION 3.22)
project(magnetisation LANGUAGES CXX)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(Kokkos 4 REQUIRED)
find_package(qferry REQUIRED)

add_executable(magnetisation magnetisation.cpp)
target_link_libraries(magnetisation PRIVATE qferry::kokkos)
