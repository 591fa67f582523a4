#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <thread>

#include "core/formats/table/reader.hpp"
#include "core/runtime/internals.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

using Numbers = std::vector<std::int64_t>;

constexpr std::size_t small_budget = std::size_t{16} << 20;

Numbers first_numbers(std::int64_t count) {
  Numbers numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Row n is its label n, and then the sample n, 1.
class Loading : public OnEachDevice {
 protected:
  std::filesystem::path table(const std::string& name, std::int64_t rows, std::int64_t first = 0) {
    std::string text = "n,x,y\n";
    Numbers values;
    for (std::int64_t row = first; row < first + rows; ++row) {
      text += std::to_string(row) + ',' + std::to_string(row) + ",1\n";
      values.insert(values.end(), {row, row, 1});
    }
    return folder.write(
        name, name.ends_with(".csv")
                  ? text
                  : npy_file("<i8", '(' + std::to_string(rows) + ", 3)", bytes_of(values)));
  }

  static LoadOptions in_batches_of(std::int64_t rows) {
    return {.batch_size = rows, .labels = "0", .memory_budget = small_budget};
  }

  /// Checks the states against them.
  static Numbers labels_of(const Batch& batch) {
    const HostArray labels = batch.labels.value().to_host();
    Rows<double> samples{{labels.shape().rows, 2}};
    for (std::int64_t row = 0; row < samples.shape.rows; ++row) {
      samples.at(row, 0) = static_cast<double>(labels.values<std::int64_t>()[row]);
      samples.at(row, 1) = 1;
    }
    EXPECT_TRUE(matches_oracle(batch.states, samples, "amplitude"));
    return {labels.values<std::int64_t>().begin(), labels.values<std::int64_t>().end()};
  }

  Numbers pass(const TableSource& source, const LoadOptions& options) {
    Loader loader{device, source, Amplitude{}, options};
    Numbers seen;
    while (const auto batch = loader.next()) {
      EXPECT_EQ(std::ssize(seen) % loader.estimate().batch_size, 0)
          << "a batch before the last was short";
      EXPECT_EQ(batch->states.device(), device);
      const Numbers labels = labels_of(*batch);
      seen.insert(seen.end(), labels.begin(), labels.end());
    }
    EXPECT_FALSE(loader.next());
    EXPECT_EQ(loader.progress().rows, std::ssize(seen));
    return seen;
  }

  ScratchFolder folder;
};
INSTANTIATE_TEST_SUITE_P(On, Loading, testing::ValuesIn(tested_devices()), name_after_device);

TEST_P(Loading, GivesEachRowOnceAndInOrder) {
  for (const char* name : {"a.npy", "a.csv"}) {
    for (const int prefetch : {0, 3}) {
      LoadOptions options = in_batches_of(prefetch == 0 ? 3000 : 701);
      options.prefetch = prefetch;
      EXPECT_TRUE(pass(table(name, 9000), options) == first_numbers(9000)) << name;
    }
  }
}

TEST_P(Loading, AFolderIsItsFilesInTheOrderOfTheirNumbers) {
  table("part-10.npy", 4, 5);
  table("part-2.npy", 5);
  table("part-3.npy", 0);
  static_cast<void>(folder.write("_SUCCESS", ""));
  EXPECT_EQ(pass(folder.path(""), in_batches_of(4)), first_numbers(9));
  static_cast<void>(folder.write("part-11.npy", npy_file("<i8", "(1, 2)", std::string(16, '\1'))));
  EXPECT_ERROR(pass(folder.path(""), in_batches_of(4)), InvalidArgument,
               "part-11.npy differs from part-2.npy");
}

TEST_P(Loading, ShardsShareOutTheRowsEvenly) {
  for (const char* name : {"a.npy", "a.csv"}) {
    for (const std::int64_t rows : {2, 7001}) {
      Numbers all;
      for (std::int64_t rank = 0; rank < 3; ++rank) {
        LoadOptions options = in_batches_of(1000);
        options.shard = {rank, 3};
        const Numbers share = pass(table(name, rows), options);
        EXPECT_THAT(std::ssize(share), testing::AnyOf(rows / 3, rows / 3 + 1));
        all.insert(all.end(), share.begin(), share.end());
      }
      std::ranges::sort(all);
      EXPECT_TRUE(all == first_numbers(rows)) << name;
    }
  }
}

TEST_P(Loading, TheSeedAloneDecidesAShuffle) {
  for (const char* name : {"a.npy", "a.csv"}) {
    const auto shuffled = [&, path = table(name, 6000)](std::uint64_t seed,
                                                        std::int64_t batch_size) {
      LoadOptions options = in_batches_of(batch_size);
      options.shuffle_seed = seed;
      return pass(path, options);
    };
    Numbers order = shuffled(1, 1000);
    EXPECT_TRUE(order == shuffled(1, 777));
    EXPECT_FALSE(order == shuffled(2, 1000));
    EXPECT_NEAR(std::accumulate(order.begin(), order.begin() + 1000, 0.0) / 1000, 3000, 300);
    std::ranges::sort(order);
    EXPECT_TRUE(order == first_numbers(6000));
  }
}

TEST_P(Loading, AnErrorComesAtItsOwnBatch) {
  const auto path = folder.write(
      "a.csv", "n,x,y\n0,0,1\n1,1,1\n2,2,1\n3,0,0\n4,4,1\n5,5,1\n6,6,1\n7,oops,1\n8,8,1\n");
  Loader loader{device, path, Amplitude{}, in_batches_of(2)};
  EXPECT_EQ(labels_of(loader.next().value()), (Numbers{0, 1}));
  EXPECT_THAT(
      [&] { static_cast<void>(loader.next()); },
      testing::Throws<BadRow>(testing::AllOf(
          testing::Property(&BadRow::row, 3),
          testing::Property(&BadRow::what, testing::HasSubstr("a.csv: row 3 (line 5): all")))));
  EXPECT_EQ(labels_of(loader.next().value()), (Numbers{4, 5}));
  EXPECT_ERROR(loader.next(), InvalidArgument, "row 7 (line 9): 'oops'");
  EXPECT_FALSE(loader.next());
}

/// Four parts of many chunks, like row groups. The first is slow.
class LargeParts final : public detail::Reader {
 public:
  static constexpr std::int64_t part_rows = 6000;

  explicit LargeParts(ConstView samples) : samples_{std::move(samples)} {
    layout.width = 2;
    layout.rows = 4 * part_rows;
    layout.part_rows.assign(4, part_rows);
  }

  std::optional<detail::Part> part(std::size_t index) override {
    const std::int64_t first = static_cast<std::int64_t>(index) * part_rows;
    const auto decode = [this, first](const detail::Emit& emit) {
      if (first == 0) std::this_thread::sleep_for(std::chrono::milliseconds{30});
      for (std::int64_t row = first; row < first + part_rows; row += 500) {
        emit({detail::Internals::state(samples_.rows(row, 500))});
      }
    };
    return detail::Part{decode, first};
  }

 private:
  ConstView samples_;
};

TEST_P(Loading, PartsDecodedOutOfOrderLandInPlaceAndBlameTheFirstBadRow) {
  Rows<double> samples{{4 * LargeParts::part_rows, 2}};
  std::iota(samples.values.begin(), samples.values.end(), -20000.5);
  const auto encode_all = [&] {
    const detail::Source source{"parts",
                                [&](const auto&) { return std::make_unique<LargeParts>(samples); }};
    const auto table =
        detail::Internals::make<TableSource>(std::make_shared<const detail::Source>(source));
    return encode_table(Stream{device}, table, Angle{}, {.memory_budget = small_budget}).states;
  };
  EXPECT_TRUE(matches_oracle(encode_all(), samples, "angle"));
  samples.at(5999, 0) = samples.at(6000, 0) = NAN;
  EXPECT_ERROR(encode_all(), BadRow, "parts: row 5999: ");
}

TEST_P(Loading, ABatchOutlivesALoaderThatStopsEarly) {
  const auto path = table("a.npy", 200000);
  for (int taken = 1; taken < 4; ++taken) {
    std::optional<Batch> last;
    {
      Loader loader{device, path, Amplitude{}, in_batches_of(2)};
      for (int i = 0; i < taken; ++i) last = loader.next();
    }
    EXPECT_EQ(labels_of(last.value()), (Numbers{2 * taken - 2, 2 * taken - 1}));
  }
}

TEST_P(Loading, StopsWhileAPipeStalls) {
  ASSERT_EQ(mkfifo(folder.path("pipe").c_str(), 0600), 0);
  std::fstream pipe{folder.path("pipe"), std::ios::in | std::ios::out};
  const std::jthread writer{[&] {
    pipe << npy_file("<i8", "(1000000, 3)", bytes_of(Numbers(3 * 3000, 1))) << std::flush;
  }};
  Loader loader{device, folder.path("pipe"), Amplitude{}, in_batches_of(2)};
  EXPECT_EQ(labels_of(loader.next().value()), (Numbers{1, 1}));
}

TEST_P(Loading, LabelsMayBeTextOrChangeType) {
  const auto path = folder.write("a.csv", "x,kind,n\n1,\"a \"\"b\"\"\",7\n2,Grün,8\n");
  const Batch texts =
      Loader{device, path, Angle{}, {.table = {.exclude = {"n"}}, .labels = "KIND"}}.next().value();
  EXPECT_THAT(texts.label_texts, testing::ElementsAre("a \"b\"", "Grün"));
  EXPECT_FALSE(texts.labels);
  const LoadOptions as_floats{
      .table = {.columns = {"x"}}, .labels = "n", .label_dtype = DType::float32};
  const HostArray numbers =
      Loader{device, path, Angle{}, as_floats}.next().value().labels.value().to_host();
  EXPECT_THAT(numbers.values<float>(), testing::ElementsAre(7, 8));
}

TEST_P(Loading, LabelsWithLeadingZerosAreCodes) {
  const auto path = folder.write("a.csv", "x,zip\n1,10115\n2,01067\n3,1067\n");
  EXPECT_THAT((Loader{device, path, Angle{}, {.labels = "-1"}}.next().value().label_texts),
              testing::ElementsAre("10115", "01067", "1067"));
}

TEST_P(Loading, ANanLabelIsMissing) {
  const std::vector<double> values{1, 5, 2, NAN, 3, 6};
  for (const auto& path : {folder.write("a.csv", "1,5.0\n2,NaN\n3,6.0\n"),
                           folder.write("a.npy", npy_file("<f8", "(3, 2)", bytes_of(values)))}) {
    const auto labels = [&](Nulls nulls) {
      Loader loader{device, path, Angle{}, {.table = {.nulls = nulls}, .labels = "1"}};
      const HostArray host = loader.next().value().labels.value().to_host();
      return std::vector(host.values<double>().begin(), host.values<double>().end());
    };
    EXPECT_ERROR(labels(Nulls::error), InvalidArgument, "row 1");
    EXPECT_THAT(labels(Nulls::drop), testing::ElementsAre(5, 6));
    EXPECT_THAT(labels(Nulls::zero), testing::ElementsAre(5, 0, 6));
  }
}

TEST_P(Loading, AFileThatChangesDuringAPassIsAnError) {
  for (const char* name : {"a.npy", "a.csv"}) {
    for (const bool shrinks : {false, true}) {
      const auto path = table(name, 1'500'000);
      Loader loader{device, path, Amplitude{}, in_batches_of(2000)};
      std::int64_t given = loader.next().value().states.shape().rows;
      shrinks ? resize_file(path, 200) : void(table(name, 1'500'000, 7));
      const auto read_on = [&] {
        while (const auto batch = loader.next()) {
          const HostArray labels = batch->labels.value().to_host();
          EXPECT_EQ(labels.values<std::int64_t>().back(), (given += labels.shape().rows) - 1);
        }
      };
      EXPECT_ERROR(read_on(), InvalidArgument, "changed while it was");
    }
  }
}

// Without labels, the rows of a .npy file are read straight into their batch.
TEST_P(Loading, AFileThatChangesUnderUnreadRowsIsAnError) {
  for (const bool shrinks : {false, true}) {
    const auto path = table("a.npy", 100'000);
    Loader loader{device, path, Amplitude{}, {.batch_size = 100}};
    ASSERT_TRUE(loader.next());
    shrinks ? resize_file(path, 200) : void(table("a.npy", 100'000, 7));
    const auto read_on = [&] {
      while (loader.next()) continue;
    };
    EXPECT_THAT(read_on, testing::ThrowsMessage<InvalidArgument>(
                             testing::ContainsRegex("a.npy.*changed while it was")));
  }
}

TEST_P(Loading, TheEstimateComesFirstAndKeepsToTheBudget) {
  const auto path = table("a.npy", 1000);
  const auto open = [&](const LoadOptions& options) {
    return Loader{device, path, Amplitude{}, options};
  };
  const LoadEstimate plan =
      open({.encode = {12}, .shuffle_seed = 1, .memory_budget = small_budget}).estimate();
  EXPECT_EQ(plan.rows, 1000);
  EXPECT_GT(plan.batch_size, 1);
  EXPECT_LE(std::max(plan.host_bytes, plan.device_bytes), small_budget);
  EXPECT_GE(plan.host_bytes + plan.device_bytes, 3 * plan.batch_size * 4096 * sizeof(Complex64));
  EXPECT_ERROR(open({.encode = {12}, .batch_size = 1000, .memory_budget = small_budget}),
               InvalidArgument, "more than the memory budget");
  EXPECT_ERROR(open({.batch_size = 0}), InvalidArgument, "at least 1 row");
  EXPECT_ERROR(open({.shard = {2, 2}}), InvalidArgument, "no shard 2 among 2");
}

}  // namespace
}  // namespace qferry::test
