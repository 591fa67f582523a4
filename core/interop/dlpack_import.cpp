#include <array>

#include "core/base/text.hpp"
#include "core/interop/dlpack_exchange.hpp"
#include "core/interop/dlpack_numbers.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

constexpr std::int32_t max_axes = 64;  // as in NumPy

Tensor read_plain(const abi::Tensor& tensor) {
  if (tensor.rank < 0 || tensor.rank > max_axes || (tensor.rank > 0 && tensor.axes == nullptr)) {
    throw InvalidArgument{
        concat("the tensor claims ", tensor.rank, " axes, and has no such shape")};
  }
  auto* data = static_cast<std::byte*>(tensor.data);
  ViewState view = row_major_view(data == nullptr ? nullptr : data + tensor.byte_offset,
                                  dtype_of_element(tensor.type), {});
  if (!abi::is_host_type(tensor.device.type)) view.device = dlpack::device_of(tensor.device);
  const auto rank = static_cast<std::size_t>(tensor.rank);
  std::array<std::int64_t, max_axes> strides;
  const std::size_t stride_count = tensor.strides == nullptr ? 0 : rank;
  const std::size_t size = size_of(view.dtype);
  for (std::size_t axis = 0; axis < stride_count; ++axis) {
    // CuPy divides a negative stride's bytes as an unsigned number. Multiplying undoes that.
    strides[axis] =
        static_cast<std::int64_t>(tensor.strides[axis] * size) / static_cast<std::int64_t>(size);
  }
  return with_axes(std::move(view), {tensor.axes, rank}, {strides.data(), stride_count});
}

template <class Managed>
View take(Managed* managed, bool is_output) {
  if (managed == nullptr) throw InvalidArgument{"the tensor is null"};
  const std::shared_ptr<Managed> owner{managed, abi::dispose<Managed>};
  Tensor tensor = read_tensor(managed);
  if (is_output && tensor.is_read_only) {
    throw InvalidArgument{"the tensor is read-only, so it cannot be an output"};
  }
  return Internals::make<View>(std::move(tensor.view)).owned_by(owner);
}

}  // namespace

Tensor read_tensor(DLManagedTensorVersioned* managed) {
  const abi::Versioned& versioned = abi::view_of(managed);
  if (versioned.version.major != abi::version.major) {
    throw InvalidArgument{concat("the tensor is of DLPack ", versioned.version.major, '.',
                                 versioned.version.minor, ", but qferry reads version ",
                                 abi::version.major)};
  }
  Tensor tensor = read_plain(versioned.tensor);
  tensor.is_read_only = (versioned.flags & abi::read_only_flag) != 0;
  return tensor;
}

Tensor read_tensor(DLManagedTensor* managed) { return read_plain(abi::view_of(managed).tensor); }

}  // namespace detail

ConstView dlpack::import_input(DLManagedTensorVersioned* tensor) {
  return detail::take(tensor, false);
}
ConstView dlpack::import_input(DLManagedTensor* tensor) { return detail::take(tensor, false); }
View dlpack::import_output(DLManagedTensorVersioned* tensor) { return detail::take(tensor, true); }
View dlpack::import_output(DLManagedTensor* tensor) { return detail::take(tensor, true); }

}  // namespace qferry
