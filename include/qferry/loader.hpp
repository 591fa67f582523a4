#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "qferry/encode.hpp"
#include "qferry/io.hpp"

namespace qferry {

namespace detail {
class Pipeline;
}

/// One of `count` shares of the rows, which do not overlap and differ by at most one row.
/// All give equally many batches.
struct Shard {
  std::int64_t rank = 0;
  std::int64_t count = 1;
};

struct LoadOptions {
  TableOptions table = {};
  EncodeOptions encode = {};
  /// Rows. Unset: as many as keep the memory busy.
  std::optional<std::int64_t> batch_size = std::nullopt;
  /// The column that holds each row's label, and is no part of its sample.
  std::optional<std::string> labels = std::nullopt;
  /// float32, float64, or int64 for integers. Unset: the column's own type.
  std::optional<DType> label_dtype = std::nullopt;
  /// Batches that are encoded ahead of the one asked for.
  int prefetch = 2;
  /// Unset: the rows come in their order.
  std::optional<std::uint64_t> shuffle_seed = std::nullopt;
  Shard shard = {};
  /// Bytes, on the host and again on a GPU. Unset: 1 GiB, or what the batches need if that is more.
  std::optional<std::size_t> memory_budget = std::nullopt;
  /// Gives a shuffle another order, and deals the shards anew. All shards must have the same.
  std::uint64_t epoch = 0;
  /// Keeps the labels of CSV as they are written, even where they look like numbers.
  bool labels_are_text = false;
};

/// Later releases may append fields, here and below.
struct Batch {
  /// Finished, and free of bad rows.
  Array states;
  /// One column on the same device, if the labels are numbers.
  std::optional<Array> labels;
  /// If they are text.
  std::vector<std::string> label_texts;
};

struct LoadEstimate {
  /// Of this shard, before any are dropped. Unset where only reading it all would tell.
  std::optional<std::int64_t> rows;
  std::int64_t batch_size;
  int qubits;
  DType dtype;
  /// The most that is held at a time, counting one batch of the caller's.
  std::size_t host_bytes;
  /// 0 on the CPU device, whose arrays count as the host's.
  std::size_t device_bytes;
  /// Unset where only reading it all would tell.
  std::optional<std::int64_t> batches = std::nullopt;
};

/// One pass over a table of any size, as batches of states. Threads decode ahead into pinned
/// memory, and streams of its own upload and encode. Dropping it stops them. One thread uses it at
/// a time.
class QFERRY_API Loader {
 public:
  /// Reads only as much as the estimate needs. Throws FileError, or InvalidArgument for bad
  /// content, for bad options, and for a `memory_budget` that the batches would exceed.
  Loader(Device device, const TableSource& source, const Encoding& encoding,
         const LoadOptions& options = {});

  [[nodiscard]] const LoadEstimate& estimate() const;
  [[nodiscard]] LoadProgress progress() const;
  /// What was left out unasked, for the user to see.
  [[nodiscard]] const std::vector<std::string>& notes() const;
  [[nodiscard]] bool has_text_labels() const;
  /// In place of the option. Throws InvalidArgument after the first next().
  void set_epoch(std::uint64_t epoch);

  /// Blocks for the next batch, of which only the last is short, or in a shard the last two.
  /// Unset at the end.
  /// The batch that holds a bad row throws BadRow with its place in the table, and later ones
  /// follow. One that cannot be read throws as read_table() does, and is the last.
  [[nodiscard]] std::optional<Batch> next();

 private:
  struct Delete {
    void operator()(detail::Pipeline* pipeline) const;
  };
  std::unique_ptr<detail::Pipeline, Delete> state_;
};

/// The run of `rows` that is a shard's if they are not shuffled: from the first up to the second.
[[nodiscard]] QFERRY_API std::pair<std::int64_t, std::int64_t> rows_of_shard(std::int64_t rows,
                                                                             Shard shard);

}  // namespace qferry
