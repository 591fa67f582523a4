// qferry inside a program that calls NVIDIA's driver itself.
#include <cuda.h>
#include <dlfcn.h>

#include <bit>
#include <thread>

#include "tests/contract/gpu_program.hpp"

namespace qferry::test {
namespace {

/// Calls the driver, which the tests do not link because a machine may have none.
#define DRIVER(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

/// For an entry whose name or arguments the header changes from one CUDA version to the next.
template <class... Arguments>
CUresult call_driver(const char* symbol, Arguments... arguments) {
  return reinterpret_cast<CUresult (*)(Arguments...)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol))(arguments...);
}

class CudaContext : public GpuProgram {
 protected:
  void SetUp() override {
    if (std::string_view{hal::gpu::vendor::name} != "cuda") {
      GTEST_SKIP() << "HIP has no driver contexts";
    }
    GpuProgram::SetUp();
  }
};

TEST_F(GpuProgram, Rule17TakesVirtualMemoryAcrossItsMappings) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  std::size_t chunk = 0;
  ASSERT_GPU(
      DRIVER(cuMemGetAllocationGranularity)(&chunk, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  CUdeviceptr base = 0;
  ASSERT_GPU(DRIVER(cuMemAddressReserve)(&base, 3 * chunk, 0, 0, 0));
  for (const CUdeviceptr at : {base, base + chunk}) {
    CUmemGenericAllocationHandle handle = 0;
    ASSERT_GPU(DRIVER(cuMemCreate)(&handle, chunk, &properties, 0));
    ASSERT_GPU(DRIVER(cuMemMap)(at, chunk, 0, handle, 0));
    ASSERT_GPU(DRIVER(cuMemRelease)(handle));
  }
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  ASSERT_GPU(DRIVER(cuMemSetAccess)(base, 2 * chunk, &access, 1));

  auto* memory = std::bit_cast<char*>(base);
  expect_accepted(memory + chunk - 64, device);
  EXPECT_ERROR(encode(stream, view_of(memory + 2 * chunk - 64), Angle{}), InvalidArgument,
               "runs past");
  ASSERT_GPU(DRIVER(cuMemUnmap)(base, 2 * chunk));
  ASSERT_GPU(DRIVER(cuMemAddressFree)(base, 3 * chunk));
}

TEST_F(CudaContext, Rule17TakesAnotherContextsMemoryButNotItsStreamAndRule5LeavesItCurrent) {
  CUcontext own = nullptr;
  ASSERT_GPU(call_driver("cuCtxCreate_v2", &own, 0U, CUdevice{0}));
  CUdeviceptr memory = 0;
  ASSERT_GPU(call_driver("cuMemAlloc_v2", &memory, sample_bytes));
  CUstream foreign = nullptr;
  ASSERT_GPU(DRIVER(cuStreamCreate)(&foreign, CU_STREAM_NON_BLOCKING));

  expect_accepted(std::bit_cast<void*>(memory), device);
  EXPECT_TRUE(counts_from(words_on(Stream{device}, many, 100), 100));
  EXPECT_ERROR(encode(stream, view_of(std::bit_cast<char*>(memory) + 8), Angle{}), InvalidArgument,
               "runs past");
  EXPECT_ERROR(Stream::borrow(device, foreign), InvalidArgument, "another device or context");

  CUcontext current = nullptr;
  ASSERT_GPU(DRIVER(cuCtxGetCurrent)(&current));
  EXPECT_EQ(current, own);
  stream.sync();
  ASSERT_GPU(call_driver("cuCtxDestroy_v2", own));
}

TEST_F(CudaContext, Rule5AThreadWithNoContextGetsNone) {
  std::thread{[&] {
    EXPECT_TRUE(matches_oracle(encode(Stream{device}, samples, Angle{}), samples, "angle"));
    CUcontext current = nullptr;
    ASSERT_GPU(DRIVER(cuCtxGetCurrent)(&current));
    EXPECT_EQ(current, nullptr);
  }}.join();
}

}  // namespace
}  // namespace qferry::test
