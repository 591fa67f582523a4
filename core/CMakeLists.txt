target_sources(qferry PRIVATE
  arrow/batches.cpp
  arrow/column.cpp
  arrow/file.cpp
  arrow/ipc_sizes.cpp
  arrow/metadata.cpp
  arrow/schema.cpp
  arrow/stream.cpp
  c/arguments.cpp
  c/calls.cpp
  csv/axis.cpp
  csv/cutter.cpp
  csv/dialect.cpp
  csv/header.cpp
  csv/numbers.cpp
  csv/reader.cpp
  csv/records.cpp
  csv/rows.cpp
  csv/unicode.cpp
  dlpack/export.cpp
  dlpack/import.cpp
  dlpack/loan.cpp
  dlpack/numbers.cpp
  encode/backward.cpp
  encode/encode.cpp
  encode/encoding.cpp
  encode/gradient.cpp
  encode/named.cpp
  encode/pauli_passes.cpp
  encode/plan.cpp
  encode/qubits.cpp
  encode/rotations.cpp
  encode/screen.cpp
  encode/spread.cpp
  encode/widen.cpp
  grid/adopt.cpp
  grid/checksum.cpp
  grid/format.cpp
  grid/gather.cpp
  grid/import.cpp
  grid/inspect_outline.cpp
  grid/inspect_tree.cpp
  grid/storage.cpp
  grid/values.cpp
  io/gzip.cpp
  io/input_file.cpp
  io/npy_header.cpp
  io/npy_reader.cpp
  io/npy_writer.cpp
  io/nvdb_codec.cpp
  io/nvdb_reader.cpp
  io/nvdb_writer.cpp
  io/output_file.cpp
  io/spool.cpp
  io/unpack.cpp
  linalg/cholesky.cpp
  linalg/fidelity.cpp
  linalg/fidelity_plan.cpp
  linalg/matrices.cpp
  memory/array.cpp
  memory/buffer.cpp
  memory/bus.cpp
  memory/convert.cpp
  memory/copy.cpp
  memory/dtype.cpp
  memory/host_copy.cpp
  memory/host_memory.cpp
  memory/layout.cpp
  memory/operation.cpp
  memory/pinned.cpp
  memory/pinned_pool.cpp
  memory/pool_resource.cpp
  memory/quarantine.cpp
  memory/staging.cpp
  memory/tensor.cpp
  memory/transfer.cpp
  memory/validate.cpp
  memory/view.cpp
  memory/write_log.cpp
  ranks/shard.cpp
  ranks/shard_norm.cpp
  ranks/split.cpp
  ranks/team.cpp
  ranks/top_hadamards.cpp
  runtime/cancel.cpp
  runtime/capture.cpp
  runtime/device.cpp
  runtime/error.cpp
  runtime/fence.cpp
  runtime/frameworks.cpp
  runtime/make_room.cpp
  runtime/outcome.cpp
  runtime/pointer_query.cpp
  runtime/renewed_mutex.cpp
  runtime/retirement.cpp
  runtime/shared_library.cpp
  runtime/status.cpp
  runtime/stream.cpp
  runtime/text.cpp
  runtime/thread_pool.cpp
  runtime/use_log.cpp
  table/batch_feed.cpp
  table/block_pool.cpp
  table/columns.cpp
  table/decoder.cpp
  table/folder.cpp
  table/host_batch.cpp
  table/job.cpp
  table/keys.cpp
  table/labels.cpp
  table/listing.cpp
  table/pipeline.cpp
  table/points.cpp
  table/reader.cpp
  table/row_picker.cpp
  table/row_stream.cpp
  table/shuffle.cpp
  table/source.cpp
  table/whole.cpp
)

set_source_files_properties(c/calls.cpp TARGET_DIRECTORY qferry PROPERTIES
  COMPILE_DEFINITIONS QFERRY_VERSION="${PROJECT_VERSION}")

find_package(ZLIB REQUIRED)
add_library(qferry_codecs INTERFACE)
target_link_libraries(qferry_codecs INTERFACE ZLIB::ZLIB)
target_compile_definitions(qferry_codecs INTERFACE ZLIB_CONST)
target_link_libraries(qferry PRIVATE $<BUILD_INTERFACE:qferry_codecs>)

# c-blosc has no CMake package.
find_path(QFERRY_BLOSC_INCLUDE_DIR blosc.h)
find_library(QFERRY_BLOSC_LIBRARY blosc)
if(QFERRY_BLOSC AND QFERRY_BLOSC_INCLUDE_DIR AND QFERRY_BLOSC_LIBRARY)
  set(qferry_has_blosc ON PARENT_SCOPE)
  target_link_libraries(qferry_codecs INTERFACE ${QFERRY_BLOSC_LIBRARY})
  target_include_directories(qferry_codecs SYSTEM INTERFACE ${QFERRY_BLOSC_INCLUDE_DIR})
  set_source_files_properties(io/nvdb_codec.cpp TARGET_DIRECTORY qferry PROPERTIES
    COMPILE_DEFINITIONS QFERRY_HAS_BLOSC)
else()
  message(STATUS "qferry: no c-blosc, so no BLOSC codec for .nvdb files")
endif()
