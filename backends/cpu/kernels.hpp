// The CPU's kernels, which have ended when they return. The checker runs them too.
#pragma once

#include <functional>

#include "core/hal/kernel.hpp"

namespace qferry::hal::cpu {

using Task = std::function<void()>;

/// Each entry makes a task, which has its own copy of the arguments.
inline auto& kernel_table() {
  static auto* const table = new KernelTable<std::function<Task(const void*)>>;
  return *table;
}

inline Task task_of(const Kernel& kernel) { return kernel_table().code_for(kernel)(kernel.args); }

/// A constant of this type in a source file makes these functions the CPU's kernels.
struct Registration {
  template <class... Args>
  explicit Registration(void (*... kernels)(const Args&)) noexcept {
    (add(kernels), ...);
  }

 private:
  template <class Args>
  static void add(void (*kernel)(const Args&)) {
    kernel_table()[&typeid(Args)] = [kernel](const void* args) -> Task {
      return [kernel, own = *static_cast<const Args*>(args)] { kernel(own); };
    };
  }
};

/// Throws DeviceError. Once it has returned, BLAS's kernels throw only while the process exits.
void load_lapack();

}  // namespace qferry::hal::cpu
