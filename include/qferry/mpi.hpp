// One state over many ranks. Link qferry::mpi.
// Every rank of the communicator must make each call, which blocks. If it fails on any rank, it
// throws the same error on all, and what the shards then hold is unspecified.
#pragma once

#include <mpi.h>

#include "qferry/encode.hpp"

namespace qferry::mpi {

/// This rank's GPU: a node's ranks take its GPUs in turn. The CPU where there is none.
[[nodiscard]] QFERRY_API Device local_device(MPI_Comm communicator);

/// This rank's part of each row's state, as [rows, 2^qubits / ranks]: the amplitudes whose top bits
/// are its rank. The ranks are a power of two, and fewer than a state's amplitudes.
/// Each passes the same samples, but for amplitude only its own columns of them, and the qubits.
/// Throws as qferry::encode does, and BadRow; InvalidArgument too if the ranks' arguments differ,
/// and for Pauli words other than Z and ZZ.
[[nodiscard]] QFERRY_API Array encode_shard(MPI_Comm communicator, const Stream& stream,
                                            const ConstView& samples, const Encoding& encoding,
                                            const EncodeOptions& options = {});

/// The same into row-major memory of the stream's device, whose width and type set the qubits and
/// the precision.
QFERRY_API void encode_shard_into(MPI_Comm communicator, const Stream& stream,
                                  const ConstView& samples, const View& shard,
                                  const Encoding& encoding);

}  // namespace qferry::mpi
