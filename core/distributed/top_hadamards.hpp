#pragma once

#include "core/distributed/steps.hpp"
#include "core/runtime/operation.hpp"

namespace qferry::detail {

/// A Hadamard gate on each qubit that numbers the ranks. Piece by piece, each rank collects one
/// block of every shard, mixes the blocks, and sends them back. That moves under two shards' bytes
/// for any number of ranks, where trading whole shards moves one for each qubit.
class TopHadamards {
 public:
  /// Takes the memory for the pieces: 3/16 of a large shard's at most. Calls no other rank.
  TopHadamards(Communicator& comm, const Stream& stream, const ViewState& shard);

  /// In the order of the stream, which the caller has ordered with the shard's.
  void apply(OwnSteps& own) const;

 private:
  void apply_to_piece(OwnSteps& own, std::optional<Operation>& op, std::byte* piece,
                      std::int64_t count) const;

  Communicator& comm_;
  Stream stream_;
  ViewState shard_;
  std::int64_t block_length_;
  /// What the communicator reads and writes: pinned memory, unless it reaches the device's.
  ViewState first_;
  ViewState second_;
  /// Where the kernels work: `second_` if they can.
  ViewState mixed_;
};

}  // namespace qferry::detail
