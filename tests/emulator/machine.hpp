// Two emulated GPUs. One thread runs their streams' work, taking the streams in a shuffled order.
// They are stricter than real ones: a stream, event or pool is used only under its own device.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tests/emulator/launch.hpp"
#include "tests/emulator/runtime.hpp"
#include "tests/emulator/settings.hpp"

namespace emulator {

inline constexpr int device_count = 2;
inline constexpr int no_device = -1;
inline constexpr std::size_t device_bytes = std::size_t{2} << 30;
/// The workspace that the solver asks for.
inline constexpr int solver_bytes_a_row = 4096;

/// Called until it has finished, with no lock held.
using Work = std::function<Progress()>;

struct Graph {
  std::vector<Work> nodes;
  /// What it allocates for itself, by address. Replays share that.
  std::map<void*, std::shared_ptr<void>> memory;
  int unfreed = 0;
  bool is_spoilt = false;
};

struct Queue {
  int device;
  unsigned long long id;
  bool follows_legacy;
  bool is_destroyed = false;
  std::deque<Work> work = {};
  std::uint64_t queued = 0;
  std::atomic<std::uint64_t> finished = 0;
  Graph* capture = nullptr;
};

/// The work that some streams had at one time.
struct Mark {
  void add(const Queue& queue) { ends.emplace_back(&queue, queue.queued); }
  [[nodiscard]] bool is_reached() const;

  std::vector<std::pair<const Queue*, std::uint64_t>> ends;
};

struct Event {
  int device;
  Mark mark = {};
  Queue* stream = nullptr;
};

enum class Kind : std::uint8_t { device, pinned, registered, managed };

struct Block {
  char* start;
  std::size_t bytes;
  Kind kind;
  int device;
  Pool* pool = nullptr;
};

/// What a thread has chosen, and what it was last told.
struct ThreadState {
  int device = is_amd ? 0 : no_device;
  Error last_error = success;
  bool is_relaxed = false;
};
[[nodiscard]] ThreadState& this_thread_state();

/// What tests look at. Only while no other thread calls the runtime.
struct Probes {
  bool is_logging = false;
  /// Ordering and work, such as "1: wait for 0" for a stream of device 1.
  std::vector<std::string> log;
  /// The profiler's ranges, as "name(" and ")", while logging.
  std::string ranges;
  /// Calls that make memory, streams or events, apart from a pool's allocations.
  int creations = 0;
  bool fails_peer_copies = false;
};
[[nodiscard]] Probes& probes();

struct Machine {
  std::mutex mutex;
  std::condition_variable work_added;
  std::condition_variable work_ended;
  std::deque<Queue> queues;
  std::deque<Event> events;
  std::vector<Queue*> busy;
  std::set<Queue*> capturing;
  std::map<const char*, Block> blocks;
  /// A real driver takes some for itself, too.
  std::array<std::size_t, device_count> used_bytes{1 << 20, 1 << 20};
  /// Whether each device may use the other's plain allocations.
  std::array<bool, device_count> reaches_peer{};
};

/// One call of the runtime, which holds the machine's lock.
class Call {
 public:
  Call();

  /// Notes the answer as the thread's last error, as this vendor does.
  static Error answer(Error error = success);

  /// CUDA makes the first device current if none is.
  [[nodiscard]] static int device();
  static void require_current(int owner);
  /// A default stream is the current device's.
  [[nodiscard]] Queue& queue_of(Queue* handle);
  [[nodiscard]] Queue& own_queue(Queue* handle);
  [[nodiscard]] Queue& new_queue(bool follows_legacy);
  /// All that the current device has queued.
  [[nodiscard]] Mark mark_device() const;
  /// The stream's work, and what a default stream must wait for.
  [[nodiscard]] Mark mark(Queue& queue);

  /// `name` is for the log.
  void enqueue(Queue& queue, const std::string& name, Work work);
  void enqueue_once(Queue& queue, const std::string& name, std::function<void()> step);
  void note(int owner, const std::string& name) const;
  void await(const Mark& mark);

  /// For a call that no capture allows unless the thread is in the relaxed mode, or at all.
  /// Gives true if it has spoilt one.
  [[nodiscard]] bool spoils_captures(bool even_if_relaxed = false);

  [[nodiscard]] Block* find(const void* pointer);

  Machine& machine;

 private:
  std::unique_lock<std::mutex> lock_;
};

// What both vendors have, under names of their own.
Error allocate_pinned(void** block, std::size_t bytes);
Error write_word(Queue* stream, std::uint32_t* word, std::uint32_t value);
Error await_word(Queue* stream, std::uint32_t* word, std::uint32_t value);
void note_range(const std::string& text);

/// Null if the device is full.
[[nodiscard]] char* new_memory(Call& call, std::size_t bytes, Kind kind, Pool* pool = nullptr);
/// Has the current device's pools give up the memory that no block uses.
void trim_pools(Call& call);
void free_to_pool(Call& call, const Block& block, Queue& queue);
[[nodiscard]] bool is_open_to_peer(const Pool& pool);
/// HIP's pools take a wait for any event of `recorder` as one for all of its frees.
void trust_frees(const Queue& recorder, const Queue& waiter);

}  // namespace emulator
