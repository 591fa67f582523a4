#include <array>

#include "core/base/text.hpp"
#include "core/interop/dlpack_types.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/binding.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace {

constexpr std::int32_t max_axes = 64;  // as in NumPy

binding::Tensor read_tensor(const DLTensor& tensor, const std::shared_ptr<const void>& owner) {
  if (tensor.ndim < 0 || tensor.ndim > max_axes || (tensor.ndim > 0 && tensor.shape == nullptr)) {
    throw InvalidArgument{
        detail::concat("the tensor claims ", tensor.ndim, " axes, and has no such shape")};
  }
  const DType dtype = detail::dtype_of_data(tensor.dtype);
  std::optional<Device> device;
  if (!detail::is_host_type(tensor.device.device_type))
    device = dlpack::device_of({tensor.device.device_type, tensor.device.device_id});
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  std::array<std::int64_t, max_axes> strides;
  const std::size_t stride_count = tensor.strides == nullptr ? 0 : rank;
  const std::size_t size = size_of(dtype);
  for (std::size_t axis = 0; axis < stride_count; ++axis) {
    // CuPy divides a negative stride's bytes as an unsigned number. Multiplying undoes that.
    strides[axis] =
        static_cast<std::int64_t>(tensor.strides[axis] * size) / static_cast<std::int64_t>(size);
  }
  auto* data = static_cast<std::byte*>(tensor.data);
  const ConstView memory{
      data == nullptr ? nullptr : data + tensor.byte_offset, dtype, {}, {}, device};
  return {memory.owned_by(owner), {tensor.shape, rank}, {strides.data(), stride_count}};
}

const DLTensor& plain_tensor(const DLManagedTensorVersioned& managed) {
  if (managed.version.major == detail::dlpack_version.major) return managed.dl_tensor;
  throw InvalidArgument{detail::concat("the tensor is of DLPack ", managed.version.major, '.',
                                       managed.version.minor, ", but qferry reads version ",
                                       detail::dlpack_version.major)};
}

template <class Managed>
View take_tensor(Managed* managed, bool is_output) {
  if (managed == nullptr) throw InvalidArgument{"the tensor is null"};
  const binding::Tensor tensor{
      managed, std::shared_ptr<Managed>{managed, [](Managed* held) { dlpack::dispose(held); }}};
  if (is_output && tensor.is_read_only) {
    throw InvalidArgument{"the tensor is read-only, so it cannot be an output"};
  }
  return detail::Internals::make<View>(detail::Internals::state(tensor));
}

}  // namespace

binding::Tensor::Tensor(DLManagedTensorVersioned* tensor, const std::shared_ptr<const void>& owner)
    : Tensor{read_tensor(plain_tensor(*tensor), owner)} {
  is_read_only = (tensor->flags & detail::dlpack_flag_read_only) != 0;
}

binding::Tensor::Tensor(DLManagedTensor* tensor, const std::shared_ptr<const void>& owner)
    : Tensor{read_tensor(tensor->dl_tensor, owner)} {}

ConstView dlpack::import_input(DLManagedTensorVersioned* tensor) {
  return take_tensor(tensor, false);
}
ConstView dlpack::import_input(DLManagedTensor* tensor) { return take_tensor(tensor, false); }
View dlpack::import_output(DLManagedTensorVersioned* tensor) { return take_tensor(tensor, true); }
View dlpack::import_output(DLManagedTensor* tensor) { return take_tensor(tensor, true); }

void dlpack::dispose(DLManagedTensorVersioned* tensor) {
  if (tensor->deleter != nullptr) tensor->deleter(tensor);
}

void dlpack::dispose(DLManagedTensor* tensor) {
  if (tensor->deleter != nullptr) tensor->deleter(tensor);
}

}  // namespace qferry
