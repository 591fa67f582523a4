// Devices, streams and events.
#include "python/src/bindings.hpp"
#include "qferry/dlpack.hpp"
#include "qferry/text.hpp"

namespace qferry::python {
namespace {

using text::concat;
using namespace nb::literals;
using NoGil = nb::call_guard<WithoutGil>;

nb::typed<nb::dict, nb::str, nb::int_> counters_of(Device device) {
  const Counters counters = device.counters();
  nb::dict named;
  named["bytes_uploaded"] = counters.bytes_uploaded;
  named["bytes_downloaded"] = counters.bytes_downloaded;
  named["bytes_copied"] = counters.bytes_copied;
  named["bytes_from_peers"] = counters.bytes_from_peers;
  named["allocations"] = counters.allocations;
  named["pinned_allocations"] = counters.pinned_allocations;
  named["allocated_bytes"] = counters.allocated_bytes;
  named["idle_pool_bytes"] = counters.idle_pool_bytes;
  named["pinned_bytes"] = counters.pinned_bytes;
  named["idle_pinned_bytes"] = counters.idle_pinned_bytes;
  named["staging_bytes"] = counters.staging_bytes;
  return named;
}

Device open_device(nb::handle name) {
  if (nb::isinstance<Device>(name)) return nb::cast<Device>(name);
  const bool is_plain = PyUnicode_CheckExact(name.ptr()) && PyUnicode_IS_ASCII(name.ptr());
  const nb::object text = is_plain
                              ? nb::borrow(name)
                              : nb::module_::import_("qferry._streams").attr("device_name")(name);
  return Device::open(nb::cast<std::string_view>(text));
}

void bind_device(nb::module_& module) {
  nb::class_<Device>{module, "Device",
                     "The CPU or one GPU. It equals its name, and a name serves in its place."}
      .def(
          "__init__", [](Device* self, nb::handle name) { new (self) Device{open_device(name)}; },
          "name"_a.none() = "auto",
          "Open 'cpu', a GPU such as 'cuda' or 'hip:1', or the best: 'auto'.")
      .def_prop_ro("name", &Device::name, "Such as 'cpu' or 'cuda:0'.")
      .def_prop_ro("description", &Device::description, "The model, for people to read.")
      .def_prop_ro("memory_bytes", &Device::memory_bytes, "All its memory, used or not.")
      .def("trim", &Device::trim, NoGil{},
           "Wait for all work on the device, and give idle memory back to the system.")
      .def("counters", counters_of, "The bytes that qferry has moved, and those that it holds.")
      .def(
          "__eq__",
          [](Device self, nb::handle other) {
            if (nb::isinstance<Device>(other)) return self == nb::cast<Device>(other);
            return lenient_text(self.name()).equal(other);
          },
          "other"_a.none())
      .def("__hash__", [](Device self) { return nb::hash(lenient_text(self.name())); })
      .def("__str__", &Device::name)
      .def("__repr__", [](Device self) { return concat("qferry.Device('", self.name(), "')"); })
      .def("__reduce__", [](Device self) {
        return nb::make_tuple(nb::type<Device>(), nb::make_tuple(self.name()));
      });
  module.def("devices", &Device::all, "Every GPU, then the CPU.");
  module.def("open_device", open_device, "name"_a.none());
  module.def(
      "device_of",
      [](std::int32_t type, std::int32_t index) {
        return dlpack::device_of({type, index});
      },
      "type"_a, "index"_a);
  module.def(
      "id_of",
      [](Device device) {
        const dlpack::DeviceId id = dlpack::id_of(device);
        return std::pair{id.type, id.index};
      },
      "device"_a);
}

std::uintptr_t handle_of(const Stream& stream) {
  return reinterpret_cast<std::uintptr_t>(stream.native_handle());
}

void wait_for(const Stream& waiter, nb::handle awaited) {
  const bool is_stream = nb::isinstance<Stream>(awaited);
  if (!is_stream && !nb::isinstance<Event>(awaited)) {
    throw nb::type_error("a stream waits for a qferry.Event or a qferry.Stream");
  }
  const Event event =
      is_stream ? nb::cast<const Stream&>(awaited).record() : nb::cast<Event>(awaited);
  const WithoutGil without_gil;
  waiter.wait(event);
}

template <class Awaited>
void sync_or_signal(const Awaited& awaited) {
  binding::sync(awaited, check_signals);
}

Stream borrow_stream(Device device, std::intptr_t number, nb::handle owner) {
  return binding::borrow_stream(device, number, stream_owner(owner));
}

void bind_stream(nb::module_& module) {
  nb::class_<Event>{module, "Event", "A point in a stream's work, made by Stream.record()."}
      .def("is_done", &Event::is_done, NoGil{}, "Whether the point has been reached.")
      .def("sync", sync_or_signal<Event>, NoGil{}, "Block until it has.");

  nb::class_<Stream>{module, "Stream",
                     "A queue of work on one device. Dropping it neither blocks nor cancels work."}
      .def(
          "__init__",
          [](Stream* self, nb::handle device) {
            new (self) Stream{binding::new_stream(open_device(device))};
          },
          "device"_a.none() = "auto",
          "Make a stream that does not synchronise with the default stream.")
      .def_prop_ro("device", &Stream::device, "The device that runs its work.")
      .def_prop_ro("handle", handle_of, "The vendor's handle, for other libraries; 0 on the CPU.")
      .def("record", &Stream::record, NoGil{}, "Mark the end of the work queued so far.")
      .def("wait", wait_for, "event"_a.none(),
           "Make later work wait for an Event, or for all that another Stream has queued.")
      .def("sync", sync_or_signal<Stream>, NoGil{},
           "Block until the work queued so far has ended. Never raises for a bad row.")
      .def("__cuda_stream__",
           [](const Stream& self) {
             if (self.device().is_cpu())
               throw nb::type_error("a stream of the cpu is no GPU's stream");
             return std::pair{0, handle_of(self)};
           })
      .def(
          "__eq__",
          [](const Stream& self, nb::handle other) {
            return nb::isinstance<Stream>(other) && self == nb::cast<const Stream&>(other);
          },
          "other"_a.none())
      .def("__hash__", handle_of)
      .def("__repr__", [](const Stream& self) {
        return concat("<qferry.Stream ", self.native_handle(), " on ", self.device().name(), '>');
      });
  nb::module_::import_("os").attr("register_at_fork")(
      "before"_a = nb::cpp_function(binding::settle_before_fork, NoGil{}));
  module.def("own_stream", binding::own_stream, "device"_a);
  module.def("borrow_stream", borrow_stream, "device"_a, "number"_a, "owner"_a.none());
  module.def("number_of", dlpack::number_of, "stream"_a);
}

}  // namespace

void bind_runtime(nb::module_& module) {
  bind_device(module);
  bind_stream(module);
}

}  // namespace qferry::python
