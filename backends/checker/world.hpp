// The ordering checker: virtual devices on the CPU that keep only the weakest promise of any
// vendor. Each operation declares what it reads and writes, and is judged when it is queued, so no
// status depends on timing.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backends/checker/history.hpp"
#include "qferry/checker.hpp"

namespace qferry::hal::checker {

inline constexpr int device_count = 4;

[[nodiscard]] std::string device_name(int device);

struct Operation {
  const char* name;
  std::vector<Use> uses;
  std::function<void()> task;
};

/// What the devices share. The host is one timeline: a wait on any thread counts for all.
class World {
 public:
  /// Holds the mutex for as long as the result lives.
  class Locked {
   public:
    World* operator->() const { return &world_; }

   private:
    friend World;
    explicit Locked(World& world) : world_{world}, lock_{world.mutex_} {}
    World& world_;
    std::lock_guard<std::mutex> lock_;
  };
  [[nodiscard]] static Locked lock();

  [[nodiscard]] std::shared_ptr<Line> open_line(int device, const char* kind);
  void close_line(const std::shared_ptr<Line>& line);
  /// The end of every line of a device.
  [[nodiscard]] Clock end_of_device(int device);

  /// Throws OrderingError instead, if the operation races with an earlier one.
  Point submit(const std::shared_ptr<Line>& line, Operation operation);
  /// For an operation that cannot be refused: the next blocking call throws for its race.
  Point submit_anyway(const std::shared_ptr<Line>& line, Operation operation);
  void submit_wait(const std::shared_ptr<Line>& line, const Clock& clock);
  /// Judges what the host does itself, like submit_anyway().
  void note_host_use(const char* name, const Use& use);
  void forget(const Region& memory) { history_.forget(memory); }

  /// Blocks until the work has run. That alone orders nothing.
  static void run(const Clock& clock);
  /// The host's wait, which orders all later work. Throws a report that is still owed.
  static void sync(const Clock& clock);

  [[nodiscard]] CheckerCounts counts() const { return counts_; }

 private:
  std::optional<std::string> judge(const std::shared_ptr<Line>& line, const Operation& operation);
  Point append(const std::shared_ptr<Line>& line, Operation operation);

  std::mutex mutex_;
  History history_;
  std::vector<std::shared_ptr<Line>> lines_;  // open, or with unsettled work
  std::uint64_t lines_opened_ = 0;
  std::deque<std::string> owed_reports_;
  CheckerCounts counts_;
};

}  // namespace qferry::hal::checker
