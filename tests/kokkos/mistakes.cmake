# Builds mistakes.cpp, and looks in the errors for each message that its comments give.
execute_process(COMMAND ${CMAKE_COMMAND} --build ${BUILD} --target qferry_kokkos_mistakes
  OUTPUT_VARIABLE output ERROR_VARIABLE output)
file(READ ${CMAKE_CURRENT_LIST_DIR}/mistakes.cpp source)
string(REGEX MATCHALL "// Says: [^\n]*" comments "${source}")
if(NOT comments)
  message(FATAL_ERROR "mistakes.cpp names no message")
endif()
foreach(comment IN LISTS comments)
  string(REPLACE "// Says: " "" expected "${comment}")
  if(NOT output MATCHES "error[^\n]*${expected}")
    message(FATAL_ERROR "No error says '${expected}':\n${output}")
  endif()
endforeach()
