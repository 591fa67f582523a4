#include "cli/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>
#include <utility>

#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

constexpr double quiet_seconds = 0.5;
constexpr double redraw_seconds = 0.1;
constexpr std::size_t bar_cells = 16;
constexpr const char* erase_line = "\r\033[K";

std::string readable_time(double seconds) {
  if (seconds < 120) return text::concat(std::lround(seconds), " s");
  return seconds < 7200 ? text::concat(std::lround(seconds / 60), " min")
                        : text::concat(std::lround(seconds / 3600), " h");
}

}  // namespace

void Progress::erase() {
  if (std::exchange(shown_at_, 0) > 0) std::cerr << erase_line << std::flush;
}

void Progress::show(const LoadProgress& progress) {
  if (std::exchange(is_validating_, progress.is_validating) && !is_validating_) {
    erase();
    start_ = std::chrono::steady_clock::now();
  }
  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  if (seconds < std::max(quiet_seconds, shown_at_ + redraw_seconds) || isatty(STDERR_FILENO) == 0)
    return;
  shown_at_ = seconds;
  std::string line =
      text::concat(progress.rows, " rows, ",
                   std::lround(static_cast<double>(progress.rows) / seconds), " rows/s");
  if (const double share = progress.share.value_or(0); share > 0) {
    std::string bar(static_cast<std::size_t>(share * bar_cells), '#');
    bar.resize(bar_cells, '-');
    line =
        text::concat('[', bar, "] ", line, ", ", readable_time(seconds / share - seconds), " left");
  }
  std::cerr << text::concat(erase_line, is_validating_ ? "Checking" : activity_, ' ', line)
            << std::flush;
}

}  // namespace qferry::cli
