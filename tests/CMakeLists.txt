find_package(GTest QUIET)
if(NOT TARGET GTest::gmock)
  message(WARNING "Not building the tests: they need GoogleTest and GoogleMock "
                  "(libgtest-dev and libgmock-dev, or run ./dev setup).")
  return()
endif()
include(GoogleTest)

# The library's own objects, but that it can leave a wait out and shows some of its insides.
add_library(qferry_with_hooks SHARED contract/hooks.cpp
  "$<FILTER:$<TARGET_OBJECTS:qferry>,EXCLUDE,/runtime/order[.]cpp>")
add_dependencies(qferry_with_hooks qferry)
target_compile_features(qferry_with_hooks PUBLIC cxx_std_20)
target_include_directories(qferry_with_hooks PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(qferry_with_hooks PRIVATE qferry_codecs qferry_internal Threads::Threads
  ${CMAKE_DL_LIBS} $<TARGET_NAME_IF_EXISTS:qferry_vendor>)
target_link_options(qferry_with_hooks PRIVATE LINKER:-z,nodelete)
qferry_export_only_public(qferry_with_hooks)

add_library(qferry_test_support OBJECT circuit/oracle.cpp encode/circuit_oracle.cpp encode/oracle.cpp
  support/gate.cpp support/graph.cpp support/main.cpp support/support.cpp)
target_link_libraries(qferry_test_support PUBLIC qferry_internal GTest::gmock
  $<IF:$<BOOL:$<TARGET_PROPERTY:QFERRY_USES_HOOKS>>,qferry_with_hooks,qferry>)
if(TARGET qferry_vendor)
  qferry_add_gpu_sources(qferry_test_support support/gate_kernel.cu support/graph.cpp)
  target_compile_definitions(qferry_test_support PRIVATE QFERRY_TEST_GPU)
  target_link_libraries(qferry_test_support PUBLIC qferry_vendor)
endif()

function(add_skipped_test name label reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_REGULAR_EXPRESSION Skipped)
endfunction()

function(add_suite target label)
  add_executable(${target} ${ARGN})
  # Optimising the assertions takes longer than running them. At -O1 GCC misjudges std::optional.
  set(level -O1)
  if(QFERRY_SANITIZE)
    set(level -O0)
  endif()
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:${level}> $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized>)
  # Listed when they run, since the devices are those of that machine.
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES LABELS ${label})
endfunction()

add_suite(qferry_contract_tests contract
  contract/export_test.cpp contract/fixture.cpp contract/kernels_test.cpp contract/lifetime_test.cpp
  contract/managed_test.cpp contract/ordering_test.cpp contract/pointer_test.cpp contract/stress_test.cpp
  contract/transfer_test.cpp)
set_target_properties(qferry_contract_tests PROPERTIES QFERRY_USES_HOOKS ON)
target_link_libraries(qferry_contract_tests PRIVATE qferry_test_support)

if(QFERRY_SANITIZE STREQUAL "thread")
  target_compile_definitions(qferry_contract_tests PRIVATE QFERRY_TEST_THREAD_SANITIZER)
endif()

file(GLOB feature_tests CONFIGURE_DEPENDS circuit/*_test.cpp distributed/*_test.cpp encode/*_test.cpp
  formats/*_test.cpp linalg/*_test.cpp pipeline/*_test.cpp runtime/*_test.cpp)
list(FILTER feature_tests EXCLUDE REGEX "/hip_test.cpp$")
add_suite(qferry_tests features ${feature_tests} formats/fuzz/exercise.cpp formats/fuzz/replay_test.cpp)
target_link_libraries(qferry_tests PRIVATE qferry_test_support)
set_source_files_properties(runtime/omitted_wait_test.cpp PROPERTIES
  COMPILE_DEFINITIONS QFERRY_CONTRACT_TESTS="$<TARGET_FILE:qferry_contract_tests>")
add_dependencies(qferry_tests qferry_contract_tests)

# These differ between builds, and would keep ccache from serving the rest to all of them.
set_source_files_properties(formats/arrow_test.cpp runtime/hip_test.cpp contract/cuda_driver_test.cpp
  contract/gpu_program_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(TARGET qferry_arrow)
  set_source_files_properties(formats/arrow_test.cpp PROPERTIES COMPILE_DEFINITIONS QFERRY_HAS_ARROW)
  add_dependencies(qferry_tests qferry_arrow)
endif()

if(QFERRY_SANITIZE MATCHES "fuzzer")
  foreach(format csv npy qasm)
    add_executable(qferry_${format}_fuzzer formats/fuzz/exercise.cpp formats/fuzz/${format}_fuzzer.cpp)
    target_link_libraries(qferry_${format}_fuzzer PRIVATE qferry qferry_internal)
    target_link_options(qferry_${format}_fuzzer PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()

if(TARGET qferry_cli)
  file(GLOB command_tests CONFIGURE_DEPENDS cli/*_test.cpp)
  target_sources(qferry_tests PRIVATE ${command_tests})
  set_property(SOURCE ${command_tests} PROPERTY COMPILE_DEFINITIONS
    QFERRY_COMMAND="$<TARGET_FILE:qferry_cli>" QFERRY_SOURCE="${PROJECT_SOURCE_DIR}")
  target_link_libraries(qferry_tests PRIVATE qferry_json)
  add_dependencies(qferry_tests qferry_cli)
endif()

find_path(QFERRY_DLPACK_INCLUDE_DIR dlpack/dlpack.h DOC "DLPack 1.3 or later, for the tests")
if(QFERRY_DLPACK_INCLUDE_DIR)
  file(STRINGS ${QFERRY_DLPACK_INCLUDE_DIR}/dlpack/dlpack.h has_exchange_table REGEX DLPackExchangeAPI)
endif()
if(has_exchange_table)
  target_sources(qferry_tests PRIVATE interop/dlpack_test.cpp)
  set_source_files_properties(interop/dlpack_test.cpp PROPERTIES COMPILE_OPTIONS -isystem${QFERRY_DLPACK_INCLUDE_DIR})
else()
  add_skipped_test(Dlpack features "needs dlpack.h 1.3; set QFERRY_DLPACK_INCLUDE_DIR")
endif()

add_test(NAME CInterface.IsPlainC COMMAND ${CMAKE_CXX_COMPILER} -x c -std=c89 -pedantic-errors
  -Wstrict-prototypes -Werror -fsyntax-only ${PROJECT_SOURCE_DIR}/include/qferry/qferry.h)
add_test(NAME Package.ChoosesTheLocalGpus
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/package/architectures_test.cmake)
set_tests_properties(CInterface.IsPlainC Package.ChoosesTheLocalGpus PROPERTIES LABELS features)

add_subdirectory(grid)
add_subdirectory(conformance)

if(TARGET caching_allocator)
  add_test(NAME Example.caching_allocator COMMAND caching_allocator check:0)
  set_tests_properties(Example.caching_allocator PROPERTIES
    PASS_REGULAR_EXPRESSION "200 requests needed 2 blocks")
endif()

if(TARGET qferry_vendor)
  qferry_add_gpu_sources(qferry_contract_tests contract/gpu_program_test.cpp)
endif()
if(qferry_kernel_language STREQUAL "CUDA")
  target_sources(qferry_contract_tests PRIVATE contract/cuda_driver_test.cpp)
endif()
if(QFERRY_EMULATE)
  add_suite(qferry_emulator_tests contract contract/two_gpu_test.cpp contract/vendor_test.cpp)
  qferry_add_gpu_sources(qferry_emulator_tests emulator/sight_test.cu)
  target_link_libraries(qferry_emulator_tests PRIVATE qferry_test_support)
  add_test(NAME Emulator.LongRowsWithOneResidentBlock COMMAND qferry_tests)
  set_tests_properties(Emulator.LongRowsWithOneResidentBlock PROPERTIES LABELS features
    ENVIRONMENT "QFERRY_EMULATOR_RESIDENT_BLOCKS=1;GTEST_FILTER=*LongRows*/cuda0:*LongRows*/hip0")
  if(qferry_backend STREQUAL "CUDA")
    add_test(NAME Vendor.WithoutPools COMMAND qferry_emulator_tests)
    set_tests_properties(Vendor.WithoutPools PROPERTIES LABELS contract
      ENVIRONMENT "QFERRY_EMULATOR_NO_POOLS=1;GTEST_FILTER=Vendor.*:*TwoGpus*gpu1")
  endif()
elseif(qferry_backend STREQUAL "HIP")
  target_sources(qferry_tests PRIVATE runtime/hip_test.cpp)
endif()

# A sanitized library does not load into an outside program.
if(NOT QFERRY_SANITIZE AND NOT QFERRY_EMULATE)
  include(package/register.cmake)
  add_subdirectory(kokkos)
endif()
if(NOT QFERRY_SANITIZE)
  add_subdirectory(distributed/mpi)
endif()
