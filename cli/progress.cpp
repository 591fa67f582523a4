#include "cli/progress.hpp"

#include <unistd.h>

#include <cmath>
#include <iostream>
#include <string>

namespace qferry::cli {
namespace {
constexpr double quiet_seconds = 0.5;
constexpr std::size_t bar_cells = 24;
constexpr const char* erase_line = "\r\033[K";
}  // namespace

void Progress::show(std::int64_t rows_done) {
  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  if (seconds < quiet_seconds || isatty(STDERR_FILENO) == 0) return;
  const double share = static_cast<double>(rows_done) / static_cast<double>(total_rows_);
  std::string bar(static_cast<std::size_t>(share * bar_cells), '#');
  bar.resize(bar_cells, '-');
  std::cerr << erase_line << '[' << bar << "] " << rows_done << " of " << total_rows_ << " rows, "
            << std::lround(seconds / share - seconds) << " s left" << std::flush;
  visible_ = true;
}

void Progress::clear() {
  if (visible_) std::cerr << erase_line << std::flush;
  visible_ = false;
}

}  // namespace qferry::cli
