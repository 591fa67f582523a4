#include "core/base/thread_pool.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

#include "core/base/cancel.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

constexpr int max_threads = 4096;

struct Loop {
  std::int64_t count;
  std::int64_t grain;
  const std::function<void(std::int64_t, std::int64_t)>& work;
  CancelFlag cancelled = current_cancel_flag();
  std::atomic<std::int64_t> next{0};
  int helpers = 0;  // guarded by the pool's mutex

  void run_pieces() {
    for (std::int64_t begin = 0; (begin = next.fetch_add(grain)) < count;) {
      if (cancelled && *cancelled) return;
      work(begin, std::min(begin + grain, count));
    }
  }
};

/// The caller works on its own loop too, so the loop ends even if no helper is free.
class ThreadPool {
 public:
  explicit ThreadPool(int helpers) {
    try {
      for (int i = 0; i < helpers; ++i) std::thread{[this] { help(); }}.detach();
    } catch (const std::system_error&) {
      // At the process's limit of threads, those already started will do.
    }
  }

  void run(Loop& loop) {
    std::unique_lock lock{mutex_};
    open_.push_back(&loop);
    lock.unlock();
    opened_.notify_all();
    loop.run_pieces();
    lock.lock();
    std::erase(open_, &loop);
    left_.wait(lock, [&] { return loop.helpers == 0; });
  }

 private:
  [[noreturn]] void help() {
    std::unique_lock lock{mutex_};
    while (true) {
      opened_.wait(lock, [&] { return !open_.empty(); });
      Loop* loop = open_.front();
      ++loop->helpers;
      lock.unlock();
      loop->run_pieces();
      lock.lock();
      std::erase(open_, loop);
      if (--loop->helpers == 0) left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable opened_;
  std::condition_variable left_;
  std::vector<Loop*> open_;
};

int choose_thread_count() {
  if (const char* setting = std::getenv("QFERRY_CPU_THREADS");
      setting != nullptr && *setting != 0) {
    const int count = parse_whole<int>(setting).value_or(0);
    if (count < 1 || count > max_threads) {
      throw InvalidArgument{
          concat("QFERRY_CPU_THREADS is '", setting, "'; give a number from 1 to ", max_threads)};
    }
    return count;
  }
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int thread_count() {
  static const int count = choose_thread_count();
  return count;
}

void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& work) {
  Loop loop{count, grain, work};
  if (count <= grain) return loop.run_pieces();
  static auto* const pool = new ThreadPool{thread_count() - 1};  // its threads outlive main()
  static const pid_t process = getpid();
  if (getpid() != process) return loop.run_pieces();  // a forked child has none of them
  pool->run(loop);
}

void parallel_for_throwing(std::int64_t count, std::int64_t grain,
                           const std::function<void(std::int64_t, std::int64_t)>& work) {
  std::mutex mutex;
  std::exception_ptr error;
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    try {
      work(begin, end);
    } catch (const std::exception&) {
      const std::lock_guard lock{mutex};
      error = std::current_exception();
    }
  });
  if (error) std::rethrow_exception(error);
}

}  // namespace qferry::detail
