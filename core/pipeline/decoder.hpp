#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <list>
#include <mutex>
#include <thread>

#include "core/formats/table/reader.hpp"

namespace qferry::detail {

/// Where one row lies.
struct RowPlace {
  std::int64_t row;
  /// 0 unless the file is text.
  std::int64_t line;
  /// Its Place keeps it, or else the stream of rows.
  const std::string* file;
};

/// Where a chunk's rows lie, for messages.
struct Place {
  std::string file;
  std::int64_t first_row = 0;
  std::int64_t first_line = 0;
  std::vector<std::int32_t> lines = {};
  /// In place of all those, for rows that are no neighbours.
  std::vector<RowPlace> scattered = {};

  [[nodiscard]] RowPlace at(std::int64_t row) const;
  /// "table.csv: row 1 (line 3)".
  [[nodiscard]] std::string of(std::int64_t row) const;
};

struct PlacedChunk {
  Chunk chunk;
  std::shared_ptr<const Place> place;
  /// Of its first row, among those of all the parts in the order in which they are taken.
  std::int64_t position;
  std::optional<double> share;
};

/// A part to read, and the position of its first row.
struct PartChoice {
  std::size_t index;
  std::int64_t position;
};

struct DecodeLimits {
  int threads;
  /// Decoded and not yet taken.
  std::size_t window_bytes;
  /// If not, chunks come as they are ready. That needs parts that can be read in any order.
  bool keeps_order = true;
};

/// Decodes a table's parts on threads of its own, and gives their chunks.
class Decoder {
 public:
  /// `order` lists the parts to read, if the reader takes any order.
  Decoder(Reader& reader, std::string name, std::optional<std::vector<PartChoice>> order,
          DecodeLimits limits, ReadRequest request);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder();

  /// Unset at the end. Throws what reading threw, once the chunks before that are taken.
  [[nodiscard]] std::optional<PlacedChunk> next();
  /// Ends next() too, on whichever thread.
  void stop();

 private:
  struct Cursor {
    Place place;
    std::int64_t position = 0;
  };
  struct Slot {
    PartChoice choice;
    Part part = {};
    std::deque<Chunk> chunks = {};
    /// Of its next chunk, once it has given one.
    std::optional<Cursor> cursor = std::nullopt;
    bool is_done = false;
    std::exception_ptr error = nullptr;
  };

  void work();
  /// Null if there is no more to do.
  Slot* open_slot();
  void push(Slot& slot, Chunk chunk);
  PlacedChunk place(Slot& slot, Chunk chunk);
  [[noreturn]] void rethrow(const Slot& slot) const;

  Reader& reader_;
  std::optional<std::vector<PartChoice>> order_;
  DecodeLimits limits_;
  ReadRequest request_;
  std::shared_ptr<std::atomic<bool>> stopping_;
  Cursor latest_;

  std::mutex cutting_;  // held around Reader::part()
  std::size_t opened_ = 0;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_chunk_;
  std::list<Slot> slots_;
  std::size_t bytes_ = 0;
  bool is_all_open_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace qferry::detail
