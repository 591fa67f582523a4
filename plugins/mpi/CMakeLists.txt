# libqferry_mpi.so, which programs link and the command loads from libqferry's folder.
add_library(qferry_mpi SHARED calls.cpp communicator.cpp)
add_library(qferry::mpi ALIAS qferry_mpi)
target_link_libraries(qferry_mpi PUBLIC qferry MPI::MPI_CXX
  PRIVATE $<BUILD_INTERFACE:qferry_internal> ${CMAKE_DL_LIBS})
qferry_export_only_public(qferry_mpi)
set_target_properties(qferry_mpi PROPERTIES
  EXPORT_NAME mpi
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH_USE_LINK_PATH ON
  INSTALL_RPATH $ORIGIN)
install(TARGETS qferry_mpi EXPORT qferry)
