#include "core/pipeline/host_batch.hpp"

#include <algorithm>
#include <limits>

#include "core/base/host_memory.hpp"
#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/runtime/convert.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/pinned.hpp"

namespace qferry::detail {
namespace {

constexpr std::int64_t fill_grain_bytes = std::int64_t{256} << 10;
/// A batch of one row from each chunk must not keep them all.
constexpr int max_chunks_held = 8;

void copy_rows(const ViewState& target, std::int64_t to, const ViewState& source, std::int64_t from,
               std::int64_t count) {
  convert(rows_of(region_of(target), to, count), target.dtype,
          rows_of(region_of(source), from, count), source.dtype);
}

void read_rows(const ViewState& target, std::int64_t to, const PlacedChunk& source,
               std::int64_t from, std::int64_t count) {
  try {
    source.chunk.read_rows(from, count, rows_of(region_of(target), to, count).data);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{concat(source.place->of(from), ": ", error.what())};
  }
}

/// The runs that wait to be copied, each to the row of the batch at which it starts.
class Pending {
 public:
  void add(Run run, std::int64_t start) {
    if (runs_.empty() || run.from != runs_.back().from) ++chunks_;
    starts_.push_back(start);
    runs_.push_back(std::move(run));
  }
  [[nodiscard]] bool is_large() const { return chunks_ >= max_chunks_held; }

  void copy_to(const HostBatch& batch, std::int64_t end) {
    if (runs_.empty()) return;
    const auto row_bytes =
        static_cast<std::int64_t>(dense_bytes({1, batch.samples.shape.cols}, batch.samples.dtype));
    const std::int64_t base = starts_.front();
    parallel_for_throwing(
        end - base, std::max<std::int64_t>(1, fill_grain_bytes / row_bytes),
        [&](std::int64_t from, std::int64_t to) { copy(batch, base + from, base + to); });
    *this = {};
  }

 private:
  void copy(const HostBatch& batch, std::int64_t row, std::int64_t end) const {
    for (auto i = std::ranges::upper_bound(starts_, row) - starts_.begin() - 1; row < end; ++i) {
      const Run& run = runs_[i];
      const std::int64_t skipped = row - starts_[i];
      const std::int64_t count = std::min(run.count - skipped, end - row);
      const Chunk& chunk = run.from->chunk;
      if (chunk.read_rows) {
        read_rows(batch.samples, row, *run.from, run.first + skipped, count);
      } else {
        copy_rows(batch.samples, row, chunk.samples, run.first + skipped, count);
      }
      if (batch.labels) copy_rows(*batch.labels, row, chunk.labels, run.first + skipped, count);
      row += count;
    }
  }

  std::vector<Run> runs_;
  std::vector<std::int64_t> starts_;
  int chunks_ = 0;
};

}  // namespace

ViewState allocate_rows(Shape shape, DType dtype, std::optional<Device> device) {
  const std::size_t bytes = dense_bytes(shape, dtype);
  ViewState view = row_major_view(nullptr, dtype, shape);
  if (device) {
    const ViewState pinned = allocate_pinned(*device, {static_cast<std::int64_t>(bytes), 1});
    view.data = pinned.data;
    view.owner = pinned.owner;
  } else {
    const auto block = allocate_host(bytes);
    view.data = block.get();
    view.owner = block;
  }
  return view;
}

Origins Origins::split_off(std::int64_t kept) {
  Origins rest;
  for (Origin run : std::exchange(runs_, {})) {
    const auto own = static_cast<std::int32_t>(std::clamp<std::int64_t>(kept, 0, run.count));
    kept -= run.count;
    if (own < run.count)
      rest.runs_.push_back({run.place, run.first + own, run.count - own, run.position + own});
    run.count = own;
    if (own > 0) runs_.push_back(std::move(run));
  }
  return rest;
}

HostBatch HostBatch::split_off(std::int64_t kept) {
  const std::int64_t moved = samples.shape.rows - kept;
  HostBatch rest{slice_rows(samples, kept, moved)};
  samples.shape.rows = kept;
  if (labels) {
    rest.labels = slice_rows(*labels, kept, moved);
    labels->shape.rows = kept;
  }
  if (!label_texts.empty()) {
    rest.label_texts.assign(label_texts.begin() + kept, label_texts.end());
    label_texts.resize(kept);
  }
  rest.origins = origins.split_off(kept);
  rest.progress = progress;
  progress.rows -= moved;
  rest.is_last = std::exchange(is_last, false);
  return rest;
}

void Origins::blaming(const std::function<void()>& work) const {
  try {
    work();
  } catch (const BadRow& error) {
    std::int64_t row = error.row();
    for (const auto& [place, first, count, position] : runs_) {
      if (row < count)
        throw BadRow{place->at(first + row).row, error.cause(), place->of(first + row)};
      row -= count;
    }
    throw;
  }
}

HostBatch gather_batch(RowStream& rows, const TableLayout& layout,
                       std::optional<std::int64_t> max_rows, std::optional<Device> device) {
  const std::int64_t most = max_rows.value_or(std::numeric_limits<std::int64_t>::max());
  HostBatch batch;
  Pending pending;
  std::int64_t count = 0;
  const auto flush = [&](std::int64_t capacity) {
    if (batch.samples.data == nullptr) {
      batch.samples = allocate_rows({capacity, layout.width}, layout.dtype, device);
      if (layout.label_dtype)
        batch.labels = allocate_rows({capacity, 1}, *layout.label_dtype, device);
    }
    pending.copy_to(batch, count);
  };
  while (count < most && !batch.is_last) {
    std::optional<Run> run;
    try {
      run = rows.next(most - count);
    } catch (const std::exception&) {
      batch.error = std::current_exception();
    }
    batch.is_last = !run;
    if (!run) break;
    batch.origins.add(*run);
    if (layout.has_text_labels) {
      const auto texts = run->from->chunk.label_texts.begin() + run->first;
      batch.label_texts.insert(batch.label_texts.end(), texts, texts + run->count);
    }
    pending.add(*run, std::exchange(count, count + run->count));
    if (max_rows && pending.is_large()) flush(most);
  }
  flush(count);
  batch.samples.shape.rows = count;
  if (batch.labels) batch.labels->shape.rows = count;
  batch.progress = rows.progress();
  return batch;
}

}  // namespace qferry::detail
