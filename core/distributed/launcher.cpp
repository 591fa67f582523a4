#include <dlfcn.h>

#include <cstdlib>

#include "core/base/shared_library.hpp"
#include "core/base/text.hpp"
#include "qferry/communicator.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace {

using detail::concat;

constexpr const char* to_go_alone = "set QFERRY_ALONE=1 if each process has a job of its own";

std::string_view setting_of(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// As Open MPI, MPICH and its kin, and Slurm tell it.
int launched_ranks() {
  for (const char* name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const auto count = detail::parse_whole<int>(setting_of(name))) return *count;
  }
  return 1;
}

}  // namespace

std::unique_ptr<Communicator> Communicator::launched() {
  const int ranks = launched_ranks();
  if (ranks < 2 || setting_of("QFERRY_ALONE") == "1") return nullptr;
  const std::filesystem::path library = detail::beside_qferry("libqferry_mpi.so");
  if (!exists(library)) {
    throw Error{concat("this qferry was built without MPI, so it cannot run as one of ", ranks,
                       " ranks; build it with CMake where MPI is installed, or ", to_go_alone)};
  }
  // Global, for the plugins that an MPI library loads.
  void* loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* join = loaded != nullptr ? dlsym(loaded, "qferry_join_world") : nullptr;
  if (join == nullptr) throw Error{concat("cannot load MPI: ", dlerror())};
  std::unique_ptr<Communicator> comm{reinterpret_cast<decltype(&qferry_join_world)>(join)()};
  if (comm->size() != ranks) {
    throw Error{concat(ranks, " processes were launched, but MPI counts ", comm->size(),
                       "; use the launcher of the MPI that qferry was built with, or ",
                       to_go_alone)};
  }
  return comm;
}

}  // namespace qferry
