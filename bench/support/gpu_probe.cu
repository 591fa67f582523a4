// The measurements that need the vendor's runtime, or a loop tighter than Python's.
#include <algorithm>
#include <chrono>
#include <vector>

#include "bench/support/probe.hpp"
#include "qferry/qferry.hpp"
#include "tests/support/vendor.hpp"
#include "vendor_wave.cuh"

namespace {

using namespace qferry;

__global__ void do_nothing() {}

/// Few enough calls that the driver's queue never fills, which would time the GPU instead.
template <class Call>
double microseconds_per_call(const Stream& stream, const Call& call) {
  constexpr int calls = 256;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  const std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
  stream.sync();
  return spent.count() / calls;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

extern "C" {

/// Host time of an empty launch and of a small complex64 call, both on the caller's pointers.
const char* host_cost(const char* encoding_name, std::int64_t rows, const float* samples,
                      std::int64_t width, std::complex<float>* states, std::int64_t length,
                      double* launch_us, double* call_us) {
  return bench::error_of([&] {
    const Device device = Device::best();
    const Stream stream{device};
    auto* native = static_cast<QFERRY_GPU(Stream_t)>(stream.native_handle());
    const Encoding encoding = Encoding::named(encoding_name);
    std::vector<double> launches(101);
    std::vector<double> calls(launches.size());
    for (std::size_t round = 0; round < calls.size(); ++round) {
      launches[round] = microseconds_per_call(stream, [&] {
        test::require_success(QFERRY_GPU(LaunchKernel)(reinterpret_cast<const void*>(do_nothing), 1,
                                                       1, nullptr, 0, native),
                              "launching an empty kernel");
      });
      calls[round] = microseconds_per_call(stream, [&] {
        static_cast<void>(encode_into(stream, device_view(device, samples, {rows, width}),
                                      device_view(device, states, {rows, length}), encoding));
      });
    }
    *launch_us = median(launches);
    *call_us = median(calls);
  });
}

/// How much less memory the driver has free while a new complex64 array of states lives, and how
/// much of that lies idle in the pool.
const char* memory_taken(const char* encoding, std::int64_t rows, const float* samples,
                         std::int64_t width, int qubits, std::int64_t* bytes,
                         std::size_t* idle_bytes) {
  return bench::error_of([&] {
    const Device device = Device::best();
    const auto free_bytes = [&] { return static_cast<std::int64_t>(device.free_bytes()); };
    device.memory_resource()->trim();
    const std::int64_t before = free_bytes();
    const Array states = encode(Stream{device}, device_view(device, samples, {rows, width}),
                                Encoding::named(encoding), {.qubits = qubits});
    states.wait();
    *bytes = before - free_bytes();
    *idle_bytes = device.counters().idle_pool_bytes;
  });
}

}  // extern "C"
