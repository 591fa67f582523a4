# libqferry_arrow.so, which libqferry loads from its own folder for the first Parquet or IPC file.
set(QFERRY_PYARROW_DIR "" CACHE PATH "The pyarrow package, to take Arrow's C++ library from")
if(QFERRY_PYARROW_DIR)
  file(GLOB arrow_libraries ${QFERRY_PYARROW_DIR}/libarrow.so.* ${QFERRY_PYARROW_DIR}/libparquet.so.*)
  if(NOT arrow_libraries)
    message(FATAL_ERROR "QFERRY_PYARROW_DIR (${QFERRY_PYARROW_DIR}) holds no libarrow.so.*")
  endif()
else()
  find_package(Parquet CONFIG QUIET)
  if(NOT TARGET Parquet::parquet_shared)
    message(STATUS "qferry: no Apache Arrow, so no Parquet or Arrow files")
    return()
  endif()
  set(arrow_libraries Parquet::parquet_shared)
endif()

add_library(qferry_arrow MODULE files.cpp)
target_link_libraries(qferry_arrow PRIVATE qferry qferry_internal ${arrow_libraries})
if(QFERRY_PYARROW_DIR)
  target_include_directories(qferry_arrow SYSTEM PRIVATE ${QFERRY_PYARROW_DIR}/include)
endif()
qferry_export_only_public(qferry_arrow)
set_target_properties(qferry_arrow PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH_USE_LINK_PATH ON
  INSTALL_RPATH $ORIGIN)
install(TARGETS qferry_arrow LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
