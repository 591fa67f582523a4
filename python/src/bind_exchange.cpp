// Other libraries' arrays in, and ours out.
#include "python/src/bindings.hpp"
#include "python/src/exchange_api.hpp"
#include "qferry/error.hpp"
#include "qferry/pointer_query.hpp"
#include "qferry/text.hpp"

namespace qferry::python {
namespace {

using namespace nb::literals;

template <class Managed>
constexpr bool is_legacy = std::is_same_v<Managed, DLManagedTensor>;
template <class Managed>
constexpr const char* fresh_name = is_legacy<Managed> ? "dltensor" : "dltensor_versioned";
template <class Managed>
constexpr const char* used_name = is_legacy<Managed> ? "used_dltensor" : "used_dltensor_versioned";

/// Deleters take the GIL themselves, but not all of them can at exit.
template <class Managed>
Tensor take(Managed* managed) {
  const std::shared_ptr<Managed> owner{
      managed, [](Managed* held) { release_under_gil([held] { dlpack::dispose(held); }); }};
  try {
    Tensor operand{managed, owner};
    operand.is_exposed = true;
    return operand;
  } catch (const InvalidArgument& error) {
    throw nb::buffer_error(error.what());
  }
}

template <class Managed>
std::optional<Tensor> consume(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), fresh_name<Managed>) == 0) return std::nullopt;
  void* managed = PyCapsule_GetPointer(capsule.ptr(), fresh_name<Managed>);
  PyCapsule_SetName(capsule.ptr(), used_name<Managed>);
  return take(static_cast<Managed*>(managed));
}

Tensor import_capsule(nb::handle capsule) {
  if (auto operand = consume<DLManagedTensorVersioned>(capsule)) return *operand;
  if (auto operand = consume<DLManagedTensor>(capsule)) return *operand;
  throw nb::buffer_error("__dlpack__ gave no DLPack capsule, or one that was consumed already");
}

/// The quick way, with no Python code. Unset if `offer` holds no table that we can read.
std::optional<Tensor> import_through_table(nb::handle object, nb::handle offer) {
  constexpr const char* name = "dlpack_exchange_api";
  if (PyCapsule_IsValid(offer.ptr(), name) == 0) return std::nullopt;
  const auto* header =
      static_cast<const DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(offer.ptr(), name));
  while (header != nullptr && header->major != 1) header = header->prev_api;
  if (header == nullptr) return std::nullopt;
  const auto* table = reinterpret_cast<const DLPackExchangeAPI*>(header);

  DLManagedTensorVersioned* managed = nullptr;
  if (table->managed_tensor_from_py_object_no_sync(object.ptr(), &managed) != 0)
    nb::raise_python_error();
  Tensor operand = take(managed);
  if (!operand.is_on_gpu()) return operand;
  const dlpack::DeviceId id = dlpack::id_of(operand.device());
  void* handle = nullptr;
  if (table->current_work_stream(id.type, id.index, &handle) != 0) nb::raise_python_error();
  operand.producer =
      binding::borrow_stream(operand.device(), reinterpret_cast<std::intptr_t>(handle));
  operand.may_run_on_producer = true;
  operand.is_exposed = false;
  return operand;
}

/// From one of the array interfaces. `strides` count elements, and are empty if it is row-major.
Tensor import_memory(nb::handle owner, std::uintptr_t address, std::string_view dtype,
                     const std::vector<std::int64_t>& axes,
                     const std::vector<std::int64_t>& strides, std::optional<Device> device,
                     bool is_read_only, bool is_exposed) {
  if (!strides.empty() && strides.size() != axes.size()) {
    throw nb::buffer_error("the array's shape and strides differ in length");
  }
  auto* data = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  const ConstView memory{data, dtype_named(dtype), {}, {}, device};
  Tensor operand{memory.owned_by(share(owner)), axes, strides};
  operand.is_read_only = is_read_only;
  operand.is_exposed = is_exposed;
  return operand;
}

void set_producer(Tensor& operand, const Stream& producer, bool is_current, bool may_run_there) {
  operand.producer = producer;
  operand.is_exposed = !is_current;
  operand.may_run_on_producer = may_run_there;
}

/// The GPU that holds `address`. If none does, the call that uses it says what does.
Device holder_of(std::uintptr_t address) {
  const Device best = Device::best();
  if (best.is_cpu()) {
    throw DeviceError{"the array is on a GPU, which qferry cannot use: " + Device::why_no_gpu()};
  }
  const auto* data = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  return PointerQuery{best}.classify(data, 1).device.value_or(best);
}

template <class Managed>
nb::object as_capsule(Managed* managed) {
  PyObject* capsule = PyCapsule_New(managed, fresh_name<Managed>, [](PyObject* self) {
    if (PyCapsule_IsValid(self, fresh_name<Managed>) == 0) return;
    dlpack::dispose(static_cast<Managed*>(PyCapsule_GetPointer(self, fresh_name<Managed>)));
  });
  if (capsule == nullptr) {
    dlpack::dispose(managed);
    nb::raise_python_error();
  }
  return nb::steal(capsule);
}

std::optional<Stream> stream_of(Device device, dlpack::StreamNumber number, nb::handle owner) {
  return binding::stream_of(device, number, stream_owner(owner));
}

nb::object export_capsule(const Tensor& array, const std::optional<Stream>& consumer,
                          bool is_versioned, bool is_copy) {
  const auto without_gil = [&](auto export_as) {
    const WithoutGil scope;
    return (array.*export_as)(consumer, is_copy);
  };
  return is_versioned ? as_capsule(without_gil(&Tensor::export_tensor))
                      : as_capsule(without_gil(&Tensor::export_legacy_tensor));
}

}  // namespace

void bind_exchange(nb::module_& module) {
  module.def("import_capsule", import_capsule, "capsule"_a.none());
  module.def("import_through_table", import_through_table, "array"_a.none(), "offer"_a.none());
  module.def("import_memory", import_memory, "owner"_a, "address"_a, "dtype"_a, "shape"_a,
             "strides"_a, "device"_a.none(), "is_read_only"_a, "is_exposed"_a);
  module.def("set_producer", set_producer, "operand"_a, "stream"_a, "is_current"_a,
             "may_run_there"_a);
  module.def("holder_of", holder_of, "address"_a);
  module.def("stream_of", stream_of, "device"_a, "number"_a.none(), "owner"_a.none());
  module.def("export_capsule", export_capsule, "array"_a, "consumer"_a.none(), "is_versioned"_a,
             "is_copy"_a);
}

}  // namespace qferry::python
