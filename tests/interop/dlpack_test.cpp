// Against DLPack's own header.
#include "qferry/dlpack.hpp"

#include <dlpack/dlpack.h>

#include "core/interop/dlpack_streams.hpp"
#include "python/src/exchange_api.hpp"
#include "tests/support/words.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(Dlpack);

using OwnApi = python::DLPackExchangeAPI;
static_assert(sizeof(OwnApi) == sizeof(DLPackExchangeAPI));
static_assert(offsetof(OwnApi, header.prev_api) == offsetof(DLPackExchangeAPI, header.prev_api));
static_assert(offsetof(OwnApi, managed_tensor_from_py_object_no_sync) ==
              offsetof(DLPackExchangeAPI, managed_tensor_from_py_object_no_sync));
static_assert(offsetof(OwnApi, current_work_stream) ==
              offsetof(DLPackExchangeAPI, current_work_stream));

/// Words 0 to 23 on the host, as another library would hand them over.
struct Offered {
  explicit Offered(std::vector<std::int64_t> lengths, std::vector<std::int64_t> steps = {})
      : axes{std::move(lengths)}, strides{std::move(steps)} {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensorVersioned* self) {
      ++static_cast<Offered*>(self->manager_ctx)->deletions;
    };
    managed.dl_tensor = {words.span().data(),
                         {kDLCPU, 0},
                         static_cast<int>(axes.size()),
                         {kDLUInt, 32, 1},
                         axes.data(),
                         strides.empty() ? nullptr : strides.data(),
                         0};
  }

  HostWords words{24, 0};
  std::vector<std::int64_t> axes;
  std::vector<std::int64_t> strides;
  DLManagedTensorVersioned managed{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  int deletions = 0;
};

std::vector<Word> words_in(const Stream& stream, const ConstView& view) {
  const HostArray host = Array{stream, view}.to_host();
  stream.sync();  // lets go of the owner
  return {host.values<Word>().begin(), host.values<Word>().end()};
}

TEST_P(Dlpack, AnImportHonoursOffsetAndStridesAndDeletesOnce) {
  Offered offered{{2, 1, 2, 2}, {-12, 99, 4, 2}};
  offered.managed.dl_tensor.byte_offset = 13 * sizeof(Word);
  {
    const ConstView view = dlpack::import_input(&offered.managed);
    EXPECT_EQ(view.shape(), (Shape{2, 4}));
    EXPECT_THAT(words_in(stream, view), testing::ElementsAre(13, 15, 17, 19, 1, 3, 5, 7));
    EXPECT_EQ(offered.deletions, 0);
  }
  EXPECT_EQ(offered.deletions, 1);
}

TEST_P(Dlpack, ALegacyTensorMayLackStridesAndADeleter) {
  Offered offered{{3}};
  offered.managed.dl_tensor.device = {kDLCUDAHost, 0};
  DLManagedTensor legacy{offered.managed.dl_tensor, nullptr, nullptr};
  copy_into(stream, words_on(stream, 3, 50), dlpack::import_output(&legacy)).wait();
  EXPECT_THAT(words_in(stream, dlpack::import_input(&legacy)), testing::ElementsAre(50, 51, 52));
}

TEST(Dlpack, WhatCannotBeReadIsRefusedAndDeleted) {
  const auto expect_refused = [](const char* cause, auto spoil) {
    Offered offered{{2, 3, 4}, {12, 4, 1}};
    spoil(offered.managed, offered.managed.dl_tensor);
    EXPECT_ERROR(dlpack::import_output(&offered.managed), Error, cause);
    EXPECT_EQ(offered.deletions, 1) << cause;
  };
  expect_refused("read-only", [](auto& all, auto&) { all.flags = DLPACK_FLAG_BITMASK_READ_ONLY; });
  expect_refused("DLPack 2.3", [](auto& all, auto&) { all.version = {2, 3}; });
  expect_refused("4 lanes", [](auto&, auto& tensor) { tensor.dtype.lanes = 4; });
  expect_refused("8 bits", [](auto&, auto& tensor) { tensor.dtype = {kDLFloat8_e4m3fn, 8, 1}; });
  expect_refused("type 7", [](auto&, auto& tensor) { tensor.device = {kDLVulkan, 0}; });
  expect_refused("-1 axes", [](auto&, auto& tensor) { tensor.ndim = -1; });
  expect_refused("is negative", [](auto&, auto& tensor) { tensor.shape[1] = -3; });
  expect_refused("contiguous", [](auto&, auto& tensor) { tensor.strides[1] = 5; });
  expect_refused("overflows", [](auto&, auto& tensor) { tensor.shape[1] = INT64_MAX; });
}

TEST_P(Dlpack, AnExportDescribesTheArrayAndComesBack) {
  using Type = std::tuple<DType, int, int>;
  for (const auto& [dtype, code, bits] :
       {Type{DType::boolean, kDLBool, 8}, Type{DType::int8, kDLInt, 8},
        Type{DType::int64, kDLInt, 64}, Type{DType::uint8, kDLUInt, 8},
        Type{DType::uint64, kDLUInt, 64}, Type{DType::float16, kDLFloat, 16},
        Type{DType::bfloat16, kDLBfloat, 16}, Type{DType::float32, kDLFloat, 32},
        Type{DType::complex128, kDLComplex, 128}}) {
    DLManagedTensorVersioned* managed = dlpack::export_tensor({stream, {3, 5}, dtype}, stream);
    const DLTensor& tensor = managed->dl_tensor;
    EXPECT_EQ(managed->version.major, 1);
    EXPECT_EQ(managed->flags, 0);
    EXPECT_EQ(std::tuple(tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes),
              std::tuple(code, bits, 1));
    EXPECT_EQ(tensor.device.device_type, device.is_cpu()      ? kDLCPU
                                         : is_checker(device) ? kDLExtDev
                                         : is_amd(device)     ? kDLROCM
                                                              : kDLCUDA);
    ASSERT_EQ(tensor.ndim, 2);
    EXPECT_THAT(std::vector(tensor.shape, tensor.shape + 2), testing::ElementsAre(3, 5));
    EXPECT_THAT(std::vector(tensor.strides, tensor.strides + 2), testing::ElementsAre(5, 1));
    EXPECT_EQ(dlpack::import_input(managed).dtype(), dtype);
  }
  DLManagedTensor* legacy = dlpack::export_legacy_tensor(words_on(stream, 2, 7), stream);
  EXPECT_EQ(legacy->dl_tensor.shape[1], 2);
  EXPECT_THAT(words_in(stream, dlpack::import_input(legacy)), testing::ElementsAre(7, 8));
}

TEST_P(Dlpack, StreamsKeepTheirMeaningAsNumbers) {
  EXPECT_EQ(dlpack::device_of(dlpack::id_of(device)), device);
  if (device.is_cpu()) {
    EXPECT_EQ(dlpack::number_of(stream), std::nullopt);
    EXPECT_EQ(dlpack::stream_of(device, std::nullopt), std::nullopt);
    EXPECT_ERROR(dlpack::stream_of(device, -1), InvalidArgument, "cpu takes no stream");
    return;
  }
  EXPECT_EQ(dlpack::stream_of(device, dlpack::number_of(stream))->native_handle(),
            stream.native_handle());
  EXPECT_EQ(dlpack::stream_of(device, dlpack::number_of(Stream::legacy_default(device)))->kind(),
            StreamKind::legacy_default);
  EXPECT_ERROR(dlpack::stream_of(device, 12345), InvalidArgument, "not the handle");
  EXPECT_ERROR(dlpack::export_tensor(words_on(stream, 1, 0), Stream{Device::cpu()}),
               InvalidArgument, "the call is on cpu");
}

TEST(Dlpack, EachVendorsSentinelsAreDecoded) {
  using hal::StreamNumbers;
  const hal::DeviceFacts cuda{"cuda", "", 0, {2, StreamNumbers::defaults_are_one_and_two}};
  const hal::DeviceFacts rocm{"hip", "", 0, {10, StreamNumbers::default_is_zero}};
  for (const auto& vendor : {cuda, rocm}) {
    EXPECT_EQ(detail::kind_of_number(vendor, std::nullopt), StreamKind::legacy_default);
    EXPECT_EQ(detail::kind_of_number(vendor, -1), std::nullopt);
    EXPECT_EQ(detail::kind_of_number(vendor, 3), StreamKind::borrowed);
    EXPECT_ERROR(detail::kind_of_number(vendor, -2), InvalidArgument, "forbids");
  }
  EXPECT_ERROR(detail::kind_of_number(cuda, 0), InvalidArgument, "default stream is 1");
  EXPECT_EQ(detail::kind_of_number(cuda, 1), StreamKind::legacy_default);
  EXPECT_EQ(detail::kind_of_number(cuda, 2), StreamKind::per_thread_default);
  EXPECT_EQ(detail::kind_of_number(rocm, 0), StreamKind::legacy_default);
  EXPECT_ERROR(detail::kind_of_number(rocm, 1), InvalidArgument, "default stream is 0");
  EXPECT_ERROR(detail::kind_of_number(rocm, 2), InvalidArgument, "default stream is 0");
}

}  // namespace
}  // namespace qferry::test
