#include "backends/cpu/runtime/queue.hpp"

#include <atomic>
#include <thread>

#include "core/base/cancel.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::hal::cpu {
namespace {

std::string run(std::function<void()>&& queued) {
  const std::function<void()> task = std::move(queued);
  try {
    task();
    return {};
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

std::uint64_t Queue::next_number() {
  static std::atomic<std::uint64_t> latest{0};
  return ++latest;
}

void Queue::push(std::function<void()> task) {
  const auto lock = checked_lock();
  tasks_.push_back(std::move(task));
  ++queued_;
  pushed_.notify_one();
}

std::uint64_t Queue::end() {
  const auto lock = checked_lock();
  return queued_;
}

bool Queue::has_reached(std::uint64_t position) {
  const auto lock = checked_lock();
  return finished_ >= position;
}

void Queue::wait_for(std::uint64_t position) {
  if (const auto* poll = detail::current_cancel_poll()) {
    while (!reaches_within(position, detail::cancel_poll_interval)) (*poll)();
    return;
  }
  auto lock = checked_lock();
  advanced_.wait(lock, [&] { return finished_ >= position; });
  if (!failure_.empty()) throw DeviceError{"work on a cpu stream failed: " + failure_};
}

bool Queue::reaches_within(std::uint64_t position, std::chrono::microseconds patience) {
  auto lock = checked_lock();
  if (!advanced_.wait_for(lock, patience, [&] { return finished_ >= position; })) return false;
  if (!failure_.empty()) throw DeviceError{"work on a cpu stream failed: " + failure_};
  return true;
}

void Queue::close() {
  if (fork_depth_ != detail::fork_depth()) return;
  const std::lock_guard lock{mutex_};
  closed_ = true;
  pushed_.notify_one();
}

void Queue::run_until_closed() {
  std::unique_lock lock{mutex_};
  while (true) {
    pushed_.wait(lock, [&] { return closed_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::string failure = run(std::move(task));
    lock.lock();
    if (failure_.empty()) failure_ = std::move(failure);
    ++finished_;
    advanced_.notify_all();
  }
}

std::unique_lock<std::mutex> Queue::checked_lock() {
  if (fork_depth_ != detail::fork_depth()) resume_in_child();
  return std::unique_lock{mutex_};
}

void Queue::resume_in_child() {
  static detail::RenewedMutex resuming;
  const std::lock_guard lock{resuming};
  if (fork_depth_ == detail::fork_depth()) return;
  if (finished_ != queued_) {
    throw DeviceError{
        "this cpu stream had work queued at fork(), which the child cannot finish; wait before "
        "forking"};
  }
  // The parent's threads may have been inside any of these.
  std::construct_at(&mutex_);
  std::construct_at(&pushed_);
  std::construct_at(&advanced_);
  std::construct_at(&tasks_);
  if (!closed_) start();
  fork_depth_ = detail::fork_depth();
}

void Queue::start() {
  try {
    std::thread{[shared = shared_from_this()] { shared->run_until_closed(); }}.detach();
  } catch (const std::system_error& error) {
    throw DeviceError{detail::concat("cannot start a thread for a cpu stream: ", error.what())};
  }
}

Worker::Worker() : queue{std::make_shared<Queue>()} { queue->start(); }

}  // namespace qferry::hal::cpu
