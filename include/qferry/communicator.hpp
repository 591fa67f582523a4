// Processes that work together. qferry/mpi.hpp gives the same calls on an MPI_Comm.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "qferry/encode.hpp"

namespace qferry {

/// Every rank makes each call that is not const, in the same order. So it is with every function
/// that takes a Communicator: if one fails on any rank, it throws the same error on all.
class QFERRY_API Communicator {
 public:
  /// A process by itself.
  [[nodiscard]] static Communicator& alone();
  /// Starts MPI, which ends with the result, if a launcher has started several processes.
  /// Else null, also under QFERRY_ALONE=1. Throws Error if they cannot work together.
  [[nodiscard]] static std::unique_ptr<Communicator> launched();

  /// Has launched() call `join` in place of the MPI that qferry was built with. Call it first.
  static void set_launcher(std::function<std::unique_ptr<Communicator>()> join);

  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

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

  /// Gives what `work` gave on each rank. If it threw on any, all throw the lowest one's error.
  std::vector<std::string> agree(const std::function<std::string()>& work);
  /// The same, for work that gives nothing.
  void together(const std::function<void()>& work);
  /// Whether those have thrown on every rank, so that one may speak for all.
  [[nodiscard]] bool has_failed_together() const { return has_failed_together_; }

  /// A node's ranks take its GPUs in turn. The CPU where there is none.
  [[nodiscard]] Device local_device();
  /// A launcher ends the ranks with a signal: on Ctrl-C, at a time limit, or when one has crashed.
  /// If this came from launched(), it takes over the process's handlers, to remove the file first.
  void remove_when_signalled(const std::string& path) const;

 private:
  bool has_failed_together_ = false;
  bool is_launched_ = false;
};

/// As in qferry/mpi.hpp.
[[nodiscard]] QFERRY_API Array encode_shard(Communicator& comm, const Stream& stream,
                                            const ConstView& samples, const Encoding& encoding,
                                            const EncodeOptions& options = {});
QFERRY_API void encode_shard_into(Communicator& comm, const Stream& stream,
                                  const ConstView& samples, const View& shard,
                                  const Encoding& encoding);

}  // namespace qferry

/// What libqferry_mpi.so exports for Communicator::launched(). The caller owns the result.
extern "C" QFERRY_API qferry::Communicator* qferry_join_world();
