#pragma once

#include <optional>

#include "core/distributed/communicator.hpp"
#include "qferry/encode.hpp"

namespace qferry::detail {

/// What qferry/mpi.hpp describes. Gives a new array unless there is a `target`.
std::optional<Array> encode_shard(Communicator& comm, const Stream& stream,
                                  const ConstView& samples, const std::optional<View>& target,
                                  const Encoding& encoding, EncodeOptions options);

}  // namespace qferry::detail
