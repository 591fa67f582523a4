// Every rank runs every test, so none may return early by itself.
#include <bit>

#include "qferry/mpi.hpp"
#include "tests/encode/feature_maps.hpp"
#include "tests/encode/large_states.hpp"
#include "tests/support/gate.hpp"
#include "tests/support/watched_memory.hpp"

#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 5
namespace {
bool claims_cuda = false;
}
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int MPIX_Query_cuda_support() { return claims_cuda ? 1 : 0; }
#endif

namespace qferry::test {
namespace {

class RunningMpi : public testing::Environment {
  void SetUp() override {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  void TearDown() override { MPI_Finalize(); }
};
const auto* const running_mpi = testing::AddGlobalTestEnvironment(new RunningMpi);

/// On the most ranks that are a power of two, in reverse order. Any left over make another
/// communicator.
class Shards : public OnEachDevice {
 public:
  Shards(const Shards&) = delete;
  Shards& operator=(const Shards&) = delete;

 protected:
  Shards() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &all_ranks);
    MPI_Comm_split(MPI_COMM_WORLD, rank / static_cast<int>(std::bit_floor(unsigned(all_ranks))),
                   -rank, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
  }
  ~Shards() override { MPI_Comm_free(&comm); }

  void expect_own_part(const Array& shard, std::int64_t row, const oracle::State& whole) const {
    const Rows<Complex128> actual = read_states(shard);
    EXPECT_EQ(actual.shape.cols * ranks, std::ssize(whole));
    long double squares = 0;
    for (std::int64_t i = 0; i < actual.shape.cols; ++i)
      squares +=
          std::norm(oracle::Amplitude{actual.row(row)[i]} - whole.at(rank * actual.shape.cols + i));
    EXPECT_LE(std::sqrt(squares), error_bound(shard.dtype())) << "rank " << rank << ", row " << row;
  }

  void expect_oracle(const FeatureMap& map, const Rows<double>& samples, int qubits) {
    SCOPED_TRACE(testing::Message{} << map.label << ", " << qubits << " qubits");
    const Array narrow =
        mpi::encode_shard(comm, stream, samples.as<float>(), map.encoding, {qubits});
    const Array wide =
        mpi::encode_shard(comm, stream, Array{stream, samples}, map.encoding, {qubits});
    for (std::int64_t row = 0; row < samples.shape.rows; ++row) {
      const oracle::State whole = map.oracle(samples.row(row));
      expect_own_part(narrow, row, whole);
      expect_own_part(wide, row, whole);
    }
  }

  template <class T>
  [[nodiscard]] ConstView own_columns(const Rows<T>& samples, int qubits) const {
    const std::int64_t length = (std::int64_t{1} << qubits) / ranks;
    const std::int64_t first = std::min(rank * length, samples.shape.cols);
    return host_view(samples.values.data() + first,
                     {samples.shape.rows, std::min(length, samples.shape.cols - first)},
                     Strides{samples.shape.cols, 1});
  }

  /// The message, which must be the same on every rank.
  template <class Type, class Call>
  std::string shared_error(const Call& call) {
    std::string message = "no error";
    try {
      static_cast<void>(call());
    } catch (const Type& error) {
      message = error.what();
    }
    std::uint64_t digest = std::hash<std::string>{}(message);
    MPI_Bcast(&digest, 1, MPI_UINT64_T, 0, comm);
    EXPECT_EQ(digest, std::hash<std::string>{}(message)) << message;
    return message;
  }

  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0;
  int ranks = 1;
  int all_ranks = 1;
};
INSTANTIATE_TEST_SUITE_P(On, Shards, testing::ValuesIn(tested_devices()), name_after_device);

using testing::HasSubstr;

FeatureMap plain_map(const char* name, int qubits) {
  return {name, Encoding::named(name), [=](Row row) { return oracle::state(name, row, qubits); }};
}

TEST_P(Shards, HoldTheAmplitudesWhoseTopBitsAreTheRank) {
  for (const int qubits : {3, 7}) {
    for (const char* name : {"angle", "basis", "phase", "iqp-z", "iqp"})
      expect_oracle(plain_map(name, qubits), random_samples(random, name, 3, qubits), qubits);
    for (const FeatureMap& map : feature_maps(qubits)) {
      const bool is_general = map.label == "single letters" || map.label == "a pair twice" ||
                              map.label == "mixed words";
      const auto samples = feature_rows(random, 3, qubits);
      if (!is_general) {
        expect_oracle(map, samples, qubits);
        continue;
      }
      EXPECT_ERROR(mpi::encode_shard(comm, stream, samples, map.encoding), InvalidArgument,
                   "can be sharded");
    }
  }
  oracle::State sixth(8);
  sixth[6] = 1;
  expect_own_part(
      mpi::encode_shard(comm, stream, Rows<int>{{1, 3}, {1, 1, 0}}, Basis{BitOrder::big}), 0,
      sixth);
}

TEST_P(Shards, OfLongStatesTravelInManyPieces) {
  expect_oracle(plain_map("iqp", 15), random_samples(random, "iqp", 1, 15), 15);
  const QubitTuples pairs{{14, 13}, {0, 14}, {12, 13}, {3, 12}};
  expect_oracle({"three repeats", QiskitZz{3, pairs},
                 [&](Row row) {
                   return oracle::qiskit_pauli(row, {{"Z"}, {"ZZ", pairs}}, 3, 2);
                 }},
                feature_rows(random, 1, 15), 15);
}

TEST_P(Shards, MayHoldAndSendMoreBytesThanAnIntCounts) {
  if (std::getenv("QFERRY_TEST_HUGE") == nullptr || is_checker(device)) {
    GTEST_SKIP() << "takes 4 GiB a rank; set QFERRY_TEST_HUGE=1 to run it on real devices";
  }
  constexpr int own_qubits = 29;
  const KnownIqp iqp = grouped_iqp(random, 1, own_qubits + std::countr_zero(unsigned(ranks)));
  const std::int64_t first = std::int64_t{rank} << own_qubits;
  expect_last_row(mpi::encode_shard(comm, stream, iqp.samples, Iqp{}, {.dtype = DType::complex64}),
                  random, [&](std::int64_t index) { return iqp.last_row(first + index); });
  device.trim();
}

TEST_P(Shards, TravelFromTheDevicesOwnMemoryWhereMpiReachesIt) {
  if (!is_checker(device) && !is_emulated(device))
    GTEST_SKIP() << "only a virtual GPU's memory suits any MPI";
  setenv("QFERRY_MPI_GPU_AWARE", "1", 1);
  const Array samples{stream, random_samples(random, "iqp", 3, 12)};
  const Array shard{stream, {3, 4096 / ranks}, DType::complex64};
  expect_oracle(plain_map("iqp", 12), random_samples(random, "iqp", 3, 12), 12);
  const WatchedMemory memory{device};
  mpi::encode_shard_into(comm, stream, samples, shard, Iqp{});
  EXPECT_LT(memory.log().allocated_bytes, 16 << 10) << "staging would take a piece's bytes";
  unsetenv("QFERRY_MPI_GPU_AWARE");
}

TEST_P(Shards, AreStagedWhereMpiKnowsOnlyHowItWasCompiled) {
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 5
  if (!is_gpu(device)) GTEST_SKIP() << "only for a GPU";
  const Array samples{stream, random_samples(random, "iqp", 3, 12)};
  const Array shard{stream, {3, 4096 / ranks}, DType::complex64};
  const WatchedMemory memory{device};
  claims_cuda = true;
  mpi::encode_shard_into(comm, stream, samples, shard, Iqp{});
  claims_cuda = false;
  EXPECT_EQ(memory.log().allocated_bytes >= 16 << 10, ranks > 1);
#else
  GTEST_SKIP() << "only for Open MPI 4";
#endif
}

TEST_P(Shards, OfAmplitudeComeFromEachRanksOwnColumns) {
  for (const auto& [qubits, width] : {std::pair{3, 8}, {3, 3}, {17, 100'001}}) {
    for (const auto& [size, pad] :
         {std::pair{1.0, 0.0}, {1e300, 1e299}, {1e-310, 0.0}, {1e-121, 1e-120}}) {
      if (width > 8 && size != 1) continue;
      Rows<double> samples{{2, width}};
      for (double& value : samples.values) value = size * (static_cast<double>(random() % 99) + 1);
      const Array shard =
          mpi::encode_shard(comm, stream, own_columns(samples, qubits), Amplitude{pad}, {qubits});
      for (const int row : {0, 1}) {
        oracle::State padded{samples.row(row).begin(), samples.row(row).end()};
        padded.resize(std::size_t{1} << qubits, pad);
        expect_own_part(shard, row, oracle::normalised(padded, qubits));
      }
    }
  }
  const Rows<Complex64> complex{{1, 7}, {0, {0, 3}, 0, 0, 0, 0, 4}};
  expect_own_part(
      mpi::encode_shard(comm, stream, Array{stream, own_columns(complex, 3)}, Amplitude{}, {3}), 0,
      {0, {0, 0.6L}, 0, 0, 0, 0, 0.8L, 0});
  const Rows<double> real{{1, 7}, {0, 0, 0, 0, 0, 0, 4}};
  expect_own_part(
      mpi::encode_shard(comm, stream, own_columns(real, 3), Amplitude{std::complex{0.0, 3.0}}, {3}),
      0, {0, 0, 0, 0, 0, 0, 0.8L, {0, 0.6L}});
}

TEST_P(Shards, AreOrderedWithTheStreamsOfTheirArrays) {
  const auto samples = random_samples(random, "iqp", 1, 6);
  const Array source{stream, samples};
  const Array zeros{stream, Rows<Complex128>{{1, 64 / ranks}}};
  const Array shard{stream, zeros};
  const Stream working{device};
  mpi::encode_shard_into(comm, working, source, shard, Iqp{});
  Gate gate{stream};
  static_cast<void>(copy_into(stream, zeros, shard));
  const Array late{stream, source};
  gate.open_soon();
  mpi::encode_shard_into(comm, working, late, shard, Iqp{});
  expect_own_part(shard, 0, oracle::state("iqp", samples.row(0), 6));
}

TEST_P(Shards, NeedLittleMemoryBeyondTheirOwn) {
  const Array shard{stream, {1, 1 << 18}, DType::complex64};
  const auto samples = feature_rows(random, 1, 18 + std::countr_zero(unsigned(ranks)));
  const WatchedMemory memory{device};
  mpi::encode_shard_into(comm, stream, samples, shard, QiskitZz{});
  EXPECT_LE(memory.log().allocated_bytes, (std::size_t{8} << 18) / 7);
}

TEST_P(Shards, AnErrorOnOneRankReachesAll) {
  const bool is_last = rank == ranks - 1;
  Rows<double> samples{{3, 4}, std::vector(12, 1.0)};
  const EncodeOptions whole{2 + std::countr_zero(unsigned(ranks))};
  const auto iqp = random_samples(random, "iqp", 1, 5);
  const auto encoded = [&](const Encoding& encoding, EncodeOptions options = {}) {
    return [&, encoding, options] {
      return mpi::encode_shard(comm, stream, samples, encoding, options);
    };
  };
  samples.at(1, 2) = is_last ? NAN : 1;
  EXPECT_EQ(shared_error<BadRow>(encoded(Angle{})), "row 1: a value is NaN");
  EXPECT_EQ(shared_error<BadRow>(encoded(Amplitude{}, whole)), "row 1: a value is NaN");
  samples.at(1, 2) = is_last ? INFINITY : 1;
  EXPECT_THAT(shared_error<BadRow>(encoded(Amplitude{}, whole)), HasSubstr("infinite"));
  samples.values.assign(12, 0);
  EXPECT_THAT(shared_error<BadRow>(encoded(Amplitude{}, whole)),
              HasSubstr("row 0: all values are zero"));
  samples.at(2, 0) = samples.at(2, 1) = 1e200;
  EXPECT_THAT(shared_error<BadRow>(encoded(QiskitZz{})),
              HasSubstr("row 2: the values are so large"));

  samples.values.assign(12, 1);
  // Each allocation in turn, of which the later ones come between the ranks' exchanges.
  for (int allowed = 0; allowed < 9; ++allowed) {
    int left = 0;
    const WatchedMemory memory{device, [&] { return is_last && left-- <= 0; }};
    for (const bool is_amplitude : {false, true}) {
      left = allowed;
      const std::string message = shared_error<OutOfMemory>([&] {
        return is_amplitude ? encoded(Amplitude{}, whole)()
                            : mpi::encode_shard(comm, stream, iqp, Iqp{});
      });
      EXPECT_EQ(message.starts_with("out of memory on the test's resource") || !is_last,
                left < 0 || !is_last)
          << message;
    }
  }
  expect_oracle(plain_map("iqp", 5), iqp, 5);
}

TEST_P(Shards, RefuseWhatDoesNotSuit) {
  Rows<float> samples{{1, 4}};
  const auto error_of = [&](const Encoding& encoding, EncodeOptions options = {}) {
    return shared_error<InvalidArgument>(
        [&] { return mpi::encode_shard(comm, stream, samples, encoding, options); });
  };
  EXPECT_THAT(error_of(Amplitude{}), HasSubstr("needs the number of qubits"));
  EXPECT_ERROR(mpi::local_device(MPI_COMM_NULL), InvalidArgument, "MPI_COMM_NULL");
  EXPECT_EQ(mpi::local_device(comm).is_cpu(), Device::best().is_cpu());
  if (all_ranks == 3) {
    EXPECT_ERROR(mpi::encode_shard(MPI_COMM_WORLD, stream, samples, Angle{}), InvalidArgument,
                 "ranks, not 3");
  }
  if (ranks == 1) return;
  EXPECT_THAT(error_of(Amplitude{}, {ranks / 2 + 1}), HasSubstr("only its own 2 columns, not 4"));
  EXPECT_THAT(error_of(Amplitude{}, {6}), HasSubstr("so rank 0 must pass all its"));
  EXPECT_THAT(error_of(Amplitude{}, {1}), HasSubstr("too small for"));
  EXPECT_THAT(error_of(rank == 1 ? Encoding{Phase{}} : Angle{}), HasSubstr("but rank 1 for phase"));
  EXPECT_THAT(error_of(QiskitZz{rank + 1}), HasSubstr("different samples or options"));
  samples.values[3] = static_cast<float>(rank);
  EXPECT_THAT(error_of(Angle{}), HasSubstr("ranks 0 and 1 pass different samples"));
}

}  // namespace
}  // namespace qferry::test
