// Other libraries' arrays in, and ours out.
#include "core/base/text.hpp"
#include "core/interop/dlpack_exchange.hpp"
#include "core/interop/dlpack_numbers.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "python/src/bindings.hpp"
#include "python/src/operand.hpp"
#include "python/src/streams.hpp"
#include "qferry/error.hpp"

namespace qferry::python {
namespace {

namespace abi = detail::abi;
using namespace nb::literals;

template <class Managed>
constexpr bool is_legacy = std::is_same_v<Managed, DLManagedTensor>;
template <class Managed>
constexpr const char* fresh_name = is_legacy<Managed> ? "dltensor" : "dltensor_versioned";
template <class Managed>
constexpr const char* used_name = is_legacy<Managed> ? "used_dltensor" : "used_dltensor_versioned";

/// Deleters take the GIL themselves, but not all of them can at exit.
template <class Managed>
Operand take(Managed* managed) {
  const std::shared_ptr<Managed> owner{
      managed, [](Managed* held) { release_under_gil([held] { abi::dispose(held); }); }};
  try {
    Operand operand{detail::read_tensor(managed)};
    operand.tensor.view.owner = owner;
    operand.is_exposed = true;
    return operand;
  } catch (const InvalidArgument& error) {
    throw nb::buffer_error(error.what());
  }
}

template <class Managed>
std::optional<Operand> consume(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), fresh_name<Managed>) == 0) return std::nullopt;
  void* managed = PyCapsule_GetPointer(capsule.ptr(), fresh_name<Managed>);
  PyCapsule_SetName(capsule.ptr(), used_name<Managed>);
  return take(static_cast<Managed*>(managed));
}

Operand import_capsule(nb::handle capsule) {
  if (auto operand = consume<DLManagedTensorVersioned>(capsule)) return *operand;
  if (auto operand = consume<DLManagedTensor>(capsule)) return *operand;
  throw nb::buffer_error("__dlpack__ gave no DLPack capsule, or one that was consumed already");
}

/// The quick way, with no Python code. Unset if `offer` holds no table that we can read.
std::optional<Operand> import_through_table(nb::handle object, nb::handle offer) {
  constexpr const char* name = "dlpack_exchange_api";
  if (PyCapsule_IsValid(offer.ptr(), name) == 0) return std::nullopt;
  const auto* table =
      static_cast<const abi::ExchangeTable*>(PyCapsule_GetPointer(offer.ptr(), name));
  while (table != nullptr && table->version.major != abi::version.major) table = table->older;
  if (table == nullptr) return std::nullopt;

  DLManagedTensorVersioned* managed = nullptr;
  if (table->take(object.ptr(), &managed) != 0) nb::raise_python_error();
  Operand operand = take(managed);
  if (!operand.is_on_gpu()) return operand;
  const dlpack::DeviceId id = abi::view_of(managed).tensor.device;
  void* handle = nullptr;
  if (table->current_stream(id.type, id.index, &handle) != 0) nb::raise_python_error();
  operand.producer =
      borrow_stream(operand.device(), reinterpret_cast<std::intptr_t>(handle), nb::none());
  operand.may_run_on_producer = true;
  operand.is_exposed = false;
  return operand;
}

/// From one of the array interfaces. `strides` count elements, and are empty if it is row-major.
Operand import_memory(nb::handle owner, std::uintptr_t address, std::string_view dtype,
                      const std::vector<std::int64_t>& axes,
                      const std::vector<std::int64_t>& strides, std::optional<Device> device,
                      bool is_read_only, bool is_exposed) {
  if (!strides.empty() && strides.size() != axes.size()) {
    throw nb::buffer_error("the array's shape and strides differ in length");
  }
  auto* data = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  detail::ViewState view = detail::row_major_view(data, dtype_named(dtype), {});
  view.device = device;
  view.owner = share(owner);
  Operand operand{detail::with_axes(std::move(view), axes, strides)};
  operand.tensor.is_read_only = is_read_only;
  operand.is_exposed = is_exposed;
  return operand;
}

void set_producer(Operand& operand, const Stream& producer, bool is_current, bool may_run_there) {
  operand.producer = producer;
  operand.is_exposed = !is_current;
  operand.may_run_on_producer = may_run_there;
}

/// The GPU that holds `address`. If none does, the call that uses it says what does.
Device holder_of(std::uintptr_t address) {
  const Device best = Device::best();
  if (best.is_cpu()) {
    throw DeviceError{"the array is on a GPU, which qferry cannot use: " + detail::why_no_gpu()};
  }
  const auto* data = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  return PointerQuery{best}.classify(data, 1).device.value_or(best);
}

template <class Managed>
nb::object as_capsule(Managed* managed) {
  PyObject* capsule = PyCapsule_New(managed, fresh_name<Managed>, [](PyObject* self) {
    if (PyCapsule_IsValid(self, fresh_name<Managed>) == 0) return;
    abi::dispose(static_cast<Managed*>(PyCapsule_GetPointer(self, fresh_name<Managed>)));
  });
  if (capsule == nullptr) {
    abi::dispose(managed);
    nb::raise_python_error();
  }
  return nb::steal(capsule);
}

std::optional<Stream> stream_of(Device device, dlpack::StreamNumber number, nb::handle owner) {
  if (!detail::kind_of_number(detail::backend_of(device).facts(), number)) return std::nullopt;
  return borrow_stream(device, number.value_or(0), owner);
}

nb::object export_capsule(const Operand& array, const std::optional<Stream>& consumer,
                          bool is_versioned, bool is_copy) {
  const auto without_gil = [&](const auto& work) {
    const WithoutGil scope;
    // A consumer that orders itself cannot know of the copy.
    if (!array.view().device || (is_copy && !consumer)) await_write(array);
    return work();
  };
  if (is_versioned) {
    return as_capsule(
        without_gil([&] { return detail::export_tensor(array.tensor, consumer, is_copy); }));
  }
  return as_capsule(
      without_gil([&] { return detail::export_legacy_tensor(array.tensor, consumer); }));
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
