#include "tests/emulator/launch.hpp"

#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <chrono>
#include <span>

#include "tests/emulator/builtins.hpp"
#include "tests/emulator/settings.hpp"

dim3 threadIdx;  // NOLINT(readability-identifier-naming)
dim3 blockIdx;   // NOLINT(readability-identifier-naming)
dim3 blockDim;   // NOLINT(readability-identifier-naming)
dim3 gridDim;    // NOLINT(readability-identifier-naming)

namespace emulator {
namespace {

namespace context = boost::context;

constexpr std::size_t stack_bytes = std::size_t{256} << 10;
constexpr std::size_t shared_limit = std::size_t{is_amd ? 64 : 48} << 10;
constexpr std::uint64_t poison = ~std::uint64_t{0};  // NaN in either precision

enum class State : std::uint8_t { ready, at_wave, at_barrier, waiting, ended };

/// Runs one thread after another. None is ever destroyed.
struct Fiber {
  context::fiber self;
  context::fiber scheduler;
};

struct Thread {
  State state = State::ready;
  Fiber* fiber = nullptr;
  /// A lane may offer its next value while a slower one has yet to take its last.
  std::array<std::uint64_t, 2> offers{poison, poison};
  unsigned exchanges = 0;
};

struct SharedVariable {
  const void* site;
  /// Each is a block of its own, so that AddressSanitizer sees an index past its end.
  std::vector<std::byte> memory;
};

}  // namespace

struct Launch::Block {
  const std::function<void()>* kernel;
  unsigned index;
  std::vector<Thread> threads;
  std::vector<SharedVariable> shared = {};
  std::size_t shared_bytes = 0;
};

namespace {

Launch::Block* running = nullptr;

Thread& this_thread() { return running->threads[threadIdx.x]; }

void give_way(State state) {
  Thread& thread = this_thread();
  thread.state = state;
  Fiber& fiber = *thread.fiber;
  fiber.scheduler = std::move(fiber.scheduler).resume();
}

std::vector<Fiber*>& idle_fibers() {
  static auto* const fibers = new std::vector<Fiber*>;
  return *fibers;
}

Fiber* take_fiber() {
  if (!idle_fibers().empty()) {
    Fiber* fiber = idle_fibers().back();
    idle_fibers().pop_back();
    return fiber;
  }
  auto* fiber = new Fiber;
  const auto serve = [fiber](context::fiber&& scheduler) -> context::fiber {
    fiber->scheduler = std::move(scheduler);
    for (;;) {
      (*running->kernel)();
      give_way(State::ended);
    }
  };
  fiber->self = {std::allocator_arg, context::protected_fixedsize_stack{stack_bytes}, serve};
  return fiber;
}

void resume(unsigned index) {
  threadIdx.x = index;
  Thread& thread = this_thread();
  if (thread.fiber == nullptr) thread.fiber = take_fiber();
  thread.fiber->self = std::move(thread.fiber->self).resume();
  if (thread.state == State::ended) idle_fibers().push_back(thread.fiber);
}

/// Visits 0 to count - 1 from a random start, by a random odd stride.
template <class Visit>
void in_shuffled_order(unsigned count, const Visit& visit) {
  const unsigned mask = std::bit_ceil(count) - 1;
  const auto choice = static_cast<unsigned>(random_bits());
  for (unsigned i = 0; i <= mask; ++i) {
    if (const unsigned at = ((choice >> 8 | 1) * i + choice) & mask; at < count) visit(at);
  }
}

bool any_is(State state, std::span<const Thread> threads) {
  return std::ranges::find(threads, state, &Thread::state) != threads.end();
}

void release(State state, std::span<Thread> threads) {
  for (Thread& thread : threads) {
    if (thread.state == state) thread.state = State::ready;
  }
}

/// Until the block's barrier, however far ahead of the other waves that takes it.
void run_wave(unsigned first) {
  const auto count = std::min<unsigned>(wave_size, blockDim.x - first);
  const auto lanes = std::span{running->threads}.subspan(first, count);
  release(State::waiting, lanes);
  for (;;) {
    in_shuffled_order(count, [&](unsigned lane) {
      if (lanes[lane].state == State::ready) resume(first + lane);
    });
    if (any_is(State::waiting, lanes) || !any_is(State::at_wave, lanes)) return;
    if (any_is(State::at_barrier, lanes))
      fail("only a part of a wave reached a shuffle or its barrier");
    release(State::at_wave, lanes);
  }
}

Progress run_to_barrier(Launch::Block& block) {
  running = &block;
  blockIdx.x = block.index;
  in_shuffled_order((blockDim.x + wave_size - 1) / wave_size,
                    [](unsigned wave) { run_wave(wave * wave_size); });
  if (any_is(State::waiting, block.threads)) return Progress::none;
  if (!any_is(State::at_barrier, block.threads)) return Progress::finished;
  release(State::at_barrier, block.threads);
  return Progress::some;
}

}  // namespace

Launch::Launch(std::function<void()> kernel, unsigned blocks, unsigned threads)
    : kernel_{std::move(kernel)},
      blocks_{blocks},
      threads_{threads},
      runs_backwards_{random_bits() % 2 == 0} {}

Launch::~Launch() = default;

Progress Launch::step() {
  for (; started_ < blocks_ && resident_.size() < settings().resident_blocks; ++started_) {
    const unsigned index = runs_backwards_ ? blocks_ - 1 - started_ : started_;
    resident_.push_back(
        std::make_unique<Block>(Block{&kernel_, index, std::vector<Thread>(threads_)}));
  }
  gridDim.x = blocks_;
  blockDim.x = threads_;
  Progress progress = Progress::none;
  in_shuffled_order(resident_.size(), [&](unsigned at) {
    const Progress own = run_to_barrier(*resident_[at]);
    if (own != Progress::none) progress = Progress::some;
    if (own == Progress::finished) resident_[at].reset();
  });
  std::erase(resident_, nullptr);
  return resident_.empty() && started_ == blocks_ ? Progress::finished : progress;
}

void meet_block(const char* file, int line) {
  if (!settings().omits_barrier(file, line)) give_way(State::at_barrier);
}

void meet_wave() { give_way(State::at_wave); }

std::uint64_t exchange_in_wave(std::uint64_t bits, int distance) {
  const unsigned turn = this_thread().exchanges++;
  this_thread().offers.at(turn % 2) = bits;
  meet_wave();
  const unsigned partner = threadIdx.x ^ distance;
  const bool took_part = partner < blockDim.x && running->threads[partner].exchanges > turn;
  return took_part ? running->threads[partner].offers.at(turn % 2) : poison;
}

long long read_clock() {
  give_way(State::waiting);
  return std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

void* shared_memory(const void* site, std::size_t bytes) {
  for (SharedVariable& variable : running->shared) {
    if (variable.site == site) return variable.memory.data();
  }
  running->shared_bytes += bytes;
  if (running->shared_bytes > shared_limit) fail("a block has more shared memory than the limit");
  running->shared.push_back({site, std::vector(bytes, std::byte{0xff})});
  return running->shared.back().memory.data();
}

}  // namespace emulator
