#include <array>
#include <barrier>
#include <cstring>
#include <future>

#include "core/selftest/checks.hpp"
#include "qferry/communicator.hpp"

namespace qferry::selftest {
namespace {

struct Meeting {
  std::barrier<> both{2};
  std::array<const void*, 2> shown{};
};

/// One of two threads that stand for ranks, so that the shards' kernels run without MPI.
class ThreadRank final : public Communicator {
 public:
  ThreadRank(Meeting& meeting, int rank) : meeting_{meeting}, rank_{rank} {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return 2; }
  int rank_on_node() override { return rank_; }
  [[nodiscard]] bool reaches(Device /*gpu*/) const override { return false; }

  std::vector<std::string> gather(const std::string& own) override {
    std::vector<std::string> texts;
    meet(&own, [&](int /*rank*/, const std::string* text) { texts.push_back(*text); });
    return texts;
  }

  void sum(std::span<double> values) override {
    const std::vector<double> own{values.begin(), values.end()};
    meet(own.data(), [&](int rank, const double* part) {
      for (std::size_t i = 0; rank != rank_ && i < values.size(); ++i) values[i] += part[i];
    });
  }

  void exchange(const void* from, void* to, std::size_t bytes) override {
    meet(static_cast<const std::byte*>(from), [&](int rank, const std::byte* blocks) {
      std::memcpy(static_cast<std::byte*>(to) + rank * bytes, blocks + rank_ * bytes, bytes);
    });
  }

 private:
  template <class T, class Read>
  void meet(const T* own, const Read& read) {
    meeting_.shown.at(rank_) = own;
    meeting_.both.arrive_and_wait();
    for (const int rank : {0, 1}) read(rank, static_cast<const T*>(meeting_.shown.at(rank)));
    meeting_.both.arrive_and_wait();
  }

  Meeting& meeting_;
  int rank_;
};

void check_shards(Device device, const Encoding& encoding) {
  constexpr int qubits = 10;
  constexpr std::int64_t half = 1 << (qubits - 1);
  const bool has_own_columns = encoding.name() == "amplitude";
  const Table samples = Table::random({3, width_of(encoding, qubits)});
  const Stream cpu{Device::cpu()};
  const Array whole = encode(cpu, samples, encoding);

  Meeting meeting;
  const auto be_rank = [&](int rank) {
    ThreadRank comm{meeting, rank};
    const ConstView all = samples;
    const Array shard =
        encode_shard(comm, Stream{device}, has_own_columns ? all.columns(rank * half, half) : all,
                     encoding, {qubits, DType::complex64});
    const Array part{cpu, ConstView{whole}.columns(rank * half, half)};
    require_close(shard, numbers_in(part), encoding.name());
  };
  std::future<void> other = std::async(std::launch::async, be_rank, 1);
  be_rank(0);
  other.get();
}

}  // namespace

void add_shard_checks(Checks& checks, Device device) {
  const auto run = [=] {
    for (const Encoding& encoding : {Encoding{Amplitude{}}, Encoding{Angle{}}, Encoding{Iqp{}}})
      check_shards(device, encoding);
  };
  checks.push_back({"sharded states", run});
}

}  // namespace qferry::selftest
