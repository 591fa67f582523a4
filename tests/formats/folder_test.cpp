// A folder is one table.
#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

namespace fs = std::filesystem;

class Folder : public testing::Test {
 protected:
  void add(const std::string& name, std::string_view content) {
    create_directories(folder.path(name).parent_path());
    static_cast<void>(folder.write(name, content));
  }

  std::vector<double> values(const std::string& name = "") {
    const HostArray table = read_table(folder.path(name));
    return {table.values<double>().begin(), table.values<double>().end()};
  }

  ScratchFolder folder;
};

TEST_F(Folder, LeavesOutBackupsEmptyPartsAndSecondNames) {
  add("0.csv", "");
  add("1.csv", "a\n1\n");
  add("2.csv", "a\n");
  add("more/3.csv", "a\n3\n");
  for (const char* name : {"1.csv~", "1.csv.BAK", "1.csv.orig", "#1.csv#", "~$1.csv", ".1.csv.swp",
                           "_temporary/4.csv", "4.csv.part"})
    add(name, "a\n9\n");
  fs::create_symlink("1.csv", folder.path("0-latest.csv"));
  fs::create_hard_link(folder.path("1.csv"), folder.path("5.csv"));
  fs::create_directory_symlink("more", folder.path("newest"));
  fs::create_directory_symlink("..", folder.path("more/up"));
  EXPECT_THAT(values(), testing::ElementsAre(1, 3));
}

TEST_F(Folder, RefusesWhatMayBeACopy) {
  add("data.csv", "a\n1\n");
  for (const char* name :
       {"data (1).csv", "data - Copy.csv", "Copy of data.csv", "data.csv.gz", "data_old.csv",
        "data - Copy (2).csv", "data_copy2.csv", "data (conflicted copy 2024-01-01).csv",
        "backup/data.csv", "backup_data.csv", "data_backup_2024.csv", "data.csv-20240101"}) {
    add(name, "a\n1\n");
    EXPECT_ERROR(values(), InvalidArgument, "may be copies of one table") << name;
    remove(folder.path(name));
  }
}

TEST_F(Folder, ANameFullOfMarksIsRead) {
  std::string name = "a";
  while (name.size() < 200) name += "--old";
  add(name + "x.csv", "a\n1\n");
  EXPECT_THAT(values(), testing::ElementsAre(1));
}

TEST_F(Folder, RefusesATableThatKeepsItsDeletedRows) {
  for (const auto& [kind, log] : {std::pair<std::string, std::string>{"Delta", "_delta_log/0.json"},
                                  {"Iceberg", "metadata/v1.metadata.json"},
                                  {"Hudi", ".hoodie/hoodie.properties"}}) {
    add(fs::path{kind} / "table" / log, "{}");
    add(kind + "/table/data/a.csv", "a\n1\n");
    create_directory(folder.path(kind + "-links"));
    fs::create_directory_symlink(folder.path(kind + "/table/data"), folder.path(kind + "-links/a"));
    for (const char* part : {"", "/table", "/table/data", "-links"})
      EXPECT_ERROR(values(kind + part), InvalidArgument, "belong to the " + kind + " table");
  }
}

TEST_F(Folder, RefusesStatesBesideTheirSamples) {
  add("a.npy", npy_file("<f8", "(1, 2)", bytes_of(std::vector{3.0, 4.0})));
  add("states.npy", npy_file("<c16", "(1, 2)", bytes_of(std::vector{0.6, 0.0, 0.8, 0.0})));
  EXPECT_ERROR(values(), InvalidArgument, "only one holds complex numbers");
}

TEST_F(Folder, AColumnComesBeforeAKeyOfItsName) {
  add("Y=2024/0.csv", "a,y\n1,5\n");
  Loader loader{Device::cpu(), folder.path(""), Angle{}, {.labels = "y"}};
  const HostArray labels = loader.next().value().labels.value().to_host();
  EXPECT_THAT(labels.values<std::int64_t>(), testing::ElementsAre(5));
}

TEST_F(Folder, HasOneDecimalMark) {
  add("a.csv", "u;v\n1.250;7\n");
  add("b.csv", "u;v\n0,5;8\n");
  add("c.csv", "u;v\n2.000;9\n");
  EXPECT_THAT(values(), testing::ElementsAre(1250, 7, 0.5, 8, 2000, 9));
  add("d.csv", "u;v\n0.5;8\n");
  EXPECT_ERROR(values(), InvalidArgument, "d.csv has the decimal mark '.', but b.csv has ','");
}

TEST_F(Folder, AKeyInItsNamesCanBeTheLabels) {
  add("kind=big%20cat/year=2020/0.csv", "a\n1\n2\n");
  add("kind=dog/year=7/0.csv", "a\n3\n");
  const auto batch = [&](const char* key) {
    return Loader{Device::cpu(), folder.path(""), Angle{}, {.labels = key}}.next().value();
  };
  EXPECT_THAT(batch("kind").label_texts, testing::ElementsAre("big cat", "big cat", "dog"));
  const HostArray years = batch("year").labels.value().to_host();
  EXPECT_THAT(years.values<std::int64_t>(), testing::ElementsAre(2020, 2020, 7));
}

}  // namespace
}  // namespace qferry::test
