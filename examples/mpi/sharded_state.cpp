// mpirun -n 4 ./sharded_state: one state over all the ranks, and the chance that its top qubit
// is 1.
#include <complex>
#include <iostream>
#include <qferry/mpi.hpp>
#include <qferry/qferry.hpp>
#include <vector>

namespace {

void run() {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  constexpr int qubits = 20;
  const std::vector<double> features(qubits, 0.5);

  const qferry::Stream stream{qferry::mpi::local_device(MPI_COMM_WORLD)};
  const qferry::Array shard = qferry::mpi::encode_shard(
      MPI_COMM_WORLD, stream, qferry::host_view(features.data(), {1, qubits}), qferry::Angle{});

  // A simulator would take shard.access<std::complex<double>>(stream) here.
  const qferry::HostArray host = shard.to_host();
  std::int64_t index = rank * shard.shape().cols;
  double chance = 0;
  for (const std::complex<double> amplitude : host.values<std::complex<double>>()) {
    if (index++ >> (qubits - 1) != 0) chance += std::norm(amplitude);
  }
  MPI_Allreduce(MPI_IN_PLACE, &chance, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    std::cout << "On " << ranks << " ranks, the top qubit is 1 with chance " << chance << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int status = 0;
  try {
    run();
  } catch (const std::exception& error) {  // on every rank, so all can end in order
    std::cerr << error.what() << '\n';
    status = 1;
  }
  MPI_Finalize();
  return status;
}
