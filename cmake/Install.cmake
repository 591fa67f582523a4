include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/qferry)
install(TARGETS qferry qferry_kokkos EXPORT qferry)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/qferry TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/fortran DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/qferry)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

install(EXPORT qferry NAMESPACE qferry:: FILE qferryTargets.cmake DESTINATION ${package_folder})
configure_file(${CMAKE_CURRENT_LIST_DIR}/qferryConfig.cmake ${PROJECT_BINARY_DIR}/package/qferryConfig.cmake
  COPYONLY)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/qferryConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_LIST_DIR}/qferryFortran.cmake DESTINATION ${package_folder})

# Relative to the file itself, so that the prefix may move.
file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/qferry.pc.in ${PROJECT_BINARY_DIR}/qferry.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/qferry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
