#include "qferry/spread.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/encode/part.hpp"
#include "core/encode/recipe.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/error.hpp"
#include "qferry/loader.hpp"

namespace qferry {

using detail::Internals;

std::pair<std::int64_t, std::int64_t> rows_of_shard(std::int64_t rows, Shard shard) {
  if (rows < 0 || shard.rank < 0 || shard.rank >= shard.count)
    throw InvalidArgument{detail::concat("there is no shard ", shard.rank, " among ", shard.count,
                                         " of ", rows, " rows")};
  __extension__ using Wide = unsigned __int128;
  const auto start = [&](std::int64_t rank) {
    return static_cast<std::int64_t>(static_cast<Wide>(rows) * rank / shard.count);
  };
  return {start(shard.rank), start(shard.rank + 1)};
}

std::vector<Array> encode_spread(std::span<const Stream> streams, const ConstView& samples,
                                 const Encoding& encoding, const EncodeOptions& options) {
  if (streams.empty()) throw InvalidArgument{"a batch is spread over at least one stream"};
  detail::require_shared_weights(encoding, "a batch that is spread");
  const detail::ViewState& all = Internals::state(samples);
  const auto reader = std::ranges::find(streams, all.device, &Stream::device);
  const bool is_foreign = all.device && !all.buffer;
  if (is_foreign && reader == streams.end()) {
    throw InvalidArgument{detail::concat("the samples are on ", all.device->name(),
                                         ", which has none of the streams; copy them first")};
  }
  detail::validate(all, "samples");
  static_cast<void>(detail::dense_bytes(all.shape, all.dtype));

  std::vector<Array> parts;
  parts.reserve(streams.size());
  for (const Stream& stream : streams) {
    const auto [first, end] =
        rows_of_shard(all.shape.rows, {std::ssize(parts), std::ssize(streams)});
    auto rows = Internals::make<ConstView>(detail::slice_rows(all, first, end - first));
    if (is_foreign && stream != *reader) rows = Array{*reader, rows};
    if (all.device && all.device != stream.device()) rows = Array{stream, rows};
    parts.push_back(detail::encode_part(stream, rows, encoding, options, first));
  }
  return parts;
}

Array gather(const Stream& stream, std::span<const Array> parts) {
  if (parts.empty()) throw InvalidArgument{"there are no arrays to gather"};
  Shape shape{0, parts.front().shape().cols};
  const DType dtype = parts.front().dtype();
  for (const Array& part : parts) {
    if (part.shape().cols != shape.cols || part.dtype() != dtype) {
      throw InvalidArgument{detail::concat("cannot put ",
                                           detail::describe(part.shape(), part.dtype()), " below ",
                                           detail::describe(parts.front().shape(), dtype))};
    }
    shape.rows += part.shape().rows;
  }

  Array whole{stream, shape, dtype};
  std::int64_t first = 0;
  for (const Array& part : parts) {
    const std::int64_t rows = part.shape().rows;
    detail::copy_matrix(stream, detail::slice_rows(Internals::state(whole), first, rows),
                        Internals::state(part));
    first += rows;
  }
  return whole;
}

}  // namespace qferry
