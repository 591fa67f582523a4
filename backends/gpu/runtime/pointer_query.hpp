#pragma once

#include <vector>

#include "core/hal/device.hpp"

namespace qferry::hal::gpu {

class GpuPointerQuery final : public PointerQuery {
 public:
  /// `devices` is by ordinal, and complete before the first question.
  explicit GpuPointerQuery(const std::vector<Device*>& devices) : devices_{devices} {}

  PointerFacts classify(const void* pointer, std::size_t bytes) override;

 private:
  const std::vector<Device*>& devices_;
};

}  // namespace qferry::hal::gpu
