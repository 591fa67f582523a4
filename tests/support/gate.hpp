#pragma once

#include <thread>

#include "qferry/stream.hpp"

namespace qferry::test {

struct GateFlags {
  int opened;
  int timed_out;
};
inline constexpr int gate_seconds = 20;

/// Holds a stream until open(). A call that waits for the stream by mistake does not hang: the gate
/// gives way after a time-out, and the test fails. Warm the pools first; growing one may sync.
class Gate {
 public:
  explicit Gate(const Stream& stream);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { open(); }

  void open();
  /// From another thread and after a while, for a test that is about to block on the stream.
  void open_soon();
  [[nodiscard]] bool is_open() const;

 private:
  GateFlags* flags_;
  std::thread opener_;
};

/// Long enough for work that wrongly ignores a gate to have run.
void let_stray_work_run();
/// Whether the work queued on `stream` is still unfinished after that long.
[[nodiscard]] bool is_held(const Stream& stream);

/// In a build with a GPU backend.
void launch_gate_kernel(const Stream& stream, GateFlags* flags);

}  // namespace qferry::test
