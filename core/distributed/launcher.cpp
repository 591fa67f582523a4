#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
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

struct Launch {
  int ranks = 1;
  /// Else there may be more.
  bool is_exact = true;
};

/// As Open MPI, MPICH and its kin, Flux, PALS and Slurm tell it. Slurm comes last, since the others
/// may run within one of its steps.
Launch find_launch() {
  const auto number = [](const char* name) { return detail::parse_whole<int>(setting_of(name)); };
  for (const char* name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "FLUX_JOB_SIZE"}) {
    if (const auto count = number(name)) return {*count};
  }
  if (const auto rank = number("PALS_RANKID"))
    return {std::max(*rank + 1, number("PALS_LOCAL_SIZE").value_or(1)), false};
  return {number("SLURM_STEP_NUM_TASKS").value_or(1)};
}

using Join = std::function<std::unique_ptr<Communicator>()>;

Join& chosen_join() {
  static Join join;
  return join;
}

/// Null in a build without MPI.
std::unique_ptr<Communicator> join_by_plugin() {
  const std::filesystem::path library = detail::beside_qferry("libqferry_mpi.so");
  if (!exists(library)) return nullptr;
  // Global, for the plugins that an MPI library loads.
  void* loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* join = loaded != nullptr ? dlsym(loaded, "qferry_join_world") : nullptr;
  if (join == nullptr) throw Error{concat("cannot load MPI: ", dlerror())};
  return std::unique_ptr<Communicator>{reinterpret_cast<decltype(&qferry_join_world)>(join)()};
}

std::array<char, PATH_MAX> doomed_draft{};

extern "C" void remove_draft_and_end(int signal) {
  unlink(doomed_draft.data());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void Communicator::set_launcher(Join join) { chosen_join() = std::move(join); }

void Communicator::remove_when_signalled(const std::string& path) const {
  if (!is_launched_) return;  // a program that starts MPI itself keeps its own handlers
  doomed_draft.at(path.copy(doomed_draft.data(), doomed_draft.size() - 1)) = 0;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU}) {
    if (std::signal(signal, remove_draft_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

std::unique_ptr<Communicator> Communicator::launched() {
  const auto [ranks, is_exact] = find_launch();
  if ((is_exact && ranks < 2) || setting_of("QFERRY_ALONE") == "1") return nullptr;
  std::unique_ptr<Communicator> comm = chosen_join() ? chosen_join()() : join_by_plugin();
  if (!comm) {
    if (ranks < 2) return nullptr;  // any other ranks refuse
    throw Error{
        concat("this qferry has no MPI, so it cannot run as one of ", ranks, " ranks; ",
               chosen_join() ? "pip install mpi4py" : "build it with CMake where MPI is installed",
               ", or ", to_go_alone)};
  }
  if (is_exact ? comm->size() != ranks : comm->size() < ranks) {
    throw Error{concat(is_exact ? "" : "at least ", ranks,
                       " processes were launched, but MPI counts ", comm->size(),
                       "; use the launcher of the MPI that qferry uses, or ", to_go_alone)};
  }
  comm->is_launched_ = true;
  return comm;
}

}  // namespace qferry
