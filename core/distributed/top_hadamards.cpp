#include "core/distributed/top_hadamards.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "core/hal/distributed.hpp"
#include "core/runtime/buffer.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/pinned.hpp"

namespace qferry::detail {
namespace {

constexpr std::size_t max_piece_bytes = std::size_t{64} << 20;
/// Below this, the calls would cost more than their bytes.
constexpr std::size_t min_piece_bytes = std::size_t{16} << 10;

/// MPI libraries cannot always share a pool's memory between processes. These blocks are kept.
ViewState shareable_block(Device device, std::size_t bytes) {
  struct Idle {
    std::mutex mutex;
    std::map<std::pair<const void*, std::size_t>, std::vector<void*>> blocks;
  };
  static auto* const idle = new Idle;
  const std::lock_guard lock{idle->mutex};
  std::vector<void*>* same = &idle->blocks[{&backend_of(device), bytes}];
  if (same->empty())
    same->push_back(backend_of(device).allocate_permanent(bytes, hal::Placement::shareable));
  ViewState view = row_major_view(same->back(), DType::uint8, {});
  same->pop_back();
  view.owner = std::shared_ptr<void>{view.data, [same](void* block) {
                                       const std::lock_guard returning{idle->mutex};
                                       same->push_back(block);
                                     }};
  return view;
}

}  // namespace

TopHadamards::TopHadamards(Communicator& comm, const Stream& stream, const ViewState& shard)
    : comm_{comm}, stream_{stream}, shard_{shard} {
  const std::size_t least = std::max(min_piece_bytes, comm.size() * size_of(shard.dtype));
  const std::size_t bytes = std::max(
      least, std::min(std::bit_floor(dense_bytes(shard.shape, shard.dtype) / 16), max_piece_bytes));
  block_length_ = static_cast<std::int64_t>(bytes / size_of(shard.dtype)) / comm.size();

  const Device device = stream.device();
  const Shape shape{static_cast<std::int64_t>(bytes), 1};
  const bool is_staged = !device.is_cpu() && !comm.reaches(device);
  for (ViewState* buffer : {&first_, &second_}) {
    if (device.is_cpu()) {
      *buffer = allocate_matrix(stream, shape, DType::uint8);
    } else {
      *buffer = is_staged ? allocate_pinned(device, shape) : shareable_block(device, bytes);
    }
  }
  mixed_ = is_staged ? allocate_matrix(stream, shape, DType::uint8) : second_;
}

void TopHadamards::apply(OwnSteps& own) const {
  std::optional<Operation> op;
  own([&] {
    op.emplace(stream_, "qferry::top_hadamards");
    for (const ViewState* buffer : {&first_, &second_, &mixed_}) op->order(*buffer);
  });
  const std::int64_t length = shard_.shape.rows * shard_.shape.cols;
  const std::int64_t piece = block_length_ * comm_.size();
  for (std::int64_t done = 0; done < length; done += piece) {
    apply_to_piece(own, op, static_cast<std::byte*>(shard_.data) + done * size_of(shard_.dtype),
                   std::min(piece, length - done));
  }
}

void TopHadamards::apply_to_piece(OwnSteps& own, std::optional<Operation>& op, std::byte* piece,
                                  std::int64_t count) const {
  hal::Device& device = backend_of(stream_.device());
  hal::Stream& queue = backend_of(stream_);
  const std::int64_t block = (count + comm_.size() - 1) / comm_.size();
  const std::size_t block_bytes = dense_bytes({1, block}, shard_.dtype);
  const std::size_t all_bytes = block_bytes * comm_.size();
  const std::size_t used_bytes = dense_bytes({1, count}, shard_.dtype);
  const bool is_staged = mixed_.data != second_.data;

  const auto exchange = [&](const ViewState& from, const ViewState& to) {
    const auto call = [&] { comm_.exchange(from.data, to.data, block_bytes); };
    // An MPI that takes a GPU's memory works in the thread's current context.
    is_staged ? call() : device.call_as_current(call);
  };

  // MPI knows no streams, so ours has ended before each exchange.
  own([&] {
    device.copy(queue, first_.data, piece, used_bytes);
    queue.sync();
  });
  exchange(first_, second_);
  own([&] {
    if (is_staged) device.copy(queue, mixed_.data, second_.data, all_bytes);
    op->launch(hal::MixRows{{mixed_.data, shard_.dtype, comm_.size(), block, block, 1}});
    if (is_staged) device.copy(queue, second_.data, mixed_.data, all_bytes);
    queue.sync();
  });
  exchange(second_, first_);
  own([&] { device.copy(queue, piece, first_.data, used_bytes); });
}

}  // namespace qferry::detail
