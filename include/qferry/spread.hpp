// One batch over several devices of this process.
#pragma once

#include <span>
#include <vector>

#include "qferry/encode.hpp"

namespace qferry {

/// Cuts the rows into even runs, and queues the encoding of each on its stream. A bad row keeps its
/// number in the whole batch. Foreign memory of a GPU is read on the first stream of that GPU.
/// Throws as encode() does, and InvalidArgument if there is no stream, or none of that GPU.
[[nodiscard]] QFERRY_API std::vector<Array> encode_spread(std::span<const Stream> streams,
                                                          const ConstView& samples,
                                                          const Encoding& encoding,
                                                          const EncodeOptions& options = {});

/// Queues the copying of arrays of any devices, one below another, into a new one. Its wait() gives
/// their statuses, with each row numbered as its own array has it. Throws InvalidArgument unless
/// they have one width and type; OutOfMemory.
[[nodiscard]] QFERRY_API Array gather(const Stream& stream, std::span<const Array> parts);

}  // namespace qferry
