include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/qferry)
install(TARGETS qferry qferry_kokkos EXPORT qferry)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/qferry TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

install(EXPORT qferry NAMESPACE qferry:: FILE qferryTargets.cmake DESTINATION ${package_folder})
configure_file(${CMAKE_CURRENT_LIST_DIR}/qferryConfig.cmake ${PROJECT_BINARY_DIR}/package/qferryConfig.cmake
  COPYONLY)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/qferryConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})
