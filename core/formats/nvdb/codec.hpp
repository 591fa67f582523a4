// A grid's bytes as a .nvdb file stores them: as they are, as one zlib stream, or as a Blosc frame
// for each GiB. A stream or a frame follows its own length.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/formats/io/stored_bytes.hpp"
#include "core/hal/device.hpp"
#include "qferry/grid.hpp"

namespace qferry::detail {

struct Payload {
  GridCodec codec;
  StoredBytes stored;
  std::uint64_t grid_bytes;
};

/// The payload at the start of `rest`. Throws InvalidArgument if it is cut short, or cannot give
/// `grid_bytes`.
[[nodiscard]] Payload find_payload(GridCodec codec, StoredBytes rest, std::uint64_t grid_bytes);

/// Fills a grid from its start, little further than it is asked to.
class Unpacker : public hal::Interface {
 public:
  /// Up to byte `end` at least. Throws InvalidArgument.
  virtual void reach(std::uint64_t end) = 0;
};

/// Throws InvalidArgument for a codec that this build lacks.
void require_codec(GridCodec codec);
[[nodiscard]] std::unique_ptr<Unpacker> open_payload(const Payload& payload, std::byte* grid);
/// For zip and blosc.
[[nodiscard]] std::vector<std::byte> compress_grid(GridCodec codec,
                                                   std::span<const std::byte> grid);

}  // namespace qferry::detail
