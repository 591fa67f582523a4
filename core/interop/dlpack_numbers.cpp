// DLPack's numbers for element types, devices and streams.
#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/interop/dlpack_streams.hpp"
#include "core/interop/dlpack_types.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace {

using detail::concat;
using detail::legacy_number;
using detail::per_thread_number;
using hal::StreamNumbers;

const hal::DeviceFacts& facts_of(Device device) { return detail::backend_of(device).facts(); }

DLDataTypeCode code_of(DType dtype) {
  if (detail::is_complex(dtype)) return kDLComplex;
  if (dtype == DType::boolean) return kDLBool;
  if (dtype == DType::bfloat16) return kDLBfloat;
  if (!detail::is_integer(dtype)) return kDLFloat;
  return dtype < DType::uint8 ? kDLInt : kDLUInt;
}

std::optional<Device> find_device(std::span<const Device> devices, dlpack::DeviceId id) {
  for (const Device device : devices) {
    const dlpack::DeviceId own = dlpack::id_of(device);
    const bool is_managed = id.type == kDLCUDAManaged && !device.is_cpu();
    if (own.index == id.index && (own.type == id.type || is_managed)) return device;
  }
  return std::nullopt;
}

}  // namespace

DLDataType detail::data_type_of(DType dtype) {
  return {code_of(dtype), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

DType detail::dtype_of_data(DLDataType type) {
  for (std::size_t index = 0; index < dtype_count && type.lanes == 1; ++index) {
    const auto dtype = static_cast<DType>(index);
    if (code_of(dtype) == type.code && 8 * size_of(dtype) == type.bits) return dtype;
  }
  throw InvalidArgument{concat("DLPack's element type ", static_cast<int>(type.code), " of ",
                               int{type.bits}, " bits and ", counted(type.lanes, "lane"),
                               " is not supported; convert it to float32")};
}

dlpack::DeviceId dlpack::id_of(Device device) {
  return {facts_of(device).dlpack.type, facts_of(device).dlpack.index};
}

Device dlpack::device_of(DeviceId id) {
  if (detail::is_host_type(id.type)) return Device::cpu();
  if (const auto gpu = find_device(detail::started_gpus(), id)) return *gpu;
  if (const auto checker = find_device(detail::started_checkers(), id)) return *checker;
  const std::vector<Device> devices = Device::all();
  if (const auto gpu = find_device(devices, id)) return *gpu;
  throw DeviceError{concat("qferry cannot use device ", id.index, " of DLPack's type ", id.type,
                           ": ",
                           devices.size() == 1 ? Device::why_no_gpu() : "it has no such GPU")};
}

std::optional<Stream> dlpack::stream_of(Device device, StreamNumber number,
                                        std::shared_ptr<const void> keep_alive) {
  const std::optional<StreamKind> kind = detail::kind_of_number(facts_of(device), number);
  if (!kind) return std::nullopt;
  if (kind == StreamKind::legacy_default) return Stream::legacy_default(device);
  if (kind == StreamKind::per_thread_default) return Stream::per_thread_default(device);
  auto* handle = reinterpret_cast<void*>(*number);  // NOLINT(performance-no-int-to-ptr)
  // A handle is an address, which a driver reads without asking.
  if (PointerQuery{Device::cpu()}.classify(handle, 1).extent == Extent::outside) {
    throw InvalidArgument{concat(*number, " is not the handle of a stream")};
  }
  return Stream::borrow(device, handle, std::move(keep_alive));
}

dlpack::StreamNumber dlpack::number_of(const Stream& stream) {
  const StreamNumbers numbers = facts_of(stream.device()).dlpack.streams;
  if (numbers == StreamNumbers::none) return std::nullopt;
  if (stream.kind() == StreamKind::legacy_default) return legacy_number(numbers);
  if (stream.kind() != StreamKind::per_thread_default) {
    return reinterpret_cast<std::intptr_t>(stream.native_handle());
  }
  if (numbers == StreamNumbers::defaults_are_one_and_two) return per_thread_number;
  throw InvalidArgument{
      concat("DLPack has no number for the per-thread default stream of ", stream.device().name())};
}

}  // namespace qferry
