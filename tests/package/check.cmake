# Run by the tests that register.cmake adds.
file(REMOVE_RECURSE ${WORK})

function(run)
  execute_process(COMMAND ${ARGV} OUTPUT_VARIABLE output ERROR_VARIABLE output RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGV} failed:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

if(WAY STREQUAL "installed")
  run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/first)
  file(RENAME ${WORK}/first ${WORK}/moved)
  if(HAS_CLI)
    run(${WORK}/moved/bin/qferry devices)
  endif()
  set(settings -DCMAKE_PREFIX_PATH=${WORK}/moved)
else()
  set(settings -DBACKEND=${BACKEND} -DCMAKE_CUDA_ARCHITECTURES=80-virtual -DCMAKE_HIP_ARCHITECTURES=gfx90a
    -DCMAKE_UNITY_BUILD=ON)
  if(BACKEND STREQUAL "HIP")
    set(ENV{HIP_VISIBLE_DEVICES} -1)  # this machine's may be another architecture
  endif()
endif()

run(${CMAKE_COMMAND} -C ${TOOLCHAIN} -S ${PROJECT} -B ${WORK}/build -G ${GENERATOR} -DWAY=${WAY} ${settings})
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
run(${CMAKE_COMMAND} --build ${WORK}/build --parallel ${cores})
run(${WORK}/build/${PROGRAM})
if(NOT output MATCHES "${EXPECTED}")
  message(FATAL_ERROR "The program printed:\n${output}")
endif()
