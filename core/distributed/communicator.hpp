// Processes that work together, as core sees them. MPI implements this, in a library of its own.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/hal/device.hpp"

namespace qferry::detail {

/// Every rank makes each call that is not const, in the same order.
class Communicator : public hal::Interface {
 public:
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] virtual int rank_on_node() = 0;
  /// Whether exchange() can read and write this GPU's memory.
  [[nodiscard]] virtual bool reaches(Device gpu) const = 0;

  /// Every rank's text, which is short.
  [[nodiscard]] virtual std::vector<std::string> gather(const std::string& own) = 0;
  virtual void sum(std::span<double> values) = 0;
  /// Block r of `from` goes to rank r, and block r of `to` comes from it. A block is under 2 GiB.
  virtual void exchange(const void* from, void* to, std::size_t block_bytes) = 0;

  /// Set once agree() has thrown on every rank, so that one may speak for all.
  bool has_failed_together = false;
};

/// A process by itself.
[[nodiscard]] Communicator& alone();

/// Gives what `work` gave on each rank. If it threw on any, all throw the lowest one's error.
std::vector<std::string> agree(Communicator& comm, const std::function<std::string()>& work);
/// The same, for work that gives nothing.
void together(Communicator& comm, const std::function<void()>& work);

/// A node's ranks take its GPUs in turn.
[[nodiscard]] Device local_device(Communicator& comm);

}  // namespace qferry::detail

/// Of libqferry_mpi.so, for the command. Starts MPI, which ends with the communicator.
extern "C" qferry::detail::Communicator* qferry_join_world();
