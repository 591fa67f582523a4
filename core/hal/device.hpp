// All that a backend implements. Private to the library, and free of vendor names.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/hal/kernel.hpp"
#include "qferry/pointer_query.hpp"
#include "qferry/stream.hpp"

namespace qferry::hal {

class Device;
struct Potrf;

/// Base of the interfaces: each object stands for one resource, so none is copied.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

class Event : public Interface {
 public:
  /// May stay false for as long as nothing waits for the event.
  [[nodiscard]] virtual bool is_done() = 0;
  /// The same, but it comes true in the end when asked in a loop.
  [[nodiscard]] virtual bool poll() { return is_done(); }
  virtual void sync() = 0;
  /// The same, but it may give up after `patience`, and then gives false.
  [[nodiscard]] virtual bool sync_for(std::chrono::microseconds /*patience*/) {
    sync();
    return true;
  }
};

/// Destroying a stream neither blocks nor cancels its work.
class Stream : public Interface {
 public:
  [[nodiscard]] virtual void* native_handle() const = 0;
  /// For a thread's default stream: a handle that any thread can use, whose events come after the
  /// calling thread's work. On a GPU, the legacy default stream waits for them all.
  [[nodiscard]] virtual void* covering_handle() { return nullptr; }
  /// Names the queue among those of its device that have work, which a handle may not.
  [[nodiscard]] virtual std::uint64_t identity() = 0;
  /// Whether work goes into a graph instead of running.
  [[nodiscard]] virtual bool is_capturing() = 0;
  [[nodiscard]] virtual std::shared_ptr<Event> record() = 0;
  /// `event` may be of another backend.
  virtual void wait(const std::shared_ptr<Event>& event) = 0;
  virtual void sync() = 0;
  /// Readies `memory` for the user's own code, at this point of the stream.
  virtual void open_access(const Region& memory, bool writes) = 0;
};

struct PointerFacts {
  MemoryKind kind = MemoryKind::pageable;
  Extent extent = Extent::unknown;
  Device* holder = nullptr;  // of device memory
};

class PointerQuery : public Interface {
 public:
  [[nodiscard]] virtual PointerFacts classify(const void* pointer, std::size_t bytes) = 0;
};

/// How DLPack numbers a device's default streams.
enum class StreamNumbers : std::uint8_t { none, default_is_zero, defaults_are_one_and_two };

struct DlpackFacts {
  std::int32_t type = 1;  // the CPU's
  StreamNumbers streams = StreamNumbers::none;
  std::int32_t index = 0;
};

struct DeviceFacts {
  std::string name;
  std::string description;
  std::size_t memory_bytes = 0;
  DlpackFacts dlpack = {};
  /// Up to this order, FactorSmall and SolveSmall beat the device's library on a large batch.
  int max_batched_order = 0;
  /// From 2 right sides up to this many, SolveSmall beats it at any order.
  int max_solved_columns = 0;
  /// Up to rows of this many bytes, DirectOverlaps beats the device's library.
  int max_direct_row_bytes = 0;
  /// Whether Gemm takes int8, and is then more than ten times as fast as with float32.
  bool has_byte_products = false;
  /// Of a GPU.
  int multiprocessors = 0;
  /// The most elements from the first to the last of a matrix that the library's Potrf can index.
  std::int64_t max_potrf_span = std::numeric_limits<std::int64_t>::max();
  /// Without one, core keeps a cache of plain allocations, and never calls allocate().
  bool has_pool = true;
  /// Whether the host may use managed memory while kernels run.
  bool has_managed_memory = true;
};

/// Pinned memory is the host's, and kernels write to it through the same pointer. Shareable
/// memory is the device's, for whole arrays that other processes may map.
enum class Placement : std::uint8_t { device, pinned, shareable };

/// Lives until the process ends. No call depends on or changes the thread's current device.
class Device : public Interface {
 public:
  [[nodiscard]] virtual const DeviceFacts& facts() const = 0;
  /// Of the driver and the runtime, for people to read.
  [[nodiscard]] virtual std::string versions() const { return ""; }
  [[nodiscard]] virtual std::size_t free_bytes() = 0;
  [[nodiscard]] virtual PointerQuery& pointers() = 0;

  /// What a foreign handle is: a default stream's sentinel, or a stream to borrow.
  /// Throws InvalidArgument for one that this device cannot use.
  [[nodiscard]] virtual StreamKind kind_of_handle(void* handle) = 0;
  /// `handle` matters only for a borrowed stream.
  [[nodiscard]] virtual std::unique_ptr<Stream> open_stream(StreamKind kind, void* handle) = 0;

  /// Marks the end of the work queued so far on every stream of the device, ours or not. Where
  /// the driver has no such event, it waits for them and gives null. Either may spoil a graph
  /// that any stream is capturing.
  [[nodiscard]] virtual std::shared_ptr<Event> record_all() = 0;

  /// From the device's stream-ordered pool; null if it does not fit.
  [[nodiscard]] virtual void* allocate(Stream& stream, std::size_t bytes) = 0;
  virtual void deallocate(Stream& stream, void* block, std::size_t bytes) = 0;
  /// What the pool holds and no block uses.
  [[nodiscard]] virtual std::size_t idle_pool_bytes() = 0;
  /// Waits for the whole device, and gives the pool's unused memory back to the driver.
  virtual void trim() = 0;
  /// In no stream's order, and aligned to 256 bytes; null if it does not fit. Pinned and managed
  /// memory is good for every device of the backend.
  [[nodiscard]] virtual void* allocate_plain(std::size_t bytes, MemoryKind kind) = 0;
  /// No work uses the block any more. May wait for the whole device.
  virtual void free_plain(void* block, MemoryKind kind) = 0;
  /// Zeroed, outside the pool, never freed, and allowed during a capture.
  [[nodiscard]] virtual void* allocate_permanent(std::size_t bytes, Placement placement) = 0;
  /// Reads device memory that no queued work writes, without waiting for any user's stream.
  virtual void read_settled(void* host, const void* source, std::size_t bytes) = 0;

  // For a stream that is capturing a graph, which only a GPU's can be.
  /// Memory that the graph has between these two points of each replay. Null if it does not fit.
  [[nodiscard]] virtual void* allocate_in_graph(Stream& /*stream*/, std::size_t /*bytes*/) {
    return nullptr;
  }
  virtual void deallocate_in_graph(Stream& /*stream*/, void* /*block*/) noexcept {}
  /// A permanent copy on the device, which has arrived on return.
  [[nodiscard]] virtual void* place_for_graphs(std::span<const std::byte> /*bytes*/) {
    return nullptr;
  }

  /// Calls another library that expects the device to be the thread's current one.
  virtual void call_as_current(const std::function<void()>& call) { call(); }

  // These only queue work.
  /// Throws DeviceError for a kernel that the backend lacks.
  virtual void launch(Stream& stream, const Kernel& kernel) = 0;
  virtual void zero(Stream& stream, void* target, std::size_t bytes) = 0;
  /// Either side is this device's memory or the host's.
  virtual void copy(Stream& stream, void* target, const void* source, std::size_t bytes) = 0;
  /// Both sides are this device's memory, of one shape and element size.
  virtual void copy_strided(Stream& stream, const Region& target, const Region& source) = 0;
  /// Between devices of this backend, with or without peer access.
  virtual void copy_between(Stream& stream, void* target, Device& target_device, const void* source,
                            Device& source_device, std::size_t bytes) = 0;
  /// Runs `task` on the host in the stream's order. It touches only the two regions, owns nothing,
  /// waits for no stream and does not throw.
  virtual void run_on_host(Stream& stream, const Region& written, const Region& read,
                           std::function<void()> task) = 0;

  /// Loads the libraries for all of blas.hpp but Potrf, or for all. A program that only encodes
  /// never pays for them. Throws DeviceError.
  virtual void load_blas(bool with_potrf) = 0;
  /// In elements.
  [[nodiscard]] virtual int potrf_workspace(Stream& /*stream*/, const Potrf& /*args*/) { return 0; }

  // In bytes, for the kernels of sort.hpp.
  [[nodiscard]] virtual std::size_t sort_workspace(Stream& /*stream*/, std::size_t /*count*/,
                                                   int /*bits*/) {
    return 0;
  }
  [[nodiscard]] virtual std::size_t scan_workspace(Stream& /*stream*/, std::size_t /*count*/) {
    return 0;
  }
};

struct Survey {
  std::string backend;  // the prefix of its device names; empty in a CPU build
  std::vector<Device*> devices;
  std::string why_none;
  std::string alias = {};  // a prefix by which other libraries know them
};

// The backends that the build links define these, and core calls each once.
[[nodiscard]] Device& open_cpu();
[[nodiscard]] Survey survey_gpus();
[[nodiscard]] Survey open_checker();

// Ranges for the GPU vendor's profiler, which nest on each thread.
void begin_range(const char* name) noexcept;
void end_range() noexcept;

}  // namespace qferry::hal
