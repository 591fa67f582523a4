#pragma once

#include <chrono>

#include "qferry/loader.hpp"

namespace qferry::cli {

/// A bar on standard error, if that is a terminal and the work lasts long enough to need one.
class Progress {
 public:
  explicit Progress(const char* activity) : activity_{activity} {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void show(const LoadProgress& progress);
  /// Frees the line for a message.
  void erase();

 private:
  const char* activity_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double shown_at_ = 0;
  bool is_validating_ = false;
};

}  // namespace qferry::cli
