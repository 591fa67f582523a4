# A project of its own. Configure it with -Dqferry_ROOT=...
cmake_minimum_required(VERSION 3.22)
project(regression LANGUAGES Fortran)

find_package(qferry REQUIRED)

add_executable(regression regression.f90)
target_link_libraries(regression PRIVATE qferry::fortran)
