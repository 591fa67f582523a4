# qferry::fortran, for a project that has enabled Fortran. That project's own compiler builds the
# module, since a .mod file suits no other.
function(qferry_add_fortran folder)
  if(NOT CMAKE_Fortran_COMPILER_LOADED OR TARGET qferry::fortran)
    return()
  endif()
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/qferry_modules)
  add_library(qferry_fortran STATIC EXCLUDE_FROM_ALL ${folder}/qferry.f90)
  add_library(qferry::fortran ALIAS qferry_fortran)
  set_target_properties(qferry_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)
  target_include_directories(qferry_fortran PRIVATE ${folder} INTERFACE ${modules})
  target_link_libraries(qferry_fortran PUBLIC qferry::qferry)
endfunction()
