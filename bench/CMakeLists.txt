# The CPU's floors run on a pool of threads like the library's own.
add_library(qferry_probe MODULE support/probe.cpp ../core/base/cancel.cpp ../core/base/thread_pool.cpp)
target_link_libraries(qferry_probe PRIVATE qferry qferry_internal)
set_target_properties(qferry_probe PROPERTIES PREFIX "" OUTPUT_NAME probe)

if(TARGET qferry_vendor)
  qferry_add_gpu_sources(qferry_probe support/gpu_probe.cu support/transfer_probe.cpp)
  target_link_libraries(qferry_probe PRIVATE qferry_vendor)
endif()

if(TARGET qferry_mpi)
  add_executable(qferry_shard_bench EXCLUDE_FROM_ALL distributed/shard.cpp)
  target_link_libraries(qferry_shard_bench PRIVATE qferry::mpi qferry_internal)
  if(TARGET qferry_cli)
    add_dependencies(qferry_shard_bench qferry_cli)
  endif()
endif()

# NanoVDB's own tools, which it is timed beside, are for CUDA alone.
if(QFERRY_NANOVDB_INCLUDE_DIR AND qferry_backend STREQUAL "CUDA")
  add_executable(qferry_grid_bench EXCLUDE_FROM_ALL grid/grids.cu)
  target_include_directories(qferry_grid_bench SYSTEM PRIVATE ${QFERRY_NANOVDB_INCLUDE_DIR})
  target_compile_options(qferry_grid_bench PRIVATE --extended-lambda --expt-relaxed-constexpr)
  target_link_libraries(qferry_grid_bench PRIVATE qferry qferry_internal qferry_vendor)
endif()
