// The GPU's kernels, as functions that launch them.
#pragma once

#include <functional>

#include "core/hal/device.hpp"

namespace qferry::hal::gpu {

inline auto& kernel_table() {
  static auto* const table = new KernelTable<std::function<void(Stream&, const void*)>>;
  return *table;
}

inline void launch_kernel(Stream& stream, const Kernel& kernel) {
  kernel_table().code_for(kernel)(stream, kernel.args);
}

/// A constant of this type in a source file makes these functions the GPU's kernels.
struct Registration {
  template <class... Args>
  explicit Registration(void (*... kernels)(Stream&, const Args&)) noexcept {
    (add(kernels), ...);
  }

 private:
  template <class Args>
  static void add(void (*kernel)(Stream&, const Args&)) {
    kernel_table()[&typeid(Args)] = [kernel](Stream& stream, const void* args) {
      kernel(stream, *static_cast<const Args*>(args));
    };
  }
};

/// The devices, by ordinal. Filled once, before any of them is used.
[[nodiscard]] std::vector<Device*>& surveyed();

void launch_strided_copy(Stream& stream, Region target, Region source);

}  // namespace qferry::hal::gpu
