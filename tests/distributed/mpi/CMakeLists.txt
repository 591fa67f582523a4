if(NOT TARGET qferry_mpi OR NOT MPIEXEC_EXECUTABLE)
  add_skipped_test(Mpi.All mpi "needs MPI and its launcher")
  return()
endif()

# Open MPI's leave to run more ranks than cores, and as root. Other libraries ignore these.
set(launching OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_odls_base_sigkill_timeout=0
  ASAN_OPTIONS=detect_leaks=0)  # of MPI's own, in a build with the emulator

# Launchers that share this folder fail when two make it at once.
set(own_folder OMPI_MCA_orte_top_session_dir=/tmp/qferry-ranks)
string(MD5 build ${PROJECT_BINARY_DIR})

add_executable(qferry_shard_tests shard_test.cpp)
target_compile_options(qferry_shard_tests PRIVATE -O1 $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
target_link_libraries(qferry_shard_tests PRIVATE qferry::mpi qferry_test_support)
set_target_properties(qferry_shard_tests PROPERTIES ENABLE_EXPORTS ON)  # its stand-in for a query of MPI
foreach(ranks RANGE 1 4)
  add_test(NAME Mpi.Shards.${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
    $<TARGET_FILE:qferry_shard_tests> --gtest_brief)
  set_tests_properties(Mpi.Shards.${ranks} PROPERTIES LABELS mpi TIMEOUT 300
    ENVIRONMENT "${launching};${own_folder}-${build}-${ranks}")
endforeach()

if(TARGET qferry_cli)
  add_suite(qferry_ranks_tests mpi ranks_test.cpp)
  target_link_libraries(qferry_ranks_tests PRIVATE qferry_test_support)
  # The two escapes are $$, the shell's process ID.
  list(JOIN launching " " launching)
  target_compile_definitions(qferry_ranks_tests PRIVATE QFERRY_COMMAND="$<TARGET_FILE:qferry_cli>"
    QFERRY_MPIEXEC="env ${launching} ${own_folder}-\\x24\\x24 timeout 120 ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}")
  add_dependencies(qferry_ranks_tests qferry_cli)
endif()

if(NOT QFERRY_EMULATE)
  # The square of sin(0.5).
  add_outside_test(Mpi.Example mpi ${PROJECT_SOURCE_DIR}/examples/mpi installed sharded_state
    "1 with chance 0\\.22984")
endif()
