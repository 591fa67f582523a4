// The checker's model of time. All of it is guarded by the World's mutex.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/cpu/runtime/queue.hpp"

namespace qferry::hal::checker {

struct Line;

/// A line's operations up to the one numbered `position`, from 1.
struct Point {
  std::shared_ptr<Line> line;
  std::uint64_t position;

  /// Whether the host has waited for it, which orders it before all that is queued from now on.
  [[nodiscard]] bool is_settled() const;
};

/// A vector clock: the latest point of each line that comes before. Settled points may be absent.
class Clock {
 public:
  void merge(const Point& point);
  void merge(const Clock& other);
  [[nodiscard]] bool covers(const Point& point) const;
  [[nodiscard]] const std::vector<Point>& points() const { return points_; }

  /// Lets the work run. Until then it is held back, so that a missing wait also gives wrong data.
  void release() const;
  /// Notes that the host has waited for the work.
  void settle() const;

 private:
  std::vector<Point> points_;
};

/// The queue behind a stream.
struct Line {
  Line(int device_index, std::string line_name);

  int device;
  std::string name;
  std::optional<cpu::Worker> worker{std::in_place};  // until the stream is destroyed
  std::shared_ptr<cpu::Queue> queue = worker->queue;
  std::deque<std::function<void()>> held;
  std::uint64_t queued = 0;
  std::uint64_t settled = 0;
  Clock waits;  // what the next operation follows on other lines
};

/// All that is queued on `line`, and all that it waits for.
[[nodiscard]] Clock end_of(const std::shared_ptr<Line>& line);

}  // namespace qferry::hal::checker
