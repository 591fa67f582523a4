// For a kernel that is the same small step on each of many items. Its source file in this folder is
// compiled twice, and so serves the CPU and the GPU. `Step` is a struct with
//   a first member `args`, the kernel's arguments;
//   `std::int64_t count() const`, the number of items; and
//   `QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const`, which may call report().
// A constant of the type EachItem<Step> registers it.
#pragma once

#include <algorithm>

#if defined(__CUDACC__) || defined(__HIP__)
#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/kernels.hpp"

namespace qferry::hal {

using gpu::report;
constexpr bool runs_on_gpu = true;

inline constexpr int item_threads = 256;

template <class Step>
__global__ void __launch_bounds__(item_threads) run_items(Step step, std::int64_t count) {
  for (std::int64_t item = gpu::block_index() * item_threads + gpu::thread_index(); item < count;
       item += std::int64_t{gridDim.x} * item_threads) {
    step(item);
  }
}

template <class Step>
struct EachItem : gpu::Registration {
  EachItem() noexcept : gpu::Registration{run} {}

  static void run(Stream& stream, const decltype(Step::args)& args) {
    const Step step{args};
    const std::int64_t blocks = gpu::divide_up(step.count(), item_threads);
    gpu::launch(run_items<Step>, stream, std::min(blocks, gpu::max_looping_blocks), item_threads,
                step, step.count());
  }
};

}  // namespace qferry::hal
#else
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"

namespace qferry::hal {

using cpu::report;
constexpr bool runs_on_gpu = false;

template <class Step>
struct EachItem : cpu::Registration {
  EachItem() noexcept : cpu::Registration{run} {}

  static void run(const decltype(Step::args)& args) {
    const Step step{args};
    cpu::for_each_item(step.count(), step);
  }
};

}  // namespace qferry::hal
#endif
