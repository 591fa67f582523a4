#include "backends/cpu/runtime/stream.hpp"

#include "backends/cpu/runtime/queue.hpp"
#include "core/base/cancel.hpp"

namespace qferry::hal::cpu {
namespace {

class CpuEvent final : public Event {
 public:
  explicit CpuEvent(std::shared_ptr<Queue> queue)
      : queue_{std::move(queue)}, position_{queue_->end()} {}

  bool is_done() override { return queue_->has_reached(position_); }
  void sync() override { queue_->wait_for(position_); }
  bool sync_for(std::chrono::microseconds patience) override {
    return queue_->reaches_within(position_, patience);
  }

 private:
  std::shared_ptr<Queue> queue_;
  std::uint64_t position_;
};

}  // namespace

CpuStream::CpuStream(StreamKind kind) {
  if (kind == StreamKind::legacy_default) {
    static const auto* const shared = new std::shared_ptr{std::make_shared<Worker>()};
    worker_ = *shared;
  } else if (kind != StreamKind::per_thread_default) {
    worker_ = std::make_shared<Worker>();
  }
}

Worker& CpuStream::worker() {
  if (worker_) return *worker_;
  thread_local Worker of_this_thread;
  return of_this_thread;
}

void CpuStream::enqueue(std::function<void()> task) {
  detail::CancelFlag flag = detail::current_cancel_flag();
  if (!flag) return worker().queue->push(std::move(task));
  worker().queue->push([flag = std::move(flag), task = std::move(task)] {
    const detail::CancelScope scope{flag};
    task();
  });
}

std::uint64_t CpuStream::identity() { return worker().queue->number(); }

std::shared_ptr<Event> CpuStream::record() { return std::make_shared<CpuEvent>(worker().queue); }

void CpuStream::wait(const std::shared_ptr<Event>& event) {
  enqueue([event] { event->sync(); });
}

}  // namespace qferry::hal::cpu
