#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "qferry/device.hpp"

namespace qferry {

/// `pageable` is whatever no GPU driver claims, which includes freed device memory.
enum class MemoryKind : std::uint8_t { pageable, pinned, managed, device };

/// Whether a range of bytes lies within the allocation in which it starts.
enum class Extent : std::uint8_t { inside, outside, unknown };

struct PointerInfo {
  MemoryKind kind = MemoryKind::pageable;
  Extent extent = Extent::unknown;
  /// The GPU that holds `device` memory.
  std::optional<Device> device;
};

/// Asks a device's driver what a pointer points to.
class QFERRY_API PointerQuery {
 public:
  explicit PointerQuery(Device device) : device_{device} {}

  /// Accepts any address, and reads nothing from it. Throws DeviceError.
  [[nodiscard]] PointerInfo classify(const void* pointer, std::size_t bytes) const;

 private:
  Device device_;
};

}  // namespace qferry
