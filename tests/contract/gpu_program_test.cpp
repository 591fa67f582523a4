#include "tests/contract/gpu_program.hpp"

#include <bit>
#include <thread>

namespace qferry::test {
namespace {

namespace vendor = hal::gpu::vendor;
using hal::gpu::NativeStream;

template <class T>
void** as_void(T** pointer) {
  return reinterpret_cast<void**>(pointer);
}

TEST_F(GpuProgram, Rule17TakesRuntimePoolAndManagedMemory) {
  char* memory = nullptr;
  ASSERT_GPU(QFERRY_GPU(Malloc)(as_void(&memory), sample_bytes + 8));
  expect_accepted(memory + 8, device);
  ASSERT_GPU(QFERRY_GPU(Free)(memory));
  ASSERT_GPU(QFERRY_GPU(MallocAsync)(as_void(&memory), sample_bytes, nullptr));
  expect_accepted(memory, device);
  ASSERT_GPU(QFERRY_GPU(Free)(memory));
  ASSERT_GPU(
      QFERRY_GPU(MallocManaged)(as_void(&memory), sample_bytes, QFERRY_GPU(MemAttachGlobal)));
  EXPECT_EQ(PointerQuery{device}.classify(memory, sample_bytes).kind, MemoryKind::managed);
  expect_accepted(memory, device);
  ASSERT_GPU(QFERRY_GPU(Free)(memory));
}

TEST_F(GpuProgram, Rule17TakesEveryKindOfHostMemory) {
  std::vector<double> pageable(1 << 16);
  expect_accepted(pageable.data() + 1, std::nullopt);
  ASSERT_GPU(QFERRY_GPU(HostRegister)(pageable.data(), pageable.size() * 8,
                                      QFERRY_GPU(HostRegisterDefault)));
  EXPECT_EQ(PointerQuery{device}.classify(pageable.data(), 8).kind, MemoryKind::pinned);
  expect_accepted(pageable.data() + 1, std::nullopt);
  ASSERT_GPU(QFERRY_GPU(HostUnregister)(pageable.data()));

  void* memory = nullptr;
  ASSERT_GPU(vendor::allocate_pinned(as_void(&memory), sample_bytes));
  expect_accepted(memory, std::nullopt);
  ASSERT_GPU(vendor::free_pinned(memory));
  ASSERT_GPU(
      QFERRY_GPU(MallocManaged)(as_void(&memory), sample_bytes, QFERRY_GPU(MemAttachGlobal)));
  expect_accepted(memory, std::nullopt);
  ASSERT_GPU(QFERRY_GPU(Free)(memory));
}

TEST_F(GpuProgram, Rule8BareMemoryThatTheHostCanReadIsFilledOnReturn) {
  const Array source = words_on(stream, few, 100);
  Word* managed = nullptr;
  Word* pinned = nullptr;
  ASSERT_GPU(QFERRY_GPU(MallocManaged)(as_void(&managed), few * sizeof(Word),
                                       QFERRY_GPU(MemAttachGlobal)));
  ASSERT_GPU(vendor::allocate_pinned(as_void(&pinned), few * sizeof(Word)));
  for (Word* memory : {managed, pinned}) {
    const std::span words{memory, few};
    std::ranges::fill(words, 0);
    Gate gate{stream};
    gate.open_soon();
    queue_copy(stream, source, host_view(words));
    EXPECT_TRUE(counts_from(words, 100));
  }
  ASSERT_GPU(QFERRY_GPU(Free)(managed));
  ASSERT_GPU(vendor::free_pinned(pinned));
}

TEST_F(GpuProgram, Rule7TheLegacyStreamIsTheOneThatTheProgramNames) {
  const Stream legacy = Stream::legacy_default(device);
  Gate gate{legacy};
  EXPECT_EQ(QFERRY_GPU(StreamQuery)(nullptr), QFERRY_GPU(ErrorNotReady));
  gate.open();
  legacy.sync();
  EXPECT_EQ(QFERRY_GPU(StreamQuery)(nullptr), QFERRY_GPU(Success));
}

TEST_F(GpuProgram, Rule14ErrorsAreNeitherTakenOverNorLeftBehind) {
  ASSERT_EQ(QFERRY_GPU(SetDevice)(999), QFERRY_GPU(ErrorInvalidDevice));
  EXPECT_TRUE(matches_oracle(encode(stream, samples, Angle{}), samples, "angle"));
  const auto left_by_the_program = QFERRY_GPU(GetLastError)();
  if (!is_amd(device)) {  // whose runtime forgets an error at the next call that succeeds
    EXPECT_EQ(left_by_the_program, QFERRY_GPU(ErrorInvalidDevice));
  }

  EXPECT_THROW(DeviceBuffer<char>(stream, device.memory_bytes()), OutOfMemory);
  EXPECT_THROW(Array(stream, view_of(&samples)), InvalidArgument);
  EXPECT_EQ(QFERRY_GPU(GetLastError)(), QFERRY_GPU(Success));
}

TEST_F(GpuProgram, Rule16NamesWhatIsWrongWithAPointer) {
  double* memory = nullptr;
  ASSERT_GPU(QFERRY_GPU(Malloc)(as_void(&memory), sample_bytes));
  EXPECT_ERROR(encode(stream, view_of(memory + 1), Angle{}), InvalidArgument, "runs past");
  EXPECT_ERROR(encode(stream, view_of(&memory), Angle{}), InvalidArgument, "address of a pointer");
  for (const Stream& any : {stream, Stream{Device::cpu()}}) {
    EXPECT_ERROR(encode(any, host_view(memory, samples.shape), Angle{}), InvalidArgument,
                 "are on " + device.name());
  }
  ASSERT_GPU(QFERRY_GPU(Free)(memory));
  EXPECT_ERROR(encode(stream, view_of(memory), Angle{}), InvalidArgument, "freed");

  ASSERT_GPU(vendor::allocate_pinned(as_void(&memory), sample_bytes));
  EXPECT_ERROR(encode(stream, view_of(memory), Angle{}), InvalidArgument, "pinned host memory");
  std::copy(samples.values.begin(), samples.values.end(), memory);
  EXPECT_TRUE(
      matches_oracle(encode(stream, host_view(memory, samples.shape), Angle{}), samples, "angle"));
  ASSERT_GPU(vendor::free_pinned(memory));
}

TEST_F(GpuProgram, Rule1BorrowsStreamsAndKnowsTheSentinels) {
  EXPECT_EQ(Stream::borrow(device, nullptr).kind(), StreamKind::legacy_default);
  EXPECT_EQ(Stream::borrow(device, std::bit_cast<void*>(std::uintptr_t{1})).kind(),
            StreamKind::legacy_default);
  EXPECT_EQ(Stream::borrow(device, QFERRY_GPU(StreamPerThread)).kind(),
            StreamKind::per_thread_default);

  NativeStream handle = nullptr;
  ASSERT_GPU(QFERRY_GPU(StreamCreate)(&handle));
  std::shared_ptr<void> owner{
      handle, [](NativeStream ended) { ASSERT_GPU(QFERRY_GPU(StreamDestroy)(ended)); }};
  const Array states = encode(Stream::borrow(device, handle, owner), samples, Angle{});
  EXPECT_EQ(states.stream().native_handle(), handle);
  EXPECT_EQ(owner.use_count(), 2);
  owner.reset();
  EXPECT_TRUE(matches_oracle(states, samples, "angle"));
}

TEST_F(GpuProgram, Rule5AThreadsFirstCallMayBeOnAForeignPointer) {
  double* memory = nullptr;
  ASSERT_GPU(QFERRY_GPU(Malloc)(as_void(&memory), sample_bytes));
  std::thread{[&] {
    EXPECT_EQ(PointerQuery{device}.classify(memory, sample_bytes).extent, Extent::inside);
    expect_accepted(memory, device);
  }}.join();
  ASSERT_GPU(QFERRY_GPU(Free)(memory));
}

TEST_F(GpuProgram, Rule12AGraphReplaysAnEncodeAndItsStatus) {
  const Array input{stream, samples};
  const Array states{stream, {64, 16}, DType::complex128};
  encode_into(stream, input, states, Angle{}).wait();
  const std::uint64_t bytes_kept = device.counters().allocated_bytes;
  std::optional<Array> dropped = words_on(stream, few, 0);

  auto* handle = static_cast<NativeStream>(stream.native_handle());
  ASSERT_GPU(QFERRY_GPU(StreamBeginCapture)(handle, QFERRY_GPU(StreamCaptureModeGlobal)));
  const Completion captured = encode_into(stream, input, states, Angle{});
  EXPECT_ERROR(captured.wait(), InvalidArgument, "cannot be captured");
  EXPECT_ERROR(encode(stream, input, Angle{}), InvalidArgument, "cannot be captured");
  EXPECT_ERROR(encode_into(stream, samples, states, Angle{}), InvalidArgument,
               "cannot be captured");
  EXPECT_ERROR(copy_into(stream, samples, input), InvalidArgument, "cannot be captured");
  dropped.reset();
  QFERRY_GPU(Graph_t) graph = nullptr;
  QFERRY_GPU(GraphExec_t) replay = nullptr;
  ASSERT_GPU(QFERRY_GPU(StreamEndCapture)(handle, &graph));
  std::size_t nodes = 0;
  ASSERT_GPU(QFERRY_GPU(GraphGetNodes)(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 2);  // clearing the status word, and the kernel
  stream.sync();
  EXPECT_EQ(device.counters().allocated_bytes, bytes_kept);
  ASSERT_GPU(QFERRY_GPU(GraphInstantiateWithFlags)(&replay, graph, 0));

  for (const double value : {double{NAN}, 0.25}) {
    samples.at(9, 1) = value;
    const auto access = input.access<double>(stream);
    ASSERT_GPU(QFERRY_GPU(MemcpyAsync)(access.data(), samples.values.data(), sample_bytes,
                                       QFERRY_GPU(MemcpyDefault), handle));
    ASSERT_GPU(QFERRY_GPU(GraphLaunch)(replay, handle));
    if (std::isnan(value)) {
      EXPECT_ERROR(captured.wait(), BadRow, "row 9");
    }
  }
  EXPECT_NO_THROW(captured.wait());
  EXPECT_TRUE(matches_oracle(states, samples, "angle"));
  ASSERT_GPU(QFERRY_GPU(GraphExecDestroy)(replay));
  ASSERT_GPU(QFERRY_GPU(GraphDestroy)(graph));
}

}  // namespace
}  // namespace qferry::test
