#pragma once

#include <dlfcn.h>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::hal::gpu::vendor {

/// Null if there is no driver, or if it lacks the entry.
inline void* find_in_driver(const char* symbol) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library != nullptr ? dlsym(library, symbol) : nullptr;
}

/// An entry of NVIDIA's driver: looked up, not linked, so that we load where there is none.
template <class Function>
struct DriverEntry {
  explicit DriverEntry(const char* symbol)
      : call{reinterpret_cast<Function*>(find_in_driver(symbol))} {
    if (call == nullptr) {
      throw DeviceError{detail::concat("the CUDA driver lacks ", symbol, "; update it")};
    }
  }
  Function* call;
};

}  // namespace qferry::hal::gpu::vendor
