#include "qferry/device.hpp"

#include <pthread.h>

#include <atomic>

#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/pinned_pool.hpp"
#include "core/runtime/pool_resource.hpp"
#include "core/runtime/quarantine.hpp"
#include "core/runtime/staging.hpp"
#include "core/runtime/trace.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace {

using detail::concat;

constexpr std::string_view checker_prefix = "check";

/// The devices of one backend.
struct Family {
  hal::Survey survey;
  std::vector<Device> devices;
};

std::atomic<const Family*> opened_gpus{nullptr};
std::atomic<const Family*> opened_checkers{nullptr};
std::atomic<bool> forked_with_gpus{false};

Device adopt(hal::Device& implementation) {
  auto* state = new detail::DeviceState{implementation};
  const auto device = detail::Internals::make<Device>(state);
  state->resource = std::make_shared<detail::PoolResource>(device);
  state->pinned = new detail::PinnedPool{device};
  state->staging = new detail::Staging{device};
  state->quarantine = new detail::Quarantine{device};
  return device;
}

/// Another thread of the parent may have been changing these. What they held stays allocated.
void renew_in_child(Device device) {
  detail::DeviceState& state = detail::state_of(device);
  std::construct_at(&state.retirement);
  std::construct_at(&state.statuses, state.backend);
}

const Family* adopt(hal::Survey survey) {
  auto* family = new Family{std::move(survey), {}};
  for (hal::Device* device : family->survey.devices) family->devices.push_back(adopt(*device));
  return family;
}

// Apart from the CPU, so that CPU-only work never starts a GPU driver.
const Family& gpus() {
  static const Family* const family = [] {
    pthread_atfork(nullptr, nullptr, [] { forked_with_gpus = true; });
    return opened_gpus = adopt(hal::survey_gpus());
  }();
  return *family;
}

const Family& checkers() {
  static const Family* const family = opened_checkers = adopt(hal::open_checker());
  return *family;
}

std::span<const Device> devices_of(const Family* family) {
  return family == nullptr ? std::span<const Device>{} : family->devices;
}

std::string_view prefix_of(std::string_view name) { return name.substr(0, name.find(':')); }

std::string device_names() {
  std::vector<std::string> names;
  for (const Device device : Device::all()) names.push_back(device.name());
  return detail::comma_separated(names);
}

}  // namespace

Device Device::cpu() {
  static const Device device = [] {
    static const Device opened = adopt(hal::open_cpu());
    pthread_atfork(nullptr, nullptr, [] { renew_in_child(opened); });
    return opened;
  }();
  return device;
}

Device Device::best() { return all().front(); }

std::vector<Device> Device::all() {
  std::vector<Device> devices = gpus().devices;
  devices.push_back(cpu());
  return devices;
}

Device Device::open(std::string_view name) {
  if (name == "auto") return best();
  if (name == "cpu" || name == "cpu:0") return cpu();

  const std::string_view prefix = prefix_of(name);
  const auto index =
      detail::parse_whole<std::size_t>(prefix == name ? "0" : name.substr(prefix.size() + 1));
  if (prefix.empty() || !index) {
    throw InvalidArgument{
        concat("'", name, "' is not a device name; use auto or one of: ", device_names())};
  }
  if (prefix == checker_prefix) {
    const std::vector<Device>& devices = checkers().devices;
    if (*index < devices.size()) return devices[*index];
    throw DeviceError{concat("no device '", name, "'; the checker has ", devices.front().name(),
                             " to ", devices.back().name())};
  }
  const auto& [survey, devices] = gpus();
  const bool names_backend = prefix == survey.backend || prefix == survey.alias;
  if (names_backend && *index < devices.size()) return devices[*index];
  const bool asks_for_gpu = survey.backend.empty() || names_backend;
  const std::string reason =
      asks_for_gpu && devices.empty() ? concat(" (", survey.why_none, ")") : "";
  throw DeviceError{
      concat("no device '", name, "'", reason, "; use auto or one of: ", device_names())};
}

const std::string& Device::name() const { return state_->backend.facts().name; }
const std::string& Device::description() const { return state_->backend.facts().description; }
std::string Device::versions() const { return state_->backend.versions(); }
std::size_t Device::memory_bytes() const { return state_->backend.facts().memory_bytes; }
std::size_t Device::free_bytes() const { return state_->backend.free_bytes(); }
bool Device::is_cpu() const { return *this == cpu(); }

std::shared_ptr<MemoryResource> Device::memory_resource() const {
  const std::lock_guard lock{state_->resource_mutex};
  return state_->resource;
}

void Device::set_memory_resource(std::shared_ptr<MemoryResource> resource) const {
  if (!resource) throw InvalidArgument{"the memory resource is null"};
  if (resource->device() != *this) {
    throw InvalidArgument{
        concat("a memory resource bound to ", resource->device().name(), " cannot serve ", name())};
  }
  const std::lock_guard lock{state_->resource_mutex};
  state_->resource.swap(resource);
}

void Device::reset_memory_resource() const {
  set_memory_resource(std::make_shared<detail::PoolResource>(*this));
}

void Device::trim() const {
  const detail::Trace trace{"qferry::trim"};
  if (state_->quarantine->holds_any()) state_->quarantine->release(Stream{*this});
  detail::trim_pools(*this);  // once its work has ended, what that held can be let go
  state_->retirement.collect();
  memory_resource()->trim();
  state_->pinned->trim();
  state_->staging->trim();
}

Counters Device::counters() const {
  const detail::Tally& tally = state_->tally;
  return {.bytes_uploaded = tally.bytes_uploaded,
          .bytes_downloaded = tally.bytes_downloaded,
          .bytes_copied = tally.bytes_copied,
          .bytes_from_peers = tally.bytes_from_peers,
          .allocations = tally.allocations,
          .pinned_allocations = tally.pinned_allocations,
          .allocated_bytes = tally.allocated_bytes,
          .idle_pool_bytes = state_->backend.idle_pool_bytes() + state_->plain_blocks.idle_bytes() +
                             state_->managed_blocks.idle_bytes() + state_->quarantine->pool_bytes(),
          .pinned_bytes = tally.pinned_bytes,
          .idle_pinned_bytes = tally.idle_pinned_bytes,
          .staging_bytes = tally.staging_bytes};
}

// A GPU's driver answers nothing in a forked child, which may still use the CPU.
std::span<const Device> detail::started_gpus() {
  return devices_of(forked_with_gpus ? nullptr : opened_gpus.load());
}

std::span<const Device> detail::started_checkers() { return devices_of(opened_checkers); }

const std::string& Device::why_no_gpu() { return gpus().survey.why_none; }

Device detail::handle_of(const hal::Device& device) {
  for (const auto family : {started_gpus(), started_checkers()}) {
    for (const Device candidate : family) {
      if (&backend_of(candidate) == &device) return candidate;
    }
  }
  throw DeviceError{concat(device.facts().name, " is not open in this process")};
}

bool detail::share_backend(Device first, Device second) {
  return prefix_of(first.name()) == prefix_of(second.name());
}

}  // namespace qferry
