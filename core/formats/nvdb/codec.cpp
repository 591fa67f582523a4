#include "core/formats/nvdb/codec.hpp"

#include <zlib.h>
#ifdef QFERRY_HAS_BLOSC
#include <blosc.h>
#endif

#include <algorithm>
#include <new>
#include <utility>

#include "core/grid/inspect.hpp"

namespace qferry::detail {
namespace {

using nvdb::refuse;
using Bytes = std::span<const std::byte>;

constexpr std::uint64_t frame_bytes = std::uint64_t{1} << 30;
/// Unpacked at a time.
constexpr std::uint64_t step_bytes = std::uint64_t{1} << 20;
constexpr std::uint64_t length_bytes = sizeof(std::uint64_t);

/// Takes a length, and that many bytes, off the front of `rest`.
StoredBytes take_block(StoredBytes& rest) {
  if (rest.size() < length_bytes) refuse("the file is cut short, before the compressed length");
  const auto length = rest.load<std::uint64_t>();
  rest = rest.subspan(length_bytes);
  if (length > rest.size()) {
    refuse("the compressed length is ", length, ", but the file is cut short after ", rest.size());
  }
  return std::exchange(rest, rest.subspan(length)).first(length);
}

/// `fill(block, room)` compresses into `block` and gives the length.
template <class Fill>
void append_block(std::vector<std::byte>& stored, std::uint64_t room, Fill fill) {
  const std::size_t start = stored.size() + length_bytes;
  stored.resize(start + room);
  const std::uint64_t length = fill(stored.data() + start, room);
  std::memcpy(stored.data() + start - length_bytes, &length, length_bytes);
  stored.resize(start + length);
}

class Stepwise : public Unpacker {
 public:
  Stepwise(const Payload& payload, std::byte* grid) : payload_{payload}, grid_{grid} {}

  void reach(std::uint64_t end) final {
    while (done_ < end) {
      const std::uint64_t count = std::min(step_bytes, payload_.grid_bytes - done_);
      unpack(grid_ + done_, done_, count);
      done_ += count;
    }
  }

 protected:
  [[nodiscard]] const Payload& payload() const { return payload_; }

 private:
  /// The next `count` bytes, which start at `offset`.
  virtual void unpack(std::byte* target, std::uint64_t offset, std::uint64_t count) = 0;

  Payload payload_;
  std::byte* grid_;
  std::uint64_t done_ = 0;
};

class Copier final : public Stepwise {
 public:
  using Stepwise::Stepwise;

 private:
  void unpack(std::byte* target, std::uint64_t offset, std::uint64_t count) override {
    payload().stored.subspan(offset).copy_to(target, count);
  }
};

class Inflater final : public Stepwise {
 public:
  Inflater(const Payload& payload, std::byte* grid)
      : Stepwise{payload, grid}, rest_{payload.stored.subspan(length_bytes)} {
    if (inflateInit(&stream_) != Z_OK) throw std::bad_alloc{};
  }
  ~Inflater() override { inflateEnd(&stream_); }

 private:
  void unpack(std::byte* target, std::uint64_t offset, std::uint64_t count) override {
    const std::uint64_t size = payload().grid_bytes;
    if (const std::uint64_t got = inflate_into(target, count); got < count) {
      refuse("the grid size is ", size, ", but the ZIP data ends after ", offset + got, " bytes");
    }
    // Asking for one more byte also makes zlib check its own checksum.
    if (std::byte spare{}; offset + count == size && inflate_into(&spare, 1) > 0) {
      refuse("the grid size is ", size, ", but the ZIP data holds more");
    }
  }

  std::uint64_t inflate_into(std::byte* target, std::uint64_t count) {
    stream_.next_out = reinterpret_cast<Bytef*>(target);
    stream_.avail_out = static_cast<uInt>(count);
    for (int status = Z_OK; status != Z_STREAM_END && stream_.avail_out > 0;) {
      if (stream_.avail_in == 0) {
        packed_.resize(std::min<std::uint64_t>(rest_.size(), step_bytes));
        std::exchange(rest_, rest_.subspan(packed_.size())).copy_to(packed_.data(), packed_.size());
        stream_.next_in = packed_.data();
        stream_.avail_in = static_cast<uInt>(packed_.size());
      }
      status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_MEM_ERROR) throw std::bad_alloc{};
      if (status != Z_OK && status != Z_STREAM_END) {
        refuse("the ZIP data is damaged: ", stream_.msg != nullptr ? stream_.msg : "it has no end");
      }
    }
    return count - stream_.avail_out;
  }

  z_stream stream_{};
  StoredBytes rest_;
  std::vector<Bytef> packed_;
};

void append_zip(std::vector<std::byte>& stored, Bytes grid) {
  append_block(stored, compressBound(grid.size()), [&](std::byte* block, uLongf room) {
    if (compress(reinterpret_cast<Bytef*>(block), &room,
                 reinterpret_cast<const Bytef*>(grid.data()), grid.size()) != Z_OK) {
      throw std::bad_alloc{};
    }
    return room;
  });
}

#ifdef QFERRY_HAS_BLOSC

class BloscReader final : public Stepwise {
 public:
  BloscReader(const Payload& payload, std::byte* grid)
      : Stepwise{payload, grid}, rest_{payload.stored} {}

 private:
  void unpack(std::byte* target, std::uint64_t offset, std::uint64_t count) override {
    const std::uint64_t within = offset % frame_bytes;
    if (within == 0) open_frame(std::min(frame_bytes, payload().grid_bytes - offset));
    std::byte* start = target - within;
    const std::uint64_t begin = within / item_bytes_ * item_bytes_;
    const std::uint64_t end = nvdb::round_up(within + count, item_bytes_);
    // c-blosc gives parts in whole items, so a last one that is cut short comes only with the rest.
    const bool is_good =
        end > bytes_ || count == bytes_
            ? std::cmp_equal(blosc_decompress_ctx(frame_.data(), start, bytes_, 1), bytes_)
            : std::cmp_equal(
                  blosc_getitem(frame_.data(), static_cast<int>(begin / item_bytes_),
                                static_cast<int>((end - begin) / item_bytes_), start + begin),
                  end - begin);
    if (!is_good) refuse("the BLOSC data is damaged");
  }

  void open_frame(std::uint64_t expected) {
    const StoredBytes stored = take_block(rest_);
    frame_.resize(std::min<std::uint64_t>(stored.size(), frame_bytes + BLOSC_MAX_OVERHEAD));
    stored.copy_to(frame_.data(), frame_.size());
    int flags = 0;
    item_bytes_ = 0;
    if (blosc_cbuffer_validate(frame_.data(), frame_.size(), &bytes_) == 0) {
      blosc_cbuffer_metainfo(frame_.data(), &item_bytes_, &flags);
    }
    if (item_bytes_ == 0) refuse("the BLOSC data has a damaged header");
    if (bytes_ != expected) {
      refuse("the grid size is ", payload().grid_bytes, ", but a BLOSC frame holds ", bytes_,
             " bytes in place of ", expected);
    }
    // Each step unpacks whole blocks.
    constexpr std::size_t max_block_bytes = 8 * step_bytes;
    std::size_t unused = 0;
    std::size_t block_bytes = 0;
    blosc_cbuffer_sizes(frame_.data(), &unused, &unused, &block_bytes);
    if (block_bytes > max_block_bytes)
      refuse("the BLOSC block size (", block_bytes, ") is over 8 MiB");
  }

  StoredBytes rest_;
  std::vector<std::byte> frame_;
  std::size_t bytes_ = 0;
  std::size_t item_bytes_ = 0;
};

void append_blosc(std::vector<std::byte>& stored, Bytes grid) {
  for (std::size_t done = 0; done < grid.size(); done += frame_bytes) {
    const std::size_t bytes = std::min<std::size_t>(frame_bytes, grid.size() - done);
    append_block(stored, bytes + BLOSC_MAX_OVERHEAD, [&](std::byte* block, std::size_t room) {
      // LZ4 on shuffled floats, as NanoVDB writes and so every reader of it supports.
      const int length = blosc_compress_ctx(9, BLOSC_SHUFFLE, sizeof(float), bytes, &grid[done],
                                            block, room, BLOSC_LZ4_COMPNAME, 0, 1);
      if (length <= 0) refuse("this machine's c-blosc cannot compress with LZ4");
      return static_cast<std::uint64_t>(length);
    });
  }
}

#endif

}  // namespace

Payload find_payload(GridCodec codec, StoredBytes rest, std::uint64_t grid_bytes) {
  const StoredBytes whole = rest;
  if (codec == GridCodec::none) {
    if (grid_bytes > rest.size()) {
      refuse("the grid size is ", grid_bytes, ", but the file is cut short after ", rest.size());
    }
    return {codec, rest.first(grid_bytes), grid_bytes};
  }
  constexpr std::uint64_t best_zip_ratio = 1032;
  const std::uint64_t length = take_block(rest).size();
  if (codec == GridCodec::zip && grid_bytes / best_zip_ratio > length) {
    refuse("the grid size (", grid_bytes, ") is more than ", length, " bytes of ZIP data can hold");
  }
  for (auto left = grid_bytes; codec == GridCodec::blosc && left > frame_bytes;
       left -= frame_bytes) {
    nvdb::naming([&] { take_block(rest); }, "the grid size (", grid_bytes, ") needs more frames");
  }
  return {codec, whole.first(whole.size() - rest.size()), grid_bytes};
}

void require_codec([[maybe_unused]] GridCodec codec) {
#ifndef QFERRY_HAS_BLOSC
  if (codec == GridCodec::blosc) {
    refuse("this build of qferry has no BLOSC codec; install c-blosc (libblosc-dev) and rebuild");
  }
#endif
}

std::unique_ptr<Unpacker> open_payload(const Payload& payload, std::byte* grid) {
  require_codec(payload.codec);
#ifdef QFERRY_HAS_BLOSC
  if (payload.codec == GridCodec::blosc) return std::make_unique<BloscReader>(payload, grid);
#endif
  if (payload.codec == GridCodec::zip) return std::make_unique<Inflater>(payload, grid);
  return std::make_unique<Copier>(payload, grid);
}

std::vector<std::byte> compress_grid(GridCodec codec, Bytes grid) {
  require_codec(codec);
  std::vector<std::byte> stored;
#ifdef QFERRY_HAS_BLOSC
  if (codec == GridCodec::blosc) append_blosc(stored, grid);
#endif
  if (codec == GridCodec::zip) append_zip(stored, grid);
  stored.shrink_to_fit();
  return stored;
}

}  // namespace qferry::detail
