#pragma once

#include <dlfcn.h>

#include "core/runtime/text.hpp"
#include "qferry/error.hpp"

namespace qferry::backend::gpu::vendor {

/// An entry of NVIDIA's driver: looked up, not linked, so that we load where there is none.
template <class Function>
struct DriverEntry {
  explicit DriverEntry(const char* symbol) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library != nullptr) call = reinterpret_cast<Function*>(dlsym(library, symbol));
    if (call == nullptr) {
      throw DeviceError{detail::concat("the CUDA driver lacks ", symbol, "; update it")};
    }
  }
  Function* call = nullptr;
};

}  // namespace qferry::backend::gpu::vendor
