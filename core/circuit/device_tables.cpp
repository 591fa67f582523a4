#include "core/circuit/device_tables.hpp"

#include <algorithm>
#include <map>

#include "core/runtime/pool_resource.hpp"

namespace qferry::detail {
namespace {

/// The home of all tables. The caller's stream might be gone before the circuit is.
Stream stream_for_tables(Device device) {
  static RenewedMutex mutex;
  static auto* const streams = new std::map<const void*, Stream>;
  const std::lock_guard lock{mutex};
  return streams->try_emplace(Internals::state(device), device).first->second;
}

}  // namespace

struct alignas(16) TableUnit {
  std::array<std::byte, 16> bytes;
};

struct DeviceTables::State {
  struct Copies {
    std::optional<Array> ordinary;
    /// Never freed, since a graph may be replayed at any time.
    void* for_graphs = nullptr;
  };

  std::vector<TableUnit> host{1};
  RenewedMutex mutex;
  std::map<const void*, Copies> copies;
};

DeviceTables::DeviceTables() : state_{std::make_shared<State>()} {}

std::size_t DeviceTables::add_bytes(std::span<const std::byte> bytes) {
  std::vector<TableUnit>& host = state_->host;
  const std::size_t offset = host.size() * sizeof(TableUnit);
  host.resize(host.size() + (bytes.size() + sizeof(TableUnit) - 1) / sizeof(TableUnit));
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(host.data()) + offset);
  return offset;
}

hal::Region DeviceTables::on(Operation& op) const {
  const Device device = op.stream().device();
  const std::span host{state_->host};
  op.fence().hold_small(state_);
  if (device.is_cpu()) return hal::Region::of_bytes(host.data(), host.size_bytes());

  // Not locked during an upload, which may ask a framework for room, and so want its locks.
  std::unique_lock lock{state_->mutex};
  State::Copies& copies = state_->copies[Internals::state(device)];
  if (op.fence().is_captured()) {
    if (copies.for_graphs == nullptr)
      copies.for_graphs = backend_of(device).place_for_graphs(std::as_bytes(host));
    return hal::Region::of_bytes(copies.for_graphs, host.size_bytes());
  }
  std::optional<Array> uploaded;
  if (!copies.ordinary) {
    lock.unlock();
    // Once it has arrived, any stream may read it with no ordering. It may outlast any resource
    // of the caller's.
    uploaded
        .emplace(stream_for_tables(device), host_view(host), std::make_shared<PoolResource>(device))
        .wait();
    lock.lock();
    if (!copies.ordinary) copies.ordinary = uploaded;
  }
  return hal::Region::of_bytes(Internals::state(*copies.ordinary).data, host.size_bytes());
}

}  // namespace qferry::detail
