#include "backends/checker/world.hpp"

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry {

CheckerCounts checker_counts() { return hal::checker::World::lock()->counts(); }

namespace hal::checker {

using detail::concat;

std::string device_name(int device) { return concat("check:", device); }

World::Locked World::lock() {
  static auto* const world = new World;  // streams may outlive main()
  return Locked{*world};
}

std::shared_ptr<Line> World::open_line(int device, const char* kind) {
  std::erase_if(lines_, [](const std::shared_ptr<Line>& line) {
    if (line->worker || line->settled != line->queued) return false;
    line->waits = {};  // lines that waited for each other would keep each other alive
    return true;
  });
  return lines_.emplace_back(std::make_shared<Line>(
      device, concat(kind, ' ', ++lines_opened_, " of ", device_name(device))));
}

void World::close_line(const std::shared_ptr<Line>& line) {
  end_of(line).release();  // or its thread would never end
  line->worker.reset();
}

Clock World::end_of_device(int device) {
  Clock end;
  for (const auto& line : lines_) {
    if (line->device == device) end.merge(end_of(line));
  }
  return end;
}

std::optional<std::string> World::judge(const std::shared_ptr<Line>& line,
                                        const Operation& operation) {
  std::optional<std::string> report;
  const std::string subject = std::string{"the "} + operation.name + " on " + line->name;
  if (!line->worker) report = subject + " comes after that stream was destroyed";
  const Clock before = end_of(line);
  for (const Use& use : operation.uses) {
    if (!report) report = history_.find_race(use, before, subject);
  }
  if (report) ++counts_.reports;
  return report;
}

Point World::append(const std::shared_ptr<Line>& line, Operation operation) {
  line->held.push_back(std::move(operation.task));
  Point point{line, ++line->queued};
  const Clock before = end_of(line);
  for (const Use& use : operation.uses) history_.add(use, operation.name, point, before);
  return point;
}

Point World::submit(const std::shared_ptr<Line>& line, Operation operation) {
  if (const auto report = judge(line, operation)) throw OrderingError{*report};
  return append(line, std::move(operation));
}

Point World::submit_anyway(const std::shared_ptr<Line>& line, Operation operation) {
  if (auto report = judge(line, operation)) owed_reports_.push_back(std::move(*report));
  // A destroyed stream runs nothing more.
  return line->worker ? append(line, std::move(operation)) : Point{line, line->queued};
}

void World::submit_wait(const std::shared_ptr<Line>& line, const Clock& clock) {
  std::vector<std::pair<std::shared_ptr<cpu::Queue>, std::uint64_t>> awaited;
  for (const Point& point : clock.points()) {
    if (point.line != line && !line->waits.covers(point)) {
      awaited.emplace_back(point.line->queue, point.position);
    }
  }
  submit_anyway(line, {"wait", {}, [awaited] {
                         for (const auto& [queue, position] : awaited) queue->wait_for(position);
                       }});
  if (line->worker) line->waits.merge(clock);
}

void World::note_host_use(const char* name, const Use& use) {
  if (auto report = history_.find_race(use, {}, concat("the ", name, " by the host"))) {
    ++counts_.reports;
    owed_reports_.push_back(std::move(*report));
  }
}

void World::run(const Clock& clock) {
  {
    const Locked world = lock();
    clock.release();
  }
  for (const auto& [line, position] : clock.points()) line->queue->wait_for(position);
}

void World::sync(const Clock& clock) {
  run(clock);
  const Locked world = lock();
  clock.settle();
  ++world->counts_.host_syncs;
  if (world->owed_reports_.empty()) return;
  const std::string report = std::move(world->owed_reports_.front());
  world->owed_reports_.pop_front();
  throw OrderingError{report};
}

}  // namespace hal::checker
}  // namespace qferry
