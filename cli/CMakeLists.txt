find_package(PNG QUIET)

# Apart from the two targets below, so that ccache can serve one with the other's objects.
file(GLOB command_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main.cpp$")
add_library(qferry_commands OBJECT ${command_sources})
set_target_properties(qferry_commands PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(qferry_commands PUBLIC qferry qferry_internal PRIVATE qferry_json)
if(PNG_FOUND)
  set(qferry_has_png ON PARENT_SCOPE)
  target_link_libraries(qferry_commands PUBLIC PNG::PNG)
  set_source_files_properties(png_file.cpp PROPERTIES COMPILE_DEFINITIONS QFERRY_HAS_PNG)
else()
  message(STATUS "qferry: no libpng, so the command draws no pictures")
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
