#include "plugins/mpi/communicator.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "qferry/dlpack.hpp"
#include "qferry/error.hpp"
#include "qferry/text.hpp"

namespace qferry::mpi {
namespace {

/// Only a communicator whose error handler returns gets here with a failure.
void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> cause{};
  int length = 0;
  MPI_Error_string(status, cause.data(), &length);
  throw Error{text::concat("MPI failed: ", cause.data())};
}

/// Open MPI and MPICH each have some of these, by their version and how they were built.
bool reports(const char* query) {
  auto* answer = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, query));
  return answer != nullptr && answer() != 0;
}

/// Open MPI before 5 tells only how it was compiled, and not whether its transports take a GPU.
bool knows_its_transports() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  check(MPI_Get_library_version(version.data(), &length));
  constexpr std::string_view open_mpi = "Open MPI v";
  const std::string_view name{version.data()};
  if (!name.starts_with(open_mpi)) return true;
  const std::string_view major = name.substr(0, name.find('.')).substr(open_mpi.size());
  return text::parse_whole<int>(major).value_or(0) >= 5;
}

struct Running {
  Running() {
    int provided = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided));
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { MPI_Finalize(); }
};

class World final : Running, public MpiCommunicator {
 public:
  World() : MpiCommunicator{MPI_COMM_WORLD} {}
};

}  // namespace

MpiCommunicator::MpiCommunicator(MPI_Comm communicator) : communicator_{communicator} {
  int has_started = 0;
  int has_ended = 0;
  check(MPI_Initialized(&has_started));
  check(MPI_Finalized(&has_ended));
  if (has_started == 0 || has_ended != 0)
    throw InvalidArgument{"qferry::mpi works only between MPI_Init and MPI_Finalize"};
  if (communicator == MPI_COMM_NULL) throw InvalidArgument{"the communicator is MPI_COMM_NULL"};
  int has_two_groups = 0;
  check(MPI_Comm_test_inter(communicator, &has_two_groups));
  if (has_two_groups != 0) throw InvalidArgument{"an intercommunicator has no one order of ranks"};
  check(MPI_Comm_rank(communicator, &rank_));
  check(MPI_Comm_size(communicator, &size_));
}

int MpiCommunicator::rank_on_node() {
  MPI_Comm node = MPI_COMM_NULL;
  int rank = 0;
  check(MPI_Comm_split_type(communicator_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node));
  check(MPI_Comm_rank(node, &rank));
  check(MPI_Comm_free(&node));
  return rank;
}

bool MpiCommunicator::reaches(Device gpu) const {
  const char* setting = std::getenv("QFERRY_MPI_GPU_AWARE");
  if (const std::string_view word = setting != nullptr ? setting : ""; !word.empty()) {
    if (word == "0" || word == "1") return word == "1";
    throw InvalidArgument{text::concat("QFERRY_MPI_GPU_AWARE is '", word, "'; give 0 or 1")};
  }
  if (!knows_its_transports()) return false;
  constexpr int cuda_memory = 2;  // in DLPack's numbers
  constexpr int rocm_memory = 10;
  const int memory = dlpack::id_of(gpu).type;
  if (memory == cuda_memory) return reports("MPIX_Query_cuda_support");
  return memory == rocm_memory &&
         (reports("MPIX_Query_rocm_support") || reports("MPIX_Query_hip_support"));
}

std::vector<std::string> MpiCommunicator::gather(const std::string& own) {
  const auto length = static_cast<int>(own.size());
  std::vector<int> lengths(size_);
  check(MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, communicator_));
  std::vector<int> starts(size_);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string all(starts.back() + lengths.back(), ' ');
  check(MPI_Allgatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(),
                       MPI_CHAR, communicator_));
  std::vector<std::string> texts;
  texts.reserve(size_);
  for (int rank = 0; rank < size_; ++rank) texts.push_back(all.substr(starts[rank], lengths[rank]));
  return texts;
}

void MpiCommunicator::sum(std::span<double> values) {
  constexpr std::size_t most = std::size_t{1} << 24;  // MPI counts in int
  for (std::size_t done = 0; done < values.size(); done += most) {
    check(MPI_Allreduce(MPI_IN_PLACE, &values[done],
                        static_cast<int>(std::min(most, values.size() - done)), MPI_DOUBLE, MPI_SUM,
                        communicator_));
  }
}

void MpiCommunicator::exchange(const void* from, void* to, std::size_t block_bytes) {
  const auto count = static_cast<int>(block_bytes);
  check(MPI_Alltoall(from, count, MPI_BYTE, to, count, MPI_BYTE, communicator_));
}

}  // namespace qferry::mpi

qferry::Communicator* qferry_join_world() { return new qferry::mpi::World; }
