// The emulator sees the usual mistakes of a kernel. Each is put into one that is otherwise right.
#include <numeric>

#include "backends/gpu/kernel_support.cuh"
#include "tests/support/support.hpp"
#include "tests/support/vendor.hpp"

namespace qferry::test {
namespace {

namespace vendor = hal::gpu::vendor;
using hal::gpu::thread_index;

constexpr int threads = 256;
constexpr int count = 1000;

enum class Mistake : std::uint8_t {
  none,
  no_barrier,
  past_the_values,
  past_shared_memory,
  wave_of_32,
  unset_shared_memory,
  half_a_wave
};

/// One block adds up the values.
__global__ void add_up(const float* values, float* total, Mistake mistake) {
  constexpr int waves = threads / vendor::wave_size;
  QFERRY_SHARED(of_wave, float[waves]);
  float sum = 0;
  for (int i = thread_index(); i < count + (mistake == Mistake::past_the_values); i += threads)
    sum += values[i];
  if (mistake == Mistake::half_a_wave && thread_index() % 2 == 0) __syncthreads();
  const int lanes = mistake == Mistake::wave_of_32 ? 32 : vendor::wave_size;
  for (int distance = 1; distance < lanes; distance *= 2) sum += vendor::shuffle_xor(sum, distance);

  float* slot =
      of_wave + thread_index() / vendor::wave_size + (mistake == Mistake::past_shared_memory);
  if (thread_index() % vendor::wave_size == 0)
    *slot = sum + (mistake == Mistake::unset_shared_memory ? *slot : 0);
  if (mistake != Mistake::no_barrier) __syncthreads();
  if (thread_index() % vendor::wave_size == 0)
    atomicAdd(total, std::accumulate(of_wave, of_wave + waves, 0.0F) / waves);
}

float total_with(Mistake mistake) {
  const Stream stream{Device::best()};
  float* values = nullptr;
  require_success(QFERRY_GPU(Malloc)(reinterpret_cast<void**>(&values), count * sizeof(float)),
                  "allocating");
  const std::vector ones(count, 1.0F);
  copy_into(stream, host_view(std::span{ones}), device_view(stream.device(), values, {1, count}))
      .wait();
  const Array total{stream, Rows<float>{{1, 1}}};
  const auto access = total.access<float>(stream);
  launch_own(add_up, stream, 1, threads, values, access.data(), mistake);
  const HostArray result = total.to_host();
  require_success(QFERRY_GPU(Free)(values), "freeing");
  return result.values<float>()[0];
}

class Emulator : public testing::Test {
 protected:
  Emulator() {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    require_success(QFERRY_GPU(SetDevice)(0), "choosing a device");
  }
};

TEST_F(Emulator, RunsARightKernel) { EXPECT_EQ(total_with(Mistake::none), count); }

TEST_F(Emulator, SeesAMissingBarrier) { EXPECT_NE(total_with(Mistake::no_barrier), count); }

TEST_F(Emulator, SeesSharedMemoryThatWasNeverSet) {
  EXPECT_TRUE(std::isnan(total_with(Mistake::unset_shared_memory)));
}

TEST_F(Emulator, SeesAnIndexOnePastTheEnd) {
  EXPECT_DEATH(total_with(Mistake::past_the_values), "heap-buffer-overflow");
  EXPECT_DEATH(total_with(Mistake::past_shared_memory), "heap-buffer-overflow");
}

TEST_F(Emulator, SeesAnAssumedWaveOf32OnAmd) {
  EXPECT_EQ(total_with(Mistake::wave_of_32) != count, emulator::is_amd);
}

TEST_F(Emulator, SeesAShuffleThatHalfAWaveMisses) {
  EXPECT_DEATH(total_with(Mistake::half_a_wave), "only a part of a wave");
}

template <int Bytes>
__global__ void take_shared_memory() {
  QFERRY_SHARED(bytes, char[Bytes]);
  bytes[Bytes - 1] = 0;
}

TEST_F(Emulator, SeesTooMuchSharedMemory) {
  const auto run = [](void (*kernel)()) {
    const Stream stream{Device::best()};
    launch_own(kernel, stream, 1, 1);
    stream.sync();
  };
  constexpr int limit = (emulator::is_amd ? 64 : 48) << 10;
  run(take_shared_memory<limit>);
  EXPECT_DEATH(run(take_shared_memory<limit + 1>), "more shared memory than the limit");
}

TEST_F(Emulator, SeesAStreamUsedUnderTheWrongDevice) {
  const auto ask = [] {
    const Stream stream{Device::all().at(1)};
    return QFERRY_GPU(StreamQuery)(static_cast<QFERRY_GPU(Stream_t)>(stream.native_handle()));
  };
  EXPECT_DEATH(ask(), "a use of device 1 while 0 is current");
}

}  // namespace
}  // namespace qferry::test
