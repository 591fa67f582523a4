// Of the budget, 9/16 is for decoding, 1/8 for shuffling, and 1/4 for batches of our own size.
#include "core/pipeline/job.hpp"

#include <algorithm>

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/encode/encoder.hpp"
#include "core/encode/qubits.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

constexpr std::size_t min_budget = std::size_t{16} << 20;
constexpr std::size_t max_batch_bytes = std::size_t{64} << 20;
constexpr int max_prefetch = 1024;
/// For a row's place in the table, and its label.
constexpr std::size_t row_overhead = 64;

void check_options(const LoadOptions& options) {
  const auto require = [](bool holds, const auto&... cause) {
    if (!holds) throw InvalidArgument{concat(cause...)};
  };
  const auto [rank, count] = options.shard;
  require(rank >= 0 && rank < count && count < std::int64_t{1} << 32, "there is no shard ", rank,
          " among ", count);
  require(options.batch_size.value_or(1) >= 1, "a batch needs at least 1 row, not ",
          options.batch_size.value_or(1));
  require(options.prefetch >= 0 && options.prefetch <= max_prefetch, "prefetch is from 0 to ",
          max_prefetch, ", not ", options.prefetch);
  require(options.memory_budget.value_or(min_budget) >= min_budget,
          "the memory budget is at least ", readable_bytes(min_budget), ", not ",
          readable_bytes(options.memory_budget.value_or(0)));
}

void change_label_type(TableLayout& layout, DType wanted) {
  const DType own = layout.label_dtype.value_or(DType::complex64);
  const bool is_whole = is_integer(own) || own == DType::boolean;
  const bool is_real = wanted == DType::float32 || wanted == DType::float64;
  if (!layout.label_dtype || is_complex(own) ||
      !(is_real || (is_whole && wanted == DType::int64))) {
    throw InvalidArgument{concat("the labels cannot become ", name_of(wanted),
                                 "; numbers become float32 or float64, and integers int64 too")};
  }
  layout.label_dtype = wanted;
}

/// Sums stop at a size that no memory has.
std::size_t times(std::size_t count, std::size_t bytes) {
  constexpr std::size_t endless = std::size_t{1} << 60;
  return bytes != 0 && count > endless / bytes ? endless : count * bytes;
}

/// 0 unless the parts can be read in any order.
std::size_t largest_part_bytes(const TableLayout& layout) {
  if (layout.part_rows.empty()) return 0;
  return times(std::ranges::max(layout.part_rows), dense_bytes({1, layout.width}, layout.dtype));
}

}  // namespace

DecodeLimits decode_limits(const TableLayout& layout, std::size_t budget, bool keeps_order) {
  const std::size_t share = budget / 16 * 9;
  const std::size_t each = std::max<std::size_t>(1, layout.working_bytes);
  // In order, parts that the window cannot hold whole would only take its room from earlier ones.
  const std::size_t waiting = keeps_order ? largest_part_bytes(layout) : 0;
  const std::size_t threads = std::clamp<std::size_t>(
      std::min(share / 2 / each, share / (each + waiting) + 1), 1, thread_count());
  return {static_cast<int>(threads), share - std::min(share / 2, threads * each), keeps_order};
}

Job::Job(Device on, const Source& source, const Encoding& how, const LoadOptions& options,
         Destination to, ReadRequest basics, std::vector<Observable> measured)
    : device{on},
      encoding{how},
      destination{to},
      observables{std::move(measured)},
      prefetch{options.prefetch},
      name{source.name},
      may_never_end{!source.can_reopen && !source.is_finite},
      request{std::move(basics)} {
  check_options(options);
  require_shared_weights(encoding, "a table that is read in batches");
  const std::size_t budget = options.memory_budget.value_or(default_memory_budget);
  request.table = options.table;
  request.labels = options.labels;
  request.label_dtype = options.label_dtype;
  request.labels_are_text = options.labels_are_text;
  request.vector_is_column = encoding.takes_index();
  request.piece_bytes = std::min(default_piece_bytes, budget / 256);
  reader = open_reader(source, request);
  TableLayout& layout = reader->layout;
  // The ranks of the command write their shards one after another.
  choice = {options.shard,        options.table.nulls, to == Destination::host,
            options.shuffle_seed, options.epoch,       budget / 16};
  limits = decode_limits(layout, budget);
  if (layout.part_rows.size() > 1 && largest_part_bytes(layout) > request.piece_bytes)
    unordered_limits = decode_limits(layout, budget, false);
  try {
    if (options.labels_are_text && !layout.has_text_labels)
      throw InvalidArgument{"the labels are not text, and only those of CSV can be read as text"};
    if (options.label_dtype) change_label_type(layout, *options.label_dtype);
    const ConstView row{nullptr, layout.dtype, {1, layout.width}, {}, std::nullopt};
    estimate.qubits =
        resolve_qubits(encoding, row, options.encode.qubits,
                       observables.empty() ? hal::max_qubits : max_measured_qubits(encoding));
    estimate.dtype = resolve_dtype(encoding, layout.dtype, options.encode.dtype);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{named(name, error.what())};
  }
  estimate.rows = choice.own_rows(layout);

  // Besides those ahead: one that the caller has, and one that is being handed over.
  const std::size_t encoded = prefetch + 2;
  const std::size_t samples = dense_bytes({1, layout.width}, layout.dtype) + row_overhead;
  const bool measures = !observables.empty();
  result_cols = measures ? std::ssize(observables) : std::int64_t{1} << estimate.qubits;
  result_dtype = measures ? scalar_type(estimate.dtype) : estimate.dtype;
  const std::size_t states =
      dense_bytes({1, result_cols}, result_dtype) +
      (measures ? 0 : Encoder::row_bytes({encoding, estimate.qubits}, estimate.dtype));
  const bool is_apart = !device.is_cpu();
  const std::size_t row_on_device = is_apart ? times(encoded, samples + states) : 0;
  const std::size_t row_on_host =
      times(encoded + 2, samples) +
      (is_apart && to == Destination::device ? 0 : times(encoded, states));
  const std::size_t fitting =
      std::min(max_batch_bytes / std::max(samples + states, row_overhead),
               budget / 4 / std::max({row_on_device, row_on_host, row_overhead}));
  estimate.batch_size =
      options.batch_size.value_or(std::max<std::int64_t>(1, static_cast<std::int64_t>(fitting)));
  if (layout.rows && !choice.may_drop(layout)) estimate.batches = batches_for(*layout.rows);
  const auto rows = static_cast<std::size_t>(
      std::min(estimate.batch_size, estimate.rows.value_or(estimate.batch_size)));

  const std::size_t piece = std::max(request.piece_bytes, samples);
  const std::size_t decoding = times(limits.threads, layout.working_bytes) + limits.window_bytes +
                               12 * std::min(piece, request.piece_bytes) + 2 * piece;
  estimate.host_bytes =
      times(rows, row_on_host) + decoding + (options.shuffle_seed ? 2 * choice.shuffle_bytes : 0);
  estimate.device_bytes = times(rows, row_on_device);
  if (measures) {
    // Nothing is shuffled, so that share is for the states of the batches in flight.
    measuring = {estimate.qubits, estimate.dtype};
    if (options.memory_budget) measuring.memory_budget = budget / 8 / (is_apart ? encoded : 1);
    (is_apart ? estimate.device_bytes : estimate.host_bytes) +=
        (is_apart ? encoded : 1) * measuring.memory_budget.value_or(usual_workspace_bytes(device));
    // No rows, so that a wrong observable or budget shows before any work.
    static_cast<void>(expectation(Stream{device},
                                  {nullptr, layout.dtype, {0, layout.width}, {}, std::nullopt},
                                  encoding, observables, measuring));
  }
  const std::size_t needed = std::max(estimate.host_bytes, estimate.device_bytes);
  if (options.memory_budget && needed > budget) {
    throw InvalidArgument{named(
        name, concat("batches of ", counted(rows, "row"), " would take ", readable_bytes(needed),
                     ", more than the memory budget of ", readable_bytes(budget), "; raise that",
                     options.batch_size > 1 ? ", or use smaller batches" : ""))};
  }
}

std::int64_t Job::batches_for(std::int64_t rows) const {
  if (rows == 0) return 0;
  const std::int64_t largest_shard = (rows - 1) / choice.shard.count + 1;
  return (largest_shard - 1) / estimate.batch_size + 1;
}

Job open_job(Device device, const Source& source, const Encoding& encoding,
             const LoadOptions& options, Destination to, std::vector<Observable> observables) {
  const ReadRequest basics{options.table};
  const auto open = [&] {
    return Job{device, source, encoding, options, to, basics, std::move(observables)};
  };
  const bool is_pipe = !source.name.empty() && !source.can_reopen;
  return is_pipe ? watched(basics, open) : open();
}

}  // namespace qferry::detail
