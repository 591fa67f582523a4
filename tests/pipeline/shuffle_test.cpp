// Which rows a shard gets, and in what order.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/pipeline/permutation.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

using RowNumbers = std::vector<std::int64_t>;

class Shuffling : public testing::TestWithParam<std::string> {
 protected:
  /// Each row holds its own number, `width` times.
  std::filesystem::path numbered(std::int64_t rows, std::int64_t width = 2) {
    const std::filesystem::path root = folder.path(std::to_string(++tables_));
    create_directory(root);
    const std::int64_t files =
        GetParam().starts_with("folder") ? std::min<std::int64_t>(rows, 7) : 1;
    const bool is_text = GetParam().ends_with("csv");
    for (std::int64_t file = 0; file < files; ++file) {
      const std::int64_t first = rows * file / files;
      const std::int64_t count = rows * (file + 1) / files - first;
      RowNumbers values(count * width);
      std::string text;
      for (std::int64_t i = 0; i < count * width; ++i) {
        values[i] = first + i / width;
        if (is_text) text += std::to_string(values[i]) + ((i + 1) % width == 0 ? '\n' : ',');
      }
      const std::string shape = '(' + std::to_string(count) + ", " + std::to_string(width) + ')';
      static_cast<void>(folder.write(root / std::to_string(file),
                                     is_text ? text : npy_file("<i8", shape, bytes_of(values))));
    }
    return files > 1 ? root : root / "0";
  }

  static std::vector<RowNumbers> batches(const std::filesystem::path& table, LoadOptions options) {
    options.labels = "0";
    options.table.header = false;
    options.memory_budget = std::size_t{16} << 20;
    Loader loader{Device::cpu(), table, Amplitude{.pad_with = 1}, options};
    std::vector<RowNumbers> all;
    while (const auto batch = loader.next()) {
      const HostArray labels = batch->labels.value().to_host();
      all.emplace_back(labels.values<std::int64_t>().begin(), labels.values<std::int64_t>().end());
    }
    EXPECT_EQ(loader.estimate().batches.value_or(std::ssize(all)), std::ssize(all));
    return all;
  }

  static RowNumbers in_one(const std::vector<RowNumbers>& batches) {
    RowNumbers rows;
    for (const RowNumbers& batch : batches) rows.insert(rows.end(), batch.begin(), batch.end());
    return rows;
  }

  ScratchFolder folder;

 private:
  int tables_ = 0;
};
INSTANTIATE_TEST_SUITE_P(Of, Shuffling,
                         testing::Values("npy", "csv", "folder_of_npy", "folder_of_csv"),
                         [](const auto& each) { return each.param; });

TEST_P(Shuffling, ShardsGiveEquallyManyBatchesAndEachRowOnce) {
  std::mt19937_64 random{5};
  const auto up_to = [&](std::int64_t most) {
    return 1 + static_cast<std::int64_t>(random() % most);
  };
  for (int trial = 0; trial < 40; ++trial) {
    const std::int64_t shards = up_to(5);
    const std::int64_t batch_size = 1 + up_to(6);
    // The hard case is a few rows past a whole number of batches.
    const std::int64_t rows = shards * batch_size * up_to(4) + up_to(2 * shards) - shards;
    const auto table = numbered(std::max(rows, shards));
    LoadOptions options{.batch_size = batch_size, .epoch = random() % 3};
    if (trial % 2 == 1) options.shuffle_seed = random();
    std::set<std::size_t> counts;
    RowNumbers all;
    for (std::int64_t rank = 0; rank < shards; ++rank) {
      options.shard = {rank, shards};
      const auto own = batches(table, options);
      counts.insert(own.size());
      EXPECT_THAT(
          own,
          testing::Each(testing::SizeIs(testing::AllOf(testing::Ge(1), testing::Le(batch_size)))));
      all = in_one({all, in_one(own)});
    }
    RowNumbers expected(std::max(rows, shards));
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::sort(all);
    EXPECT_EQ(all, expected) << "trial " << trial;
    EXPECT_EQ(counts.size(), 1) << "trial " << trial;
  }
}

TEST_P(Shuffling, EachEpochDealsTheWholeTableAnew) {
  const auto table = numbered(2000);
  const auto share = [&](std::uint64_t epoch) {
    const RowNumbers rows =
        in_one(batches(table, {.shuffle_seed = 3, .shard = {1, 4}, .epoch = epoch}));
    return std::set(rows.begin(), rows.end());
  };
  const auto first = share(0);
  const auto second = share(1);
  EXPECT_EQ(first, share(0));
  EXPECT_LT(*first.begin(), 50);
  EXPECT_GT(*first.rbegin(), 1950);
  const auto again = std::ranges::count_if(first, [&](auto row) { return second.contains(row); });
  EXPECT_NEAR(static_cast<double>(again), 125, 45);  // a quarter, within five standard deviations
}

TEST_P(Shuffling, ASortedTableLargerThanTheBudgetIsMixedInEveryBatch) {
  constexpr std::int64_t rows = 100'000;
  for (const RowNumbers& batch :
       batches(numbered(rows, 32), {.batch_size = 500, .shuffle_seed = 8})) {
    std::set<std::int64_t> tenths;
    for (const std::int64_t row : batch) tenths.insert(row * 10 / rows);
    ASSERT_EQ(tenths.size(), 10);
  }
}

TEST(Permutation, GivesEachOrderEquallyOften) {
  constexpr int each = 500;
  std::map<RowNumbers, int> seen;
  for (int key = 0; key < 24 * each; ++key) {
    const detail::Permutation order{4, detail::mixed(1, key)};
    ++seen[{order(0), order(1), order(2), order(3)}];
  }
  ASSERT_EQ(seen.size(), 24);
  double chi_squared = 0;
  for (const auto& [order, count] : seen) {
    EXPECT_THAT(order, testing::UnorderedElementsAre(0, 1, 2, 3));
    chi_squared += (count - each) * (count - each) / double{each};
  }
  EXPECT_LT(chi_squared, 50);  // passed by 999 fair shuffles in 1,000
}

}  // namespace
}  // namespace qferry::test
