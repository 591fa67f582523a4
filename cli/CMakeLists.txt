find_path(QFERRY_CLI11_INCLUDE_DIR CLI/CLI.hpp DOC "CLI11's headers, where it has no CMake package")
find_package(CLI11 QUIET)
find_package(PNG QUIET)
set(missing "")
if(NOT CLI11_FOUND AND NOT QFERRY_CLI11_INCLUDE_DIR)
  list(APPEND missing "CLI11 (libcli11-dev)")
endif()
if(NOT PNG_FOUND)
  list(APPEND missing "libpng (libpng-dev)")
endif()
if(missing)
  list(JOIN missing " and " missing)
  # The Python package is of use without the command, which then says what it lacks.
  if(TARGET _core)
    message(WARNING "Not building the qferry command: it needs ${missing}.")
    return()
  endif()
  message(FATAL_ERROR "The qferry command needs ${missing}. Install that (or run ./dev setup), "
                      "add its prefix to CMAKE_PREFIX_PATH, or pass -DQFERRY_CLI=OFF.")
endif()

# Apart from the two targets below, so that ccache can serve one with the other's objects.
add_library(qferry_commands OBJECT arguments.cpp encode_command.cpp grid_command.cpp grid_info.cpp
  grid_slice.cpp heat_map.cpp kernel_command.cpp kernel_pictures.cpp outputs.cpp preview.cpp
  progress.cpp ranks.cpp row_share.cpp run.cpp shared_npy.cpp)
set_target_properties(qferry_commands PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Optimising CLI11 takes longer than all the parsing that it will ever do.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(qferry_commands PUBLIC qferry qferry_internal PNG::PNG ${CMAKE_DL_LIBS})
if(CLI11_FOUND)
  target_link_libraries(qferry_commands PRIVATE CLI11::CLI11)
else()
  target_include_directories(qferry_commands SYSTEM PRIVATE ${QFERRY_CLI11_INCLUDE_DIR})
endif()
target_compile_definitions(qferry_commands PRIVATE QFERRY_VERSION="${PROJECT_VERSION}")

if(TARGET _core)
  add_library(qferry_cli MODULE)
  set_target_properties(qferry_cli PROPERTIES INSTALL_RPATH $ORIGIN)
else()
  add_executable(qferry_cli main.cpp)
  file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(qferry_cli PROPERTIES
    OUTPUT_NAME qferry
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    INSTALL_RPATH "$ORIGIN/${library_from_command}")
endif()
target_link_libraries(qferry_cli PRIVATE qferry_commands)
if(TARGET qferry_mpi)
  add_dependencies(qferry_cli qferry_mpi)
endif()

set_target_properties(qferry_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS qferry_cli LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
