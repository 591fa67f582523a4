#include "backends/checker/history.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "core/base/text.hpp"

namespace qferry::hal::checker {
namespace {

using Run = std::pair<const std::byte*, const std::byte*>;

/// The region as runs of neighbouring bytes, by rising start.
std::vector<Run> runs_of(Region region) {
  if (region.is_row_major()) return {{region.data, region.data + region.bytes()}};
  if (std::abs(region.row_step) == region.element_bytes) {
    std::swap(region.rows, region.cols);
    std::swap(region.row_step, region.col_step);
  }
  const std::int64_t length = std::abs(region.col_step) == region.element_bytes ? region.cols : 1;
  std::vector<Run> runs;
  for (std::int64_t row = 0; row < region.rows; ++row) {
    for (std::int64_t col = 0; col < region.cols; col += length) {
      const std::byte* begin = std::min(region.at(row, col), region.at(row, col + length - 1));
      runs.emplace_back(begin, begin + length * region.element_bytes);
    }
  }
  std::sort(runs.begin(), runs.end());
  return runs;
}

/// Exact, so that two streams may fill alternate rows of one matrix.
const void* first_shared_byte(const Region& first, const Region& second) {
  const std::vector<Run> a = runs_of(first);
  const std::vector<Run> b = runs_of(second);
  for (auto in_a = a.begin(), in_b = b.begin(); in_a != a.end() && in_b != b.end();) {
    if (in_a->second <= in_b->first) {
      ++in_a;
    } else if (in_b->second <= in_a->first) {
      ++in_b;
    } else {
      return std::max(in_a->first, in_b->first);
    }
  }
  return nullptr;
}

bool is_same(const Region& a, const Region& b) {
  return std::tie(a.data, a.element_bytes, a.rows, a.cols, a.row_step, a.col_step) ==
         std::tie(b.data, b.element_bytes, b.rows, b.cols, b.row_step, b.col_step);
}

const char* verb(const Use& use) { return use.writes ? "writes" : "reads"; }

}  // namespace

History::Span::Span(const Region& region)
    : begin{reinterpret_cast<std::uintptr_t>(region.data)}, end{begin} {
  if (region.bytes() == 0) return;
  end += static_cast<std::uintptr_t>(region.element_bytes);
  for (const std::int64_t reach :
       {(region.rows - 1) * region.row_step, (region.cols - 1) * region.col_step}) {
    (reach < 0 ? begin : end) += static_cast<std::uintptr_t>(reach);
  }
}

std::optional<std::string> History::find_race(const Use& use, const Clock& before,
                                              const std::string& operation) {
  if (use.memory.bytes() == 0) return std::nullopt;
  const Span span{use.memory};
  for (const Entry& earlier : entries_) {
    if (!span.meets(earlier.span) || !(use.writes || earlier.use.writes) ||
        before.covers(earlier.point)) {
      continue;
    }
    if (const void* address = first_shared_byte(use.memory, earlier.use.memory)) {
      return detail::concat(operation, ' ', verb(use), " the memory at ", address,
                            ", but nothing orders it after the ", earlier.name, " on ",
                            earlier.point.line->name, ", which ", verb(earlier.use), " it");
    }
  }
  return std::nullopt;
}

void History::add(const Use& use, const char* name, const Point& point, const Clock& before) {
  if (use.memory.bytes() == 0) return;
  const Span span{use.memory};
  // Whatever would race with such an entry races with the new one too.
  std::erase_if(entries_, [&](const Entry& earlier) {
    if (earlier.point.is_settled()) return true;
    if (earlier.span.begin < span.begin || earlier.span.end > span.end) return false;
    return (use.writes || !earlier.use.writes) &&
           (use.memory.is_row_major() || is_same(use.memory, earlier.use.memory)) &&
           before.covers(earlier.point);
  });
  entries_.push_back({span, use, name, point});
}

void History::forget(const Region& memory) {
  const Span span{memory};
  std::erase_if(entries_, [&](const Entry& entry) { return span.meets(entry.span); });
}

}  // namespace qferry::hal::checker
