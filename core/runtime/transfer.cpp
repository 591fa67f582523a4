#include "core/runtime/transfer.hpp"

#include <algorithm>

#include "core/base/host_memory.hpp"
#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/staged_transfer.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

constexpr std::size_t piece_bytes = std::size_t{32} << 20;

bool is_on_gpu(const ViewState& view) { return view.device && !view.device->is_cpu(); }

/// The bus takes only runs of bytes.
bool needs_packing(const ViewState& view) {
  return is_on_gpu(view) && !is_row_major(view) && !is_empty(view.shape);
}

std::byte* bytes_of(const ViewState& view) { return static_cast<std::byte*>(view.data); }

HostEnd host_end(const ViewState& view) { return {region_of(view), is_bare_host(view)}; }

/// Only a GPU's own streams move its memory. A view of another device than `stream`'s is an
/// array's, and brings one.
const Stream& mover_for(const Stream& stream, const ViewState& target, const ViewState& source) {
  if (is_on_gpu(target) && is_on_gpu(source) && !share_backend(*target.device, *source.device)) {
    throw InvalidArgument{concat("there is no direct copy from ", source.device->name(), " to ",
                                 target.device->name(), "; copy through the cpu")};
  }
  if (!is_on_gpu(target) && !is_on_gpu(source)) return stream;
  for (const ViewState* view : {&target, &source}) {
    if (is_on_gpu(*view) && view->device == stream.device()) return stream;
  }
  return (is_on_gpu(target) ? target : source).buffer->home();
}

void queue_copy(Fence& fence, const ViewState& target, const ViewState& source) {
  const Stream& stream = fence.stream();
  const std::size_t bytes = dense_bytes(source.shape, source.dtype);
  if (is_on_gpu(target) != is_on_gpu(source)) {
    if (is_on_gpu(target)) return queue_upload(fence, bytes_of(target), host_end(source));
    return queue_download(fence, host_end(target), bytes_of(source));
  }
  hal::Device& device = backend_of(stream.device());
  if (!is_on_gpu(target)) {
    if (is_bare_host(target) || is_bare_host(source)) fence.block_at_close();
    queue_host_copy(stream, region_of(target), region_of(source));
  } else if (!is_row_major(target) || !is_row_major(source)) {
    device.copy_strided(backend_of(stream), region_of(target), region_of(source));
  } else if (target.device == source.device) {
    device.copy(backend_of(stream), target.data, source.data, bytes);
  } else {
    device.copy_between(backend_of(stream), target.data, backend_of(*target.device), source.data,
                        backend_of(*source.device), bytes);
    state_of(*target.device).tally.bytes_from_peers += bytes;
    return;
  }
  state_of(stream.device()).tally.bytes_copied += bytes;
}

/// A run of the view's bytes as one row.
ViewState flat(ViewState view, void* begin, std::size_t bytes) {
  view.data = begin;
  view.shape = {1, static_cast<std::int64_t>(bytes / size_of(view.dtype))};
  view.strides = {view.shape.cols, 1};
  return view;
}

}  // namespace

Completion copy_matrix(const Stream& stream, const ViewState& target, const ViewState& source) {
  const Stream& mover = mover_for(stream, target, source);
  refuse_capture(mover, "copying");
  for (const ViewState* side : {&source, &target}) {
    if (target.device == source.device || !needs_packing(*side)) continue;
    const Stream& near = side->device == stream.device() ? stream : side->buffer->home();
    const ViewState packed = allocate_matrix(near, source.shape, source.dtype);
    copy_matrix(stream, packed, source);
    return copy_matrix(stream, target, packed);
  }
  Operation op{mover, "qferry::copy"};
  op.fence().join(stream, nullptr);
  op.read_in_place(source);
  op.write_in_place(target);
  // With nothing to move, the order and the status still pass on.
  if (!is_empty(source.shape)) queue_copy(op.fence(), target, source);
  return op.finish(source.buffer ? source.buffer->writes().triangle_of(source) : std::nullopt);
}

ViewState brought_in_reach(const Stream& stream, const ViewState& view) {
  if (is_in_reach(view, stream)) return view;
  ViewState copy = allocate_matrix(stream, view.shape, view.dtype);
  copy_matrix(stream, copy, view);
  return copy;
}

ViewState allocate_mirror(const Stream& stream, const ViewState& source) {
  const Footprint range = footprint(source);
  if (is_row_major(source) || range.bytes == 0 ||
      range.bytes > dense_bytes(source.shape, source.dtype)) {
    return allocate_matrix(stream, source.shape, source.dtype);
  }
  // With no gaps, column-major and reversed views travel as they lie: kernels take any strides.
  ViewState mirror =
      allocate_matrix(stream, flat(source, range.begin, range.bytes).shape, source.dtype);
  mirror.data = bytes_of(mirror) + (bytes_of(source) - range.begin);
  mirror.shape = source.shape;
  mirror.strides = source.strides;
  return mirror;
}

void fill_mirror(Fence& fence, const ViewState& mirror, const ViewState& source,
                 const std::function<void(std::int64_t, std::int64_t)>& on_rows) {
  use(fence, source);
  if (is_empty(source.shape)) return;
  const bool by_rows = is_row_major(mirror);
  const Footprint range = footprint(source);
  const HostEnd from = host_end(by_rows ? source : flat(source, range.begin, range.bytes));
  const std::size_t row_bytes = dense_bytes({1, source.shape.cols}, source.dtype);
  std::int64_t rows_shown = 0;
  queue_upload(fence, footprint(mirror).begin, from, [&](std::size_t arrived) {
    std::int64_t rows = by_rows ? static_cast<std::int64_t>(arrived / row_bytes) : 0;
    if (arrived == from.memory.bytes()) rows = source.shape.rows;
    if (rows > rows_shown) on_rows(rows_shown, rows - rows_shown);
    rows_shown = rows;
  });
}

void download_in_pieces(const ViewState& array,
                        const std::function<void(std::span<const std::byte>)>& consume) {
  const std::size_t total = dense_bytes(array.shape, array.dtype);
  const std::shared_ptr<std::byte> piece = allocate_host(std::min(total, piece_bytes));
  const ViewState host = row_major_view(piece.get(), array.dtype, {});
  for (std::size_t done = 0; done < total; done += piece_bytes) {
    const std::size_t bytes = std::min(piece_bytes, total - done);
    copy_matrix(array.buffer->home(), flat(host, piece.get(), bytes),
                flat(array, bytes_of(array) + done, bytes));
    consume({piece.get(), bytes});
  }
}

}  // namespace qferry::detail
