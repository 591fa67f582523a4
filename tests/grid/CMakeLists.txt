# NanoVDB is the oracle, in two versions: the formats of their files and checksums differ.
find_path(QFERRY_OLD_NANOVDB_INCLUDE_DIR nanovdb/util/GridBuilder.h DOC "NanoVDB of OpenVDB 9 or 10")
if(NOT QFERRY_NANOVDB_INCLUDE_DIR OR NOT QFERRY_OLD_NANOVDB_INCLUDE_DIR
   OR EXISTS ${QFERRY_OLD_NANOVDB_INCLUDE_DIR}/nanovdb/tools)
  add_skipped_test(Grids.All grid "needs the NanoVDB of OpenVDB 13 and of 10, which ./dev test unpacks")
  return()
endif()

add_library(qferry_oracle_options INTERFACE)
target_compile_definitions(qferry_oracle_options INTERFACE NANOVDB_USE_ZIP
  $<$<BOOL:${qferry_has_blosc}>:NANOVDB_USE_BLOSC>)
target_link_libraries(qferry_oracle_options INTERFACE qferry_codecs Threads::Threads)

# Without our warnings and sanitizers, which NanoVDB is not held to.
foreach(version new old)
  add_library(qferry_${version}_nanovdb STATIC nanovdb_${version}.cpp)
  target_compile_features(qferry_${version}_nanovdb PRIVATE cxx_std_20)
  target_compile_options(qferry_${version}_nanovdb PRIVATE $<IF:$<CONFIG:Debug>,-O0,-O1> -g0 -DNDEBUG)
  target_include_directories(qferry_${version}_nanovdb PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(qferry_${version}_nanovdb PUBLIC qferry_oracle_options)
endforeach()
target_include_directories(qferry_new_nanovdb SYSTEM PUBLIC ${QFERRY_NANOVDB_INCLUDE_DIR})
target_include_directories(qferry_old_nanovdb SYSTEM PRIVATE ${QFERRY_OLD_NANOVDB_INCLUDE_DIR})

add_library(qferry_grid_exercise OBJECT fuzz/exercise.cpp)
target_link_libraries(qferry_grid_exercise PUBLIC qferry qferry_internal qferry_new_nanovdb qferry_old_nanovdb)
if(QFERRY_SANITIZE MATCHES "fuzzer")
  add_executable(qferry_grid_fuzzer fuzz/fuzzer.cpp)
  target_link_libraries(qferry_grid_fuzzer PRIVATE qferry_grid_exercise)
  target_link_options(qferry_grid_fuzzer PRIVATE -fsanitize=fuzzer)
endif()

add_suite(qferry_grid_tests grid adopt_test.cpp bad_file_test.cpp build_test.cpp features_test.cpp
  file_test.cpp ordering_test.cpp storage_test.cpp values_test.cpp fuzz/replay_test.cpp ../../core/grid/format.cpp)
target_link_libraries(qferry_grid_tests PRIVATE qferry_test_support qferry_grid_exercise)

if(TARGET qferry_cli AND NOT qferry_has_png)
  add_skipped_test(GridCommand grid "needs libpng")
elseif(TARGET qferry_cli)
  find_package(PNG REQUIRED)
  target_sources(qferry_grid_tests PRIVATE command_test.cpp)
  target_link_libraries(qferry_grid_tests PRIVATE PNG::PNG qferry_json)
  set_source_files_properties(command_test.cpp PROPERTIES
    COMPILE_DEFINITIONS QFERRY_COMMAND="$<TARGET_FILE:qferry_cli>")
  add_dependencies(qferry_grid_tests qferry_cli)
endif()

if(TARGET grid_kernel)
  target_sources(qferry_grid_tests PRIVATE example_test.cpp)
  set_source_files_properties(example_test.cpp PROPERTIES
    COMPILE_DEFINITIONS QFERRY_EXAMPLE="$<TARGET_FILE:grid_kernel>")
  add_dependencies(qferry_grid_tests grid_kernel)
endif()
