#pragma once

#include <future>

#include "core/pipeline/row_stream.hpp"
#include "qferry/measure.hpp"

namespace qferry::detail {

/// Where a job's states go.
enum class Destination : std::uint8_t { device, host };

/// An open table, and the plan for encoding it within the memory budget. No work has started.
struct Job {
  /// Throws as Loader's constructor does. `basics` gives the flag for stopping.
  Job(Device on, const Source& source, const Encoding& how, const LoadOptions& options,
      Destination to, ReadRequest basics, std::vector<Observable> measured = {});

  /// Of each shard, if the table has `rows`.
  [[nodiscard]] std::int64_t batches_for(std::int64_t rows) const;

  Device device;
  Encoding encoding;
  Destination destination;
  /// If there are any, their values go to the host in place of the states.
  std::vector<Observable> observables;
  MeasureOptions measuring = {};
  /// Of the states or the values.
  std::int64_t result_cols = 0;
  DType result_dtype = DType::complex64;
  int prefetch;
  std::string name;
  bool may_never_end;
  ReadRequest request;
  std::unique_ptr<Reader> reader;
  RowChoice choice;
  DecodeLimits limits{};
  /// Set where parts are so large that waiting for their turn leaves threads idle.
  std::optional<DecodeLimits> unordered_limits;
  LoadEstimate estimate{};
};

/// The share of `budget` for decoding.
[[nodiscard]] DecodeLimits decode_limits(const TableLayout& layout, std::size_t budget,
                                         bool keeps_order = true);

inline constexpr std::size_t default_memory_budget = std::size_t{1} << 30;

/// Gives what `work` does, which runs on another thread if the request has a watcher to call
/// meanwhile. That stops the request's reading if it throws.
template <class Work>
auto watched(const ReadRequest& request, const Work& work) {
  if (!request.table.watcher) return work();
  auto result = std::async(std::launch::async, work);
  try {
    while (result.wait_for(std::chrono::milliseconds{100}) != std::future_status::ready)
      request.table.watcher({});
  } catch (const std::exception&) {
    *request.stopping = true;
    throw;
  }
  return result.get();
}

/// Under the options' watcher, since a pipe may keep it waiting.
[[nodiscard]] Job open_job(Device device, const Source& source, const Encoding& encoding,
                           const LoadOptions& options, Destination to = Destination::device,
                           std::vector<Observable> observables = {});

}  // namespace qferry::detail
