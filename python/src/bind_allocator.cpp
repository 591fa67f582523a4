// A device's memory from an allocator that is written in Python.
#include "python/src/bindings.hpp"
#include "qferry/error.hpp"
#include "qferry/memory_resource.hpp"

namespace qferry::python {
namespace {

using namespace nb::literals;

class PythonResource final : public MemoryResource {
 public:
  PythonResource(Device device, nb::handle allocator)
      : device_{device}, allocator_{allocator}, reference_{share(allocator)} {}

  [[nodiscard]] Device device() const override { return device_; }

  void* allocate(std::size_t bytes, const Stream& stream) override {
    std::uintptr_t address = 0;
    with_gil([&] {
      address = nb::cast<std::uintptr_t>(allocator_.attr("allocate")(bytes, Stream{stream}));
    });
    if (address == 0) {
      throw OutOfMemory{device_.name(), bytes, device_.free_bytes()};
    }
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  void deallocate(void* block, std::size_t /*bytes*/, const Stream& /*stream*/) noexcept override {
    release_under_gil([allocator = allocator_, reference = reference_, block] {
      allocator.attr("deallocate")(reinterpret_cast<std::uintptr_t>(block));
    });
  }

  void trim() override {
    with_gil([&] { allocator_.attr("trim")(); });
  }

 private:
  Device device_;
  nb::handle allocator_;
  std::shared_ptr<const void> reference_;
};

void set_allocator(Device device, nb::handle allocator) {
  if (allocator.is_none()) {
    device.reset_memory_resource();
  } else {
    device.set_memory_resource(std::make_shared<PythonResource>(device, allocator));
  }
}

}  // namespace

void bind_allocator(nb::module_& module) {
  module.def("set_allocator", set_allocator, "device"_a, "allocator"_a.none());
}

}  // namespace qferry::python
