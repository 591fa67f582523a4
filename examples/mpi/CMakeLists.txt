cmake_minimum_required(VERSION 3.22)
project(sharded_state LANGUAGES CXX)

find_package(qferry REQUIRED COMPONENTS mpi)

add_executable(sharded_state sharded_state.cpp)
target_link_libraries(sharded_state PRIVATE qferry::mpi)
