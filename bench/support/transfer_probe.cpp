// Transfers as C functions that have ended when they return.
#include <chrono>

#include "bench/support/probe.hpp"
#include "qferry/qferry.hpp"
#include "tests/support/vendor.hpp"

namespace {

using namespace qferry;

const Stream& gpu_stream() {
  static const Stream own{Device::best()};
  return own;
}

/// Host memory gets an owner, so that the call need not wait for it.
View floats_at(float* data, Shape shape) {
  const Device device = gpu_stream().device();
  if (PointerQuery{device}.classify(data, 1).device) return device_view(device, data, shape);
  return host_view(data, shape).owned_by(std::make_shared<int>());
}

}  // namespace

extern "C" {

const char* plain_copy(void* target, const void* source, std::int64_t bytes) {
  return bench::error_of([&] {
    test::require_success(QFERRY_GPU(Memcpy)(target, source, bytes, QFERRY_GPU(MemcpyDefault)),
                          "copying");
    test::require_success(QFERRY_GPU(StreamSynchronize)(nullptr), "copying");
  });
}

const char* transfer(float* target, float* source, std::int64_t count, double* queueing_ms) {
  return bench::error_of([&] {
    const auto start = std::chrono::steady_clock::now();
    const Completion done =
        copy_into(gpu_stream(), floats_at(source, {1, count}), floats_at(target, {1, count}));
    *queueing_ms =
        std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start}.count();
    done.wait();
  });
}

const char* encode_angles(std::complex<float>* states, float* samples, std::int64_t rows,
                          std::int64_t qubits) {
  return bench::error_of([&] {
    const View output =
        device_view(gpu_stream().device(), states, {rows, std::int64_t{1} << qubits});
    encode_into(gpu_stream(), floats_at(samples, {rows, qubits}), output, Angle{}).wait();
  });
}

/// What the driver has had to allocate: blocks of pinned memory, and bytes for the pool.
const char* driver_allocations(std::uint64_t* pinned_blocks, std::uint64_t* pool_bytes) {
  return bench::error_of([&] {
    const Counters counters = gpu_stream().device().counters();
    *pinned_blocks = counters.pinned_allocations;
    *pool_bytes = counters.allocated_bytes + counters.idle_pool_bytes;
  });
}

}  // extern "C"
