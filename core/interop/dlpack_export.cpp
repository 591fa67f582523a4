#include "core/interop/dlpack_exchange.hpp"
#include "core/interop/dlpack_numbers.hpp"
#include "core/interop/export.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/trace.hpp"

namespace qferry {
namespace detail {
namespace {

/// What a tensor points to. `Mirror` is our declaration of `Managed`.
template <class Managed, class Mirror>
struct Exported {
  Exported(const Tensor& tensor, const std::optional<Stream>& consumer)
      : axes{tensor.axes}, strides{tensor.strides()}, exported{tensor.view, consumer} {
    // Never null, even for no axes.
    axes.reserve(1);
    strides.reserve(1);
    mirror.tensor = {tensor.view.data,
                     dlpack::id_of(tensor.view.device.value_or(Device::cpu())),
                     static_cast<std::int32_t>(axes.size()),
                     element_type_of(tensor.view.dtype),
                     axes.data(),
                     strides.data(),
                     0};
    mirror.context = this;
    mirror.deleter = [](Managed* self) {
      delete static_cast<Exported*>(abi::view_of(self).context);
    };
  }

  Mirror mirror{};
  std::vector<std::int64_t> axes;
  std::vector<std::int64_t> strides;
  Export exported;
};

Tensor as_tensor(const Array& array) {
  return {Internals::state(array), {array.shape().rows, array.shape().cols}};
}

}  // namespace

DLManagedTensorVersioned* export_tensor(const Tensor& tensor, const std::optional<Stream>& consumer,
                                        bool is_copy) {
  const Trace trace{"qferry::export"};
  abi::Versioned& mirror =
      (new Exported<DLManagedTensorVersioned, abi::Versioned>{tensor, consumer})->mirror;
  mirror.version = abi::version;
  mirror.flags = is_copy ? abi::copied_flag : 0;
  return reinterpret_cast<DLManagedTensorVersioned*>(&mirror);
}

DLManagedTensor* export_legacy_tensor(const Tensor& tensor, const std::optional<Stream>& consumer) {
  const Trace trace{"qferry::export"};
  abi::Legacy& mirror = (new Exported<DLManagedTensor, abi::Legacy>{tensor, consumer})->mirror;
  return reinterpret_cast<DLManagedTensor*>(&mirror);
}

}  // namespace detail

DLManagedTensorVersioned* dlpack::export_tensor(const Array& array,
                                                const std::optional<Stream>& consumer) {
  return detail::export_tensor(detail::as_tensor(array), consumer, false);
}

DLManagedTensor* dlpack::export_legacy_tensor(const Array& array,
                                              const std::optional<Stream>& consumer) {
  return detail::export_legacy_tensor(detail::as_tensor(array), consumer);
}

}  // namespace qferry
