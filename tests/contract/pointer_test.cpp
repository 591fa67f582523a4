#include "tests/contract/fixture.hpp"

namespace qferry::test {
namespace {

constexpr Shape shape{8, 4};

View complex_view(const void* data, std::optional<Device> place, Shape size = shape) {
  return {const_cast<void*>(data), DType::complex128, size, {size.cols, 1}, place};
}

/// Hands `view` to every call that takes a foreign pointer.
void expect_refused_everywhere(const Stream& stream, const View& view, const std::string& cause) {
  SCOPED_TRACE(cause);
  const Array partner{stream, shape, DType::complex128};
  EXPECT_ERROR(encode(stream, view, Amplitude{}), InvalidArgument, cause);
  EXPECT_ERROR(Array(stream, view), InvalidArgument, cause);
  if (view.shape() != shape) return;
  EXPECT_ERROR(encode_into(stream, view, partner, Amplitude{}), InvalidArgument, cause);
  EXPECT_ERROR(encode_into(stream, partner, view, Amplitude{}), InvalidArgument, cause);
  EXPECT_ERROR(copy_into(stream, view, partner), InvalidArgument, cause);
  EXPECT_ERROR(copy_into(stream, partner, view), InvalidArgument, cause);
}

TEST_P(Contract, Rule16NullMisalignmentAndOverflowAreNamed) {
  const Array array{stream, {64, 4}, DType::complex128};
  const auto* memory = static_cast<const char*>(address_of(array));
  expect_refused_everywhere(stream, complex_view(nullptr, device), "null");
  expect_refused_everywhere(stream, complex_view(nullptr, std::nullopt), "null");
  expect_refused_everywhere(stream, complex_view(memory + 4, device), "not aligned to 8 bytes");
  expect_refused_everywhere(stream, complex_view(memory, device, {std::int64_t{1} << 61, 4}),
                            "overflows");
  expect_refused_everywhere(
      stream,
      View{const_cast<char*>(memory), DType::complex128, shape, {std::int64_t{1} << 61, 1}, device},
      "overflow");
}

TEST_P(Contract, Rule16WhatTheDriverDisprovesIsNamed) {
  if (device.is_cpu()) GTEST_SKIP() << "the system does not know a CPU pointer's allocation";
  const Array array{stream, shape, DType::complex128};
  const auto* memory = static_cast<const Complex128*>(address_of(array));
  PinnedBuffer<Complex128> pinned{device, 32};
  const std::vector<Complex128> pageable(32);

  expect_refused_everywhere(stream, complex_view(pageable.data(), device), "host memory");
  expect_refused_everywhere(stream, complex_view(&memory, device), "address of a pointer");
  expect_refused_everywhere(stream, complex_view(pinned.span().data(), device), "pinned host");
  expect_refused_everywhere(stream, complex_view(memory, std::nullopt), "are on " + device.name());
  expect_refused_everywhere(stream, complex_view(memory + 1, device), "runs past");
  expect_refused_everywhere(stream, complex_view(pinned.span().data() + 1, std::nullopt),
                            "runs past");
  expect_refused_everywhere(Stream{Device::cpu()}, complex_view(memory, device), "copy them first");
}

TEST_P(Contract, Rule16FreedMemoryIsNamed) {
  if (device.is_cpu()) GTEST_SKIP() << "the system does not know a CPU pointer's allocation";
  // Of a size that nothing else here asks for, so that the block stays free.
  std::optional<Array> array{std::in_place, stream, Shape{1 << 18, 4}, DType::complex128};
  const auto* memory = static_cast<const Complex128*>(address_of(*array)) + (1 << 19);
  array.reset();
  stream.sync();
  expect_refused_everywhere(stream, complex_view(memory, device), "freed");
}

TEST_P(Contract, Rule16MemoryOfAnotherDeviceIsNamed) {
  const std::optional<Device> peer = peer_of(device);
  if (!peer) GTEST_SKIP() << "there is no second device like " << device;
  const Array array{Stream{*peer}, shape, DType::complex128};
  expect_refused_everywhere(stream, complex_view(address_of(array), device),
                            "are on " + peer->name());
  expect_refused_everywhere(stream, complex_view(address_of(array), peer), "but the call is on");
  EXPECT_ERROR(array.access<Complex128>(stream), InvalidArgument, "but the call is on");
  EXPECT_ERROR(Stream::borrow(device, array.stream().native_handle()), InvalidArgument,
               "another device");
}

TEST_P(Contract, Rule16AResourcesBlocksAreCheckedToo) {
  struct Faulty final : MemoryResource {
    explicit Faulty(Device bound) : own{bound} {}
    [[nodiscard]] Device device() const override { return own; }
    void* allocate(std::size_t /*bytes*/, const Stream& /*stream*/) override { return answer; }
    void deallocate(void* block, std::size_t /*bytes*/,
                    const Stream& /*stream*/) noexcept override {
      returned = block;
    }
    Device own;
    void* answer = nullptr;
    void* returned = nullptr;
  };
  const auto faulty = std::make_shared<Faulty>(device);
  const auto expect_refused = [&](const void* block, const char* cause) {
    const auto original = device.memory_resource();
    faulty->answer = const_cast<void*>(block);
    device.set_memory_resource(faulty);
    EXPECT_ERROR(DeviceBuffer<char>(stream, 4096), InvalidArgument, cause);
    device.set_memory_resource(original);
    EXPECT_EQ(faulty->returned, block);
  };
  expect_refused(nullptr, "null");
  expect_refused(static_cast<const char*>(address_of(on_device)) + 8, "not aligned to 256");
  if (device.is_cpu()) return;
  alignas(256) static std::array<char, 4096> host;
  expect_refused(host.data(), "host memory");
  expect_refused(address_of(on_device), "runs past");
}

TEST_P(Contract, Rule16PointersAreClassified) {
  const PointerQuery query{device};
  const Array array = words_on(stream, few, 0);
  PinnedBuffer<Word> pinned{device, few};
  const HostWords pageable{few, 0};
  EXPECT_EQ(query.classify(pageable.span().data(), 4).kind, MemoryKind::pageable);
  EXPECT_EQ(query.classify(pageable.span().data(), 4).extent, Extent::unknown);
  EXPECT_EQ(query.classify(pinned.span().data(), 4).kind,
            device.is_cpu() ? MemoryKind::pageable : MemoryKind::pinned);
  if (device.is_cpu()) return;
  const PointerInfo info = query.classify(address_of(array), few * sizeof(Word));
  EXPECT_EQ(info.kind, MemoryKind::device);
  EXPECT_EQ(info.device, device);
  EXPECT_EQ(info.extent, Extent::inside);
  EXPECT_EQ(query.classify(address_of(array), 2 * few * sizeof(Word)).extent, Extent::outside);
}

TEST_P(Contract, Rule17InteriorPointersAreAccepted) {
  const Array array = words_on(stream, few, 100);
  const auto access = array.access<Word>(stream);
  const View last_ten = device_view(device, access.data() + few - 10, {1, 10});
  EXPECT_TRUE(counts_from(Array{stream, last_ten}, 100 + few - 10));
  queue_copy(stream, HostWords{10, 7}, last_ten);
  EXPECT_TRUE(counts_from(Array{stream, last_ten}, 7));
}

}  // namespace
}  // namespace qferry::test
