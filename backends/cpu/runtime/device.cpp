#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "backends/cpu/kernels.hpp"
#include "backends/cpu/runtime/stream.hpp"
#include "core/base/host_copy.hpp"
#include "core/base/host_memory.hpp"
#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "qferry/error.hpp"

namespace qferry::hal {
namespace cpu {
namespace {

std::string model_name() {
  std::ifstream cpuinfo{"/proc/cpuinfo"};
  for (std::string line; std::getline(cpuinfo, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

/// The system knows which pages are mapped, but not where an allocation ends.
class CpuPointerQuery final : public PointerQuery {
 public:
  PointerFacts classify(const void* pointer, std::size_t bytes) override {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t lead = reinterpret_cast<std::uintptr_t>(pointer) % page;
    void* first_page = const_cast<char*>(static_cast<const char*>(pointer)) - lead;
    const bool unmapped =
        lead + bytes < bytes || (msync(first_page, lead + bytes, MS_ASYNC) != 0 && errno == ENOMEM);
    return {MemoryKind::pageable, unmapped ? Extent::outside : Extent::unknown};
  }
};

class CpuDevice final : public Device {
 public:
  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }
  std::size_t free_bytes() override {
    return std::min(detail::free_host_bytes(),
                    facts_.memory_bytes - std::min<std::size_t>(live_bytes_, facts_.memory_bytes));
  }
  PointerQuery& pointers() override { return pointers_; }

  StreamKind kind_of_handle(void* /*handle*/) override {
    throw InvalidArgument{"the cpu device has no stream handles to borrow; make a Stream"};
  }
  std::unique_ptr<Stream> open_stream(StreamKind kind, void* /*handle*/) override {
    return std::make_unique<CpuStream>(kind);
  }

  /// The CPU's consumers have no streams.
  std::shared_ptr<Event> record_all() override { return nullptr; }

  void* allocate(Stream& stream, std::size_t bytes) override {
    if (void* block = try_allocate(bytes)) return block;
    stream.sync();  // frees may be waiting in the queue
    return try_allocate(bytes);
  }
  void deallocate(Stream& stream, void* block, std::size_t bytes) override {
    enqueue(stream, [this, block, bytes] {
      detail::free_host(block);
      live_bytes_ -= bytes;
    });
  }
  std::size_t idle_pool_bytes() override { return 0; }
  void trim() override {}
  void* allocate_plain(std::size_t bytes, MemoryKind /*kind*/) override {
    return detail::try_allocate_host(bytes);
  }
  void free_plain(void* block, MemoryKind /*kind*/) override { detail::free_host(block); }
  void* allocate_permanent(std::size_t bytes, Placement /*placement*/) override {
    return new std::byte[bytes]{};
  }
  void read_settled(void* host, const void* source, std::size_t bytes) override {
    std::memcpy(host, source, bytes);
  }

  void launch(Stream& stream, const Kernel& kernel) override { enqueue(stream, task_of(kernel)); }
  void load_blas(bool /*with_potrf*/) override { load_lapack(); }
  void zero(Stream& stream, void* target, std::size_t bytes) override {
    enqueue(stream, [=] { std::memset(target, 0, bytes); });
  }
  void copy(Stream& stream, void* target, const void* source, std::size_t bytes) override {
    copy_strided(stream, Region::of_bytes(target, bytes), Region::of_bytes(source, bytes));
  }
  void copy_strided(Stream& stream, const Region& target, const Region& source) override {
    enqueue(stream, [=] { detail::copy_elements(target, source); });
  }
  void copy_between(Stream& stream, void* target, Device& /*target_device*/, const void* source,
                    Device& /*source_device*/, std::size_t bytes) override {
    copy(stream, target, source, bytes);
  }
  void run_on_host(Stream& stream, const Region& /*written*/, const Region& /*read*/,
                   std::function<void()> task) override {
    enqueue(stream, std::move(task));
  }

 private:
  /// The system counts a block only once it is written, which queued work has yet to do.
  void* try_allocate(std::size_t bytes) {
    const bool fits = (live_bytes_ += bytes) <= facts_.memory_bytes;
    void* block = fits ? detail::try_allocate_host(bytes) : nullptr;
    if (block == nullptr) live_bytes_ -= bytes;
    return block;
  }

  std::atomic<std::size_t> live_bytes_{0};
  DeviceFacts facts_{"cpu", model_name() + ", " + detail::counted(detail::thread_count(), "thread"),
                     detail::total_host_bytes()};
  CpuPointerQuery pointers_;
};

}  // namespace
}  // namespace cpu

Device& open_cpu() { return *new cpu::CpuDevice; }

}  // namespace qferry::hal
