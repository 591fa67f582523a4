#include "backends/checker/line.hpp"

#include <algorithm>

namespace qferry::hal::checker {

bool Point::is_settled() const { return position <= line->settled; }

void Clock::merge(const Point& point) {
  if (point.is_settled()) return;
  const auto known = std::find_if(points_.begin(), points_.end(),
                                  [&](const Point& own) { return own.line == point.line; });
  if (known == points_.end()) {
    points_.push_back(point);
  } else {
    known->position = std::max(known->position, point.position);
  }
}

void Clock::merge(const Clock& other) {
  std::erase_if(points_, [](const Point& point) { return point.is_settled(); });
  for (const Point& point : other.points_) merge(point);
}

bool Clock::covers(const Point& point) const {
  return point.is_settled() || std::any_of(points_.begin(), points_.end(), [&](const Point& own) {
           return own.line == point.line && own.position >= point.position;
         });
}

void Clock::release() const {
  for (const auto& [line, position] : points_) {
    while (line->queued - line->held.size() < position) {
      line->queue->push(std::move(line->held.front()));
      line->held.pop_front();
    }
  }
}

void Clock::settle() const {
  for (const auto& [line, position] : points_) line->settled = std::max(line->settled, position);
}

Line::Line(int device_index, std::string line_name)
    : device{device_index}, name{std::move(line_name)} {}

Clock end_of(const std::shared_ptr<Line>& line) {
  Clock end;
  end.merge(line->waits);
  end.merge({line, line->queued});
  return end;
}

}  // namespace qferry::hal::checker
