// mpirun -n RANKS qferry_shard_bench DEVICE QUBITS: the time and the memory of one sharded state.
#include <atomic>
#include <cmath>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>
#include <vector>

#include "qferry/mpi.hpp"
#include "qferry/output.hpp"
#include "qferry/qferry.hpp"

namespace {

using namespace qferry;

/// Notes the most that a GPU's arrays have held at once.
class PeakMemory final : public MemoryResource {
 public:
  explicit PeakMemory(std::shared_ptr<MemoryResource> upstream) : upstream_{std::move(upstream)} {}
  [[nodiscard]] Device device() const override { return upstream_->device(); }
  void trim() override { upstream_->trim(); }
  void* allocate(std::size_t bytes, const Stream& stream) override {
    void* block = upstream_->allocate(bytes, stream);
    peak = std::max<std::size_t>(peak, live += bytes);
    return block;
  }
  void deallocate(void* block, std::size_t bytes, const Stream& stream) noexcept override {
    live -= bytes;
    upstream_->deallocate(block, bytes, stream);
  }

  std::atomic<std::size_t> live = 0;
  std::atomic<std::size_t> peak = 0;

 private:
  std::shared_ptr<MemoryResource> upstream_;
};

double host_bytes(const std::string& field) {
  std::ifstream status{"/proc/self/status"};
  std::string word;
  while (status >> word && word != field) continue;
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

double over_ranks(double value, MPI_Op how) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, how, MPI_COMM_WORLD);
  return value;
}

double squared_length(const Array& shard) {
  double sum = 0;
  read_in_pieces(shard, [&](std::span<const std::byte> piece) {
    for (const float part :
         std::span{reinterpret_cast<const float*>(piece.data()), piece.size() / 4})
      sum += double{part} * part;
  });
  return over_ranks(sum, MPI_SUM);
}

/// The memory is the host's and the device's together, beyond the samples and what a small call
/// left.
std::string measure(const Stream& stream, PeakMemory& memory, const std::string& name, int qubits,
                    int ranks) {
  std::int64_t width = name == "iqp" ? qubits * (qubits + 1) / 2 : qubits;
  if (name == "amplitude") width = (std::int64_t{1} << qubits) / ranks;
  std::vector<float> samples(width);
  std::minstd_rand random;
  for (float& value : samples) value = static_cast<float>(random() % 1000) / 300;
  const Array own{stream, host_view(samples.data(), {1, width})};

  stream.device().trim();
  std::ofstream{"/proc/self/clear_refs"} << "5";  // resets the peak
  const double before = host_bytes("VmRSS:");
  const std::size_t live = memory.peak = memory.live.load();
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  const Array shard =
      mpi::encode_shard(MPI_COMM_WORLD, stream, own, Encoding::named(name), {qubits});
  const double seconds = over_ranks(MPI_Wtime() - start, MPI_MAX);
  const double on_gpu = stream.device().is_cpu() ? 0 : static_cast<double>(memory.peak - live);
  const double share = 8 * static_cast<double>(shard.shape().cols);
  const double ratio = over_ranks(host_bytes("VmHWM:") - before + on_gpu, MPI_MAX) / share;
  if (!(std::abs(squared_length(shard) - 1) < 1e-4))
    throw Error{name + ": the state's length is wrong"};
  std::ostringstream line;
  line.precision(3);
  line << "| " << name << " | " << seconds << " | " << ratio << " | 1.25"
       << (ratio > 1.25 ? " MISSED" : "") << " |\n";
  return line.str();
}

void run(const std::string& device_name, int qubits) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const Device device =
      device_name == "auto" ? mpi::local_device(MPI_COMM_WORLD) : Device::open(device_name);
  const auto memory = std::make_shared<PeakMemory>(device.memory_resource());
  device.set_memory_resource(memory);
  const Stream stream{device};
  std::string table;
  for (const char* name : {"angle", "amplitude", "iqp", "qiskit-zz"}) {
    measure(stream, *memory, name, 20, ranks);  // loads the kernels, and connects the ranks
    table += measure(stream, *memory, name, qubits, ranks);
  }
  if (rank != 0) return;
  std::cout << "\n| " << qubits << " qubits on " << ranks << " ranks, " << device.description()
            << " | Seconds | Memory over a share | Target |\n|---|---|---|---|\n"
            << table;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int status = 0;
  try {
    if (argc != 3) throw InvalidArgument{"usage: qferry_shard_bench DEVICE QUBITS"};
    run(argv[1], std::stoi(argv[2]));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    status = 1;
  }
  MPI_Finalize();
  return status;
}
