// The command's ranks, through mpi4py, so that one wheel serves any MPI.
#include "python/src/bindings.hpp"
#include "qferry/communicator.hpp"
#include "qferry/error.hpp"

namespace qferry::python {
namespace {

void call_mpi4py(const std::function<void()>& work) {
  with_gil([&] {
    try {
      work();
    } catch (const nb::python_error& error) {
      throw Error{text::concat("mpi4py failed: ", nb::str{error.value()}.c_str())};
    }
  });
}

nb::object memory_of(const void* data, std::size_t bytes) {
  return nb::steal(PyMemoryView_FromMemory(static_cast<char*>(const_cast<void*>(data)),
                                           static_cast<Py_ssize_t>(bytes), PyBUF_WRITE));
}

class Mpi4pyWorld final : public Communicator {
 public:
  explicit Mpi4pyWorld(nb::handle world)
      : world_{share(world)},
        rank_{nb::cast<int>(world.attr("rank"))},
        size_{nb::cast<int>(world.attr("size"))} {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  int rank_on_node() override {
    int rank = 0;
    call_mpi4py([&] { rank = nb::cast<int>(method("rank_on_node")()); });
    return rank;
  }
  [[nodiscard]] bool reaches(Device /*gpu*/) const override { return false; }

  std::vector<std::string> gather(const std::string& own) override {
    std::vector<std::string> texts;
    call_mpi4py([&] {
      for (const nb::handle each : method("gather")(nb::bytes{own.data(), own.size()})) {
        const nb::bytes text{each};
        texts.emplace_back(text.c_str(), text.size());
      }
    });
    return texts;
  }
  void sum(std::span<double> values) override {
    if (values.empty()) return;
    call_mpi4py([&] { method("sum")(memory_of(values.data(), values.size_bytes())); });
  }
  void exchange(const void* /*from*/, void* /*to*/, std::size_t /*block_bytes*/) override {
    throw Error{"sharded states need a CMake build with MPI"};
  }

 private:
  [[nodiscard]] nb::object method(const char* name) const { return object_of(world_).attr(name); }

  std::shared_ptr<const void> world_;
  int rank_;
  int size_;
};

}  // namespace

void bind_ranks(nb::module_& module) {
  module.def("join_ranks_through_mpi4py", [] {
    Communicator::set_launcher([] {
      std::unique_ptr<Communicator> world;
      call_mpi4py([&] {
        const nb::object joined = nb::module_::import_("qferry._ranks").attr("join")();
        if (!joined.is_none()) world = std::make_unique<Mpi4pyWorld>(joined);
      });
      return world;
    });
  });
}

}  // namespace qferry::python
