#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "qferry/api.hpp"
#include "qferry/counters.hpp"

namespace qferry {

class MemoryResource;

namespace detail {
struct DeviceState;
struct Internals;
}  // namespace detail

/// A cheap handle to the CPU or one GPU, valid until the process ends.
class QFERRY_API Device {
 public:
  [[nodiscard]] static Device cpu();
  /// The first GPU, or the CPU where there is none.
  [[nodiscard]] static Device best();
  /// Takes "auto", "cpu", a GPU such as "cuda" or "hip:1", or the ordering checker's "check:0".
  /// Throws InvalidArgument for a malformed name, and DeviceError for an absent device.
  [[nodiscard]] static Device open(std::string_view name);
  /// Every GPU, then the CPU.
  [[nodiscard]] static std::vector<Device> all();
  /// Why all() holds no GPU, if it does not.
  [[nodiscard]] static const std::string& why_no_gpu();

  /// The name that open() takes: "cpu", "cuda:0".
  [[nodiscard]] const std::string& name() const;
  /// The model, for people to read.
  [[nodiscard]] const std::string& description() const;
  /// Of a GPU's runtime and driver, likewise. Throws DeviceError.
  [[nodiscard]] std::string versions() const;
  [[nodiscard]] std::size_t memory_bytes() const;
  /// What the driver has free now. Throws DeviceError.
  [[nodiscard]] std::size_t free_bytes() const;
  [[nodiscard]] bool is_cpu() const;

  /// Where new arrays on this device get their memory.
  [[nodiscard]] std::shared_ptr<MemoryResource> memory_resource() const;
  /// Existing arrays keep the resource that they came from.
  /// Throws InvalidArgument if `resource` is null or bound to another device.
  void set_memory_resource(std::shared_ptr<MemoryResource> resource) const;
  /// Goes back to qferry's own pool.
  void reset_memory_resource() const;

  /// Returns the idle memory of the resource, the pinned pool and the staging to the system.
  /// Waits for all work on a GPU. Throws DeviceError.
  void trim() const;
  /// Throws DeviceError.
  [[nodiscard]] Counters counters() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend detail::Internals;
  explicit Device(detail::DeviceState* state) : state_{state} {}

  detail::DeviceState* state_;
};

}  // namespace qferry
