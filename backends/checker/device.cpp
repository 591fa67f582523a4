#include <cstring>

#include "backends/checker/heap.hpp"
#include "backends/checker/stream.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/base/host_copy.hpp"
#include "core/base/host_memory.hpp"
#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "qferry/error.hpp"

namespace qferry::hal {
namespace checker {
namespace {

/// What the devices know of each other.
struct Machine {
  std::size_t device_bytes = detail::total_host_bytes() / 2;
  Heap heap{device_bytes};
  std::vector<Device*> devices;
};

constexpr std::int32_t extension_type = 12;  // DLPack's kDLExtDev

class CheckerDevice final : public Device, PointerQuery {
 public:
  CheckerDevice(Machine& machine, int index)
      : machine_{machine},
        heap_{machine.heap},
        index_{index},
        facts_{device_name(index),
               "ordering checker",
               machine.device_bytes,
               {extension_type, StreamNumbers::defaults_are_one_and_two, index}} {}

  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }
  std::size_t free_bytes() override { return heap_.free_bytes(index_); }
  PointerQuery& pointers() override { return *this; }

  StreamKind kind_of_handle(void* handle) override {
    return CheckerStream::kind_of_handle(index_, handle);
  }
  std::unique_ptr<Stream> open_stream(StreamKind kind, void* handle) override {
    return std::make_unique<CheckerStream>(index_, kind, handle);
  }

  std::shared_ptr<Event> record_all() override { return end_of_all_streams(index_); }

  void* allocate(Stream& stream, std::size_t bytes) override {
    return heap_.allocate(line_of(stream), bytes);
  }
  void deallocate(Stream& stream, void* block, std::size_t /*bytes*/) override {
    heap_.deallocate(line_of(stream), block);
  }
  std::size_t idle_pool_bytes() override { return heap_.idle_bytes(index_); }
  void trim() override {
    sync_device();
    heap_.trim();
  }
  void* allocate_plain(std::size_t bytes, MemoryKind kind) override {
    return heap_.allocate_plain(bytes, kind);
  }
  void free_plain(void* block, MemoryKind /*kind*/) override {
    heap_.free_plain(block);  // first, because a vendor may wait for the device but need not
    sync_device();
  }
  void* allocate_permanent(std::size_t bytes, Placement placement) override {
    if (placement != Placement::shareable) return new std::byte[bytes]{};
    CheckerStream own{index_, StreamKind::owned, nullptr};
    void* block = allocate(own, bytes);
    if (block == nullptr) throw OutOfMemory{facts_.name, bytes, free_bytes()};
    zero(own, block, bytes);
    own.sync();
    return block;
  }
  void read_settled(void* host, const void* source, std::size_t bytes) override {
    World::lock()->note_host_use("read of a status", {Region::of_bytes(source, bytes), false});
    std::memcpy(host, source, bytes);
  }

  void launch(Stream& stream, const Kernel& kernel) override {
    Uses uses;
    kernel.declare(kernel.args, uses);
    Operation operation{kernel.name, {}, cpu::task_of(kernel)};
    for (const Region& region : uses.read) operation.uses.push_back({region, false});
    for (const Region& region : uses.written) operation.uses.push_back({region, true});
    for (const Use& use : operation.uses) require_own(use.memory);
    if (uses.status.data != nullptr) operation.uses.push_back({uses.status, true});
    submit(stream, std::move(operation));
  }
  void load_blas(bool /*with_potrf*/) override { cpu::load_lapack(); }
  void zero(Stream& stream, void* target, std::size_t bytes) override {
    submit(stream, {"fill", {{Region::of_bytes(target, bytes), true}}, [=] {
                      std::memset(target, 0, bytes);
                    }});
  }
  void copy(Stream& stream, void* target, const void* source, std::size_t bytes) override {
    const bool to_device = is_own(target);
    const bool from_device = is_own(source);
    submit_copy(stream,
                to_device == from_device ? "copy"
                : to_device              ? "upload"
                                         : "download",
                Region::of_bytes(target, bytes), Region::of_bytes(source, bytes));
  }
  void copy_strided(Stream& stream, const Region& target, const Region& source) override {
    require_own(target);
    require_own(source);
    submit_copy(stream, "copy", target, source);
  }
  void copy_between(Stream& stream, void* target, Device& /*target_device*/, const void* source,
                    Device& /*source_device*/, std::size_t bytes) override {
    submit_copy(stream, "peer copy", Region::of_bytes(target, bytes),
                Region::of_bytes(source, bytes));
  }
  void run_on_host(Stream& stream, const Region& written, const Region& read,
                   std::function<void()> task) override {
    submit(stream, {"host copy", {{read, false}, {written, true}}, std::move(task)});
  }

 private:
  PointerFacts classify(const void* pointer, std::size_t bytes) override {
    const auto [kind, extent, device] = heap_.find(pointer, bytes);
    return {kind, extent, kind == MemoryKind::device ? machine_.devices.at(device) : nullptr};
  }

  /// False for host memory. The devices have no peer access, so another's is an error.
  bool is_own(const void* pointer) {
    const Heap::Found found = heap_.find(pointer, 1);
    if (found.kind == MemoryKind::device && found.device != index_) {
      throw DeviceError{detail::concat(facts_.name, " cannot reach the memory of ",
                                       device_name(found.device), " at ", pointer)};
    }
    return found.kind == MemoryKind::device || found.kind == MemoryKind::managed;
  }

  void require_own(const Region& memory) {
    if (is_own(memory.data)) return;
    throw DeviceError{detail::concat("a kernel on ", facts_.name, " cannot reach host memory")};
  }

  static void submit_copy(Stream& stream, const char* name, const Region& to, const Region& from) {
    submit(stream, {name, {{from, false}, {to, true}}, [=] { detail::copy_elements(to, from); }});
  }

  void sync_device() const {
    const Clock end = World::lock()->end_of_device(index_);
    World::sync(end);
  }

  Machine& machine_;
  Heap& heap_;
  int index_;
  DeviceFacts facts_;
};

}  // namespace
}  // namespace checker

Survey open_checker() {
  static_cast<void>(detail::thread_count());  // a bad setting throws here, not in a task
  auto& machine = *new checker::Machine;
  for (int index = 0; index < checker::device_count; ++index) {
    machine.devices.push_back(new checker::CheckerDevice{machine, index});
  }
  return {"check", machine.devices, ""};
}

}  // namespace qferry::hal
