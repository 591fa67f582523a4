#pragma once

#include <mpi.h>

#include "qferry/communicator.hpp"

namespace qferry::mpi {

/// Makes only collective calls, which the program's own messages cannot be mistaken for.
class MpiCommunicator : public Communicator {
 public:
  /// Throws InvalidArgument unless MPI is running and the communicator is of one group.
  explicit MpiCommunicator(MPI_Comm communicator);

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  int rank_on_node() override;
  [[nodiscard]] bool reaches(Device gpu) const override;
  std::vector<std::string> gather(const std::string& own) override;
  void sum(std::span<double> values) override;
  void exchange(const void* from, void* to, std::size_t block_bytes) override;

 private:
  MPI_Comm communicator_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace qferry::mpi
