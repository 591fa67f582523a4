#include "core/interop/dlpack_types.hpp"
#include "core/interop/export.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/trace.hpp"
#include "qferry/binding.hpp"

namespace qferry {
namespace {

/// What an exported tensor points to.
template <class Managed>
struct Exported {
  Exported(const binding::Tensor& tensor, const std::optional<Stream>& consumer)
      : axes{tensor.axes()},
        strides{tensor.strides()},
        exported{detail::Internals::state(tensor), consumer} {
    // Never null, even for no axes.
    axes.reserve(1);
    strides.reserve(1);
    const dlpack::DeviceId device = dlpack::id_of(tensor.device());
    managed.dl_tensor = {detail::Internals::state(tensor).data,
                         {static_cast<DLDeviceType>(device.type), device.index},
                         static_cast<std::int32_t>(axes.size()),
                         detail::data_type_of(tensor.dtype()),
                         axes.data(),
                         strides.data(),
                         0};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->manager_ctx); };
  }

  Managed managed{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  std::vector<std::int64_t> axes;
  std::vector<std::int64_t> strides;
  detail::Export exported;
};

binding::Tensor as_tensor(const Array& array) {
  return {array, std::array{array.shape().rows, array.shape().cols}};
}

}  // namespace

void binding::Tensor::prepare_export(bool is_ordered) const {
  static_cast<void>(buffer());
  if (!state_.device || !is_ordered) await_write();
}

// A consumer that orders itself cannot know of a copy that was made for it.
DLManagedTensorVersioned* binding::Tensor::export_tensor(const std::optional<Stream>& consumer,
                                                         bool is_copy) const {
  const detail::Trace trace{"qferry::export"};
  prepare_export(consumer || !is_copy);
  auto& managed = (new Exported<DLManagedTensorVersioned>{*this, consumer})->managed;
  managed.version = detail::dlpack_version;
  managed.flags = is_copy ? detail::dlpack_flag_is_copied : 0;
  return &managed;
}

DLManagedTensor* binding::Tensor::export_legacy_tensor(const std::optional<Stream>& consumer,
                                                       bool is_copy) const {
  const detail::Trace trace{"qferry::export"};
  prepare_export(consumer || !is_copy);
  return &(new Exported<DLManagedTensor>{*this, consumer})->managed;
}

DLManagedTensorVersioned* dlpack::export_tensor(const Array& array,
                                                const std::optional<Stream>& consumer) {
  return as_tensor(array).export_tensor(consumer, false);
}

DLManagedTensor* dlpack::export_legacy_tensor(const Array& array,
                                              const std::optional<Stream>& consumer) {
  return as_tensor(array).export_legacy_tensor(consumer, false);
}

}  // namespace qferry
