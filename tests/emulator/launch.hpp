// Runs a kernel with a fiber for each thread. A thread runs until it must meet others, and the
// order of blocks, waves and lanes is shuffled, so that a missing barrier gives a wrong result.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace emulator {

enum class Progress : std::uint8_t { none, some, finished };

class Launch {
 public:
  Launch(std::function<void()> kernel, unsigned blocks, unsigned threads);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();

  /// Takes each resident block to its next barrier. Always on the same thread.
  [[nodiscard]] Progress step();

  struct Block;

 private:
  std::function<void()> kernel_;
  unsigned blocks_;
  unsigned threads_;
  unsigned started_ = 0;
  bool runs_backwards_;
  std::vector<std::unique_ptr<Block>> resident_;
};

}  // namespace emulator
