#include "tests/emulator/machine.hpp"

#include <algorithm>
#include <thread>

namespace emulator {
namespace {

/// Steps of one stream before another gets its turn.
constexpr int turn_length = 16;
/// Between two looks at work that waits for the host.
constexpr std::chrono::microseconds pause{100};

/// Gives whether the stream got anywhere.
bool take_turn(Machine& machine, Queue& queue, std::unique_lock<std::mutex>& lock) {
  const int steps = 1 + static_cast<int>(random_bits() % turn_length);
  for (int step = 0; step < steps && !queue.work.empty(); ++step) {
    const Work& work = queue.work.front();  // which stays in place as the deque grows
    lock.unlock();
    const Progress progress = work();
    lock.lock();
    if (progress == Progress::none) return step > 0;
    if (progress == Progress::some) continue;
    queue.work.pop_front();
    ++queue.finished;
    machine.work_ended.notify_all();
  }
  if (queue.work.empty()) std::erase(machine.busy, &queue);
  return true;
}

[[noreturn]] void serve(Machine& machine) {
  std::unique_lock lock{machine.mutex};
  for (;;) {
    machine.work_added.wait(lock, [&] { return !machine.busy.empty(); });
    std::vector<Queue*> turns = machine.busy;
    std::ranges::rotate(turns, turns.begin() + static_cast<int>(random_bits() % turns.size()));
    if (std::ranges::none_of(turns, [&](Queue* queue) { return take_turn(machine, *queue, lock); }))
      machine.work_added.wait_for(lock, pause);
  }
}

Machine& only_machine() {
  static Machine* const machine = [] {
    auto* made = new Machine;
    // The legacy default streams come first.
    for (int device = 0; device < device_count; ++device)
      made->queues.emplace_back(device, device + 1ULL, false);
    std::thread{serve, std::ref(*made)}.detach();
    return made;
  }();
  return *machine;
}

void push(Machine& machine, Queue& queue, Work work) {
  if (queue.work.empty() && std::ranges::count(machine.busy, &queue) == 0)
    machine.busy.push_back(&queue);
  queue.work.push_back(std::move(work));
  ++queue.queued;
  machine.work_added.notify_one();
}

}  // namespace

bool Mark::is_reached() const {
  return std::ranges::all_of(ends,
                             [](const auto& end) { return end.first->finished >= end.second; });
}

ThreadState& this_thread_state() {
  thread_local ThreadState state;
  return state;
}

Probes& probes() {
  static auto* const only = new Probes;
  return *only;
}

Call::Call() : machine{only_machine()}, lock_{machine.mutex} {}

Error Call::answer(Error error) {
  if (is_amd || (error != success && error != EMULATED(ErrorNotReady)))
    this_thread_state().last_error = error;
  return error;
}

int Call::device() {
  int& current = this_thread_state().device;
  return current = std::max(current, 0);
}

void Call::require_current(int owner) {
  if (owner != device())
    fail("a use of device " + std::to_string(owner) + " while " + std::to_string(device()) +
         " is current");
}

Queue& Call::new_queue(bool follows_legacy) {
  return machine.queues.emplace_back(device(), machine.queues.size() + 1, follows_legacy);
}

Queue& Call::queue_of(Queue* handle) {
  if (is_amd && handle == EMULATED(StreamLegacy))
    fail("not every call of HIP takes hipStreamLegacy");
  if (handle == nullptr || handle == EMULATED(StreamLegacy)) return machine.queues.at(device());
  if (handle == EMULATED(StreamPerThread)) {
    thread_local std::array<Queue*, device_count> own{};
    Queue*& queue = own.at(device());
    return *(queue = queue != nullptr ? queue : &new_queue(true));
  }
  if (handle->is_destroyed) fail("a use of a destroyed stream");
  return *handle;
}

Queue& Call::own_queue(Queue* handle) {
  Queue& queue = queue_of(handle);
  require_current(queue.device);
  return queue;
}

Mark Call::mark_device() const {
  Mark all;
  for (const Queue* queue : machine.busy) {
    if (queue->device == device()) all.add(*queue);
  }
  return all;
}

Mark Call::mark(Queue& queue) {
  const Queue* legacy = &machine.queues.at(queue.device);
  Mark ends;
  for (const Queue* other : machine.busy) {
    const bool is_tied =
        other->device == queue.device &&
        (&queue == legacy ? other->follows_legacy : queue.follows_legacy && other == legacy);
    if (other == &queue || is_tied) ends.add(*other);
  }
  return ends;
}

void Call::enqueue(Queue& queue, const std::string& name, Work work) {
  note(queue.device, name);
  if (queue.capture != nullptr) return queue.capture->nodes.push_back(std::move(work));
  push(machine, queue, [before = mark(queue), work = std::move(work)] {
    return before.is_reached() ? work() : Progress::none;
  });
}

void Call::enqueue_once(Queue& queue, const std::string& name, std::function<void()> step) {
  enqueue(queue, name, [step = std::move(step)] {
    step();
    return Progress::finished;
  });
}

void Call::note(int owner, const std::string& name) const {
  if (probes().is_logging && !name.empty())
    probes().log.push_back(std::to_string(owner) + ": " + name);
}

void Call::await(const Mark& mark) {
  machine.work_ended.wait(lock_, [&] { return mark.is_reached(); });
}

bool Call::spoils_captures(bool even_if_relaxed) {
  if (this_thread_state().is_relaxed && !even_if_relaxed) return false;
  for (const Queue* queue : machine.capturing) queue->capture->is_spoilt = true;
  return !machine.capturing.empty();
}

Block* Call::find(const void* pointer) {
  const auto* address = static_cast<const char*>(pointer);
  auto entry = machine.blocks.upper_bound(address);
  if (entry == machine.blocks.begin()) return nullptr;
  Block& block = (--entry)->second;
  return address < block.start + block.bytes ? &block : nullptr;
}

void note_range(const std::string& text) {
  if (probes().is_logging) probes().ranges += text;
}

}  // namespace emulator
