#include <cstdlib>
#include <list>
#include <thread>

#include "tests/support/watched_memory.hpp"
#include "tests/support/words.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(Stress);

constexpr int thread_count = 8;
constexpr int stream_count = 16;

struct Known {
  Array array;
  Word first;
};

/// One thread's random walk. It shares the streams and some read-only arrays with the others.
class Walker {
 public:
  Walker(const std::vector<Stream>& streams, const std::vector<Known>& shared, int seed)
      : streams_{streams}, shared_{shared}, random_(seed) {}

  void step() {
    try {
      switch (random_() % 8) {
        case 0:
        case 1: return upload();
        case 2: return move();
        case 3: return overwrite();
        case 4: return download();
        case 5: return encode_basis();
        case 6: return through_pinned();
        default: return drop();
      }
    } catch (const OutOfMemory&) {
      ++refusals;
    }
  }

  void check_down_to(std::size_t left) {
    for (; checks_.size() > left; checks_.pop_front(), ++checked) checks_.front()();
  }

  int refusals = 0;
  int checked = 0;
  std::vector<std::weak_ptr<void>> owners;

 private:
  const Stream& any_stream() { return streams_[random_() % streams_.size()]; }
  const Known& any_source() {
    const std::size_t index = random_() % (own_.size() + shared_.size());
    return index < own_.size() ? own_[index] : shared_[index - own_.size()];
  }
  static std::size_t count_of(const Known& known) { return known.array.shape().cols; }

  HostWords new_host(std::size_t count, Word first) {
    HostWords host{count, first};
    owners.push_back(host.watch());
    return host;
  }
  View maybe_bare(const HostWords& host) { return random_() % 8 == 0 ? host.bare() : View{host}; }

  void keep(Known known) {
    own_.push_back(std::move(known));
    if (own_.size() > 12) drop();
  }
  /// Some results are dropped unseen, with their work still queued.
  void check_later(std::function<void()> check) {
    if (random_() % 8 != 0) checks_.push_back(std::move(check));
    check_down_to(10);
  }

  void upload() {
    // Few sizes, so that blocks are reused often.
    const std::size_t count = random_() % 500 == 0 ? many : 64 << random_() % 4;
    const auto first = static_cast<Word>(random_());
    keep({Array{any_stream(), maybe_bare(new_host(count, first))}, first});
  }

  void move() {
    const Known& source = any_source();
    keep({source.array.to(any_stream()), source.first});
  }

  void overwrite() {
    if (own_.empty()) return;
    Known& target = own_[random_() % own_.size()];
    target.first = static_cast<Word>(random_());
    queue_copy(any_stream(), maybe_bare(new_host(count_of(target), target.first)), target.array);
  }

  void download() {
    const Known& source = any_source();
    const HostWords host = new_host(count_of(source), 0);
    check_later([host, first = source.first,
                 done = copy_into(any_stream(), source.array, maybe_bare(host))] {
      done.wait();
      EXPECT_TRUE(counts_from(host.span(), first));
    });
  }

  void through_pinned() {
    const Known source = any_source();
    auto pinned = std::make_shared<PinnedBuffer<Word>>(any_stream().device(), count_of(source));
    queue_copy(any_stream(), source.array, *pinned);
    keep({Array{any_stream(), *pinned}, source.first});
    check_later(
        [pinned, first = source.first] { EXPECT_TRUE(counts_from(pinned->span(), first)); });
  }

  /// Rows first to first + 7 on 4 qubits, so that some calls have bad rows.
  void encode_basis() {
    const auto first = static_cast<Word>(random_() % 11);
    const HostWords indices = new_host(8, first);
    const auto owner = std::make_shared<HostWords>(indices);
    const ConstView on_host = host_view(indices.span().data(), {8, 1}).owned_by(owner);
    const Stream& on = any_stream();
    const Stream& source = any_stream();
    const bool from_device = source.device() == on.device() && random_() % 2 == 0;
    const Array states = encode(on, from_device ? ConstView{Array{source, on_host}} : on_host,
                                Basis{}, {.qubits = 4})
                             .to(any_stream());
    check_later([states, first] {
      if (first > 8) {
        EXPECT_ERROR(states.wait(), BadRow, "row " + std::to_string(16 - first));
        return;
      }
      std::vector<Complex64> expected(std::size_t{8} * 16);
      for (Word row = 0; row < 8; ++row) expected[row * 16 + first + row] = 1;
      const HostArray host = states.to_host();
      EXPECT_TRUE(std::ranges::equal(host.values<Complex64>(), expected));
    });
  }

  void drop() {
    if (!own_.empty()) own_.erase(own_.begin() + static_cast<int>(random_() % own_.size()));
  }

  const std::vector<Stream>& streams_;
  const std::vector<Known>& shared_;
  std::mt19937_64 random_;
  std::vector<Known> own_;
  std::list<std::function<void()>> checks_;
};

int stress_steps() {
  const char* setting = std::getenv("QFERRY_TEST_STRESS_STEPS");
  return setting != nullptr ? std::stoi(setting) : 100000;
}

void walk_on_many_threads(Device device, int steps) {
  std::mt19937_64 random{20260101};
  const std::array devices{device, peer_of(device).value_or(device)};
  const std::array before{devices[0].counters(), devices[1].counters()};

  std::vector<Stream> streams{Stream::legacy_default(device), Stream::per_thread_default(device)};
  while (streams.size() < stream_count) streams.emplace_back(devices[streams.size() % 2]);
  std::vector<Known> shared;
  for (Word i = 0; i < 3; ++i) shared.push_back({words_on(streams[i + 1], 64 << i, i), i});

  const WatchedMemory memory{device, [&] { return random() % 50 == 0; }};
  std::list<Walker> walkers;
  std::vector<std::thread> threads;
  threads.reserve(thread_count);
  for (int seed = 0; seed < thread_count; ++seed) {
    threads.emplace_back([&walker = walkers.emplace_back(streams, shared, seed), steps, device] {
      EXPECT_NO_THROW({
        for (int i = 0; i < steps / thread_count && !testing::Test::HasFailure(); ++i)
          walker.step();
        walker.check_down_to(0);
      });
      Stream::per_thread_default(device).sync();
    });
  }
  for (std::thread& thread : threads) thread.join();

  int refusals = 0;
  std::vector<std::weak_ptr<void>> owners;
  for (const Walker& walker : walkers) {
    EXPECT_GT(walker.checked, steps / thread_count / 5);
    refusals += walker.refusals;
    owners.insert(owners.end(), walker.owners.begin(), walker.owners.end());
  }
  EXPECT_GT(refusals, steps / 1000);
  walkers.clear();
  shared.clear();
  for (const Stream& used : streams) used.sync();

  EXPECT_TRUE(std::ranges::all_of(owners, [](const auto& owner) { return owner.expired(); }));
  EXPECT_THAT(memory.log().live, testing::IsEmpty());
  EXPECT_EQ(memory.log().wrong_frees, 0);
  for (std::size_t i = 0; i < devices.size(); ++i) {
    EXPECT_EQ(devices[i].counters().allocated_bytes, before[i].allocated_bytes);
    EXPECT_EQ(devices[i].counters().pinned_bytes, before[i].pinned_bytes);
  }
}

TEST_P(Stress, RandomWorkOnManyThreadsAndStreamsIsRightAndLeaksNothing) {
  walk_on_many_threads(device, stress_steps());
}

TEST_P(Stress, SoIsItInManagedMemory) {
  if (device.is_cpu()) GTEST_SKIP() << "it is the CPU's ordinary memory";
  if (!has_managed_memory(device)) GTEST_SKIP() << "the device has no managed memory";
  device.set_memory_resource(managed_resource(device));
  walk_on_many_threads(device, std::min(stress_steps(), 10000));
  device.reset_memory_resource();
  device.trim();
}

}  // namespace
}  // namespace qferry::test
