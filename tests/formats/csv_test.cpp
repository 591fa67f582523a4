#include <cmath>
#include <numeric>

#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

class Csv : public testing::Test {
 protected:
  Rows<double> read(std::string_view text, const TableOptions& options = {}) {
    const HostArray table = read_table(folder.write("table.csv", text), options);
    return {table.shape(), {table.values<double>().begin(), table.values<double>().end()}};
  }

  ScratchFolder folder;
};

TEST_F(Csv, EverySpellingGivesTheSameTable) {
  for (const std::string_view text : {
           "1,2.5\n-3,4\n",
           "a,b\n1,2.5\n-3,4",
           "\uFEFF1,2.5\r\n-3,4\r\n",
           "a,b\r1,2.5\r-3,4\r",
           "\n\na;b\n1;2.5\n\n  \n-3;4\n\n",
           "x, y\tz\n1\t2.5\n-3\t4\n",
           "\"a;\n\"\"1\"\"\",\"b\"\n\"1\" , 2.5\n -3,\t4\n",
           "+1,25e-1\n-3.,.4E+1\n",
           "a;b\r\n1;2,5\r\n\u22123;4\r\n",
           "a,b\r\r\n1,\"2,5\"\r\r\n-3,4\r\r\n\x1A",
           "1\t2,5\n-3\t4\n",
           "  1   2.5\n -3\t 4  \n",
           "a|b\n1|2.5\n-3|4\n",
           "sep=;\na;b\n1;2,5\n-3;4\n",
           "Iris, 2nd run\nTaken: 2024\n\na,b\n1,2.5\n-3,4\n",
           "Results;;\n;;\na;b;\n1;2,5;\n;;\n-3;4;\n",
           "Results of the run\n1,2.5\n-3,4\n",
           "# made by a script, today\n# a b\n1 2.5\n-3 4\n# the end\n",
           "1,2.5,\n-3,4,\n",
           ",a,b\n0,1,2.5\n1,-3,4\n",
           ",0,1\n7,1,2.5\n9,-3,4\n",
           ",a,b\n-0.5,1,2.5\n0.5,-3,4\n",
           ",400,410\n0,1,2.5\n1,-3,4\n",
           "2024-01-05\na,b\n1,2.5\n-3,4\n",
           "Unnamed: 0,a,b\n0,1,2.5\n1,-3,4\n",
           "a,b\nTRUE,2.5\n-3,4\n",
           "\"a\" \"b\"\n\"1\" 1 2.5\n\"2\" -3 4\n",
           "a\tb\nMazda\t1\t2.5\nFiat\t-3\t4\n",
           "speed,time\nm/s,s\n1,2.5\n-3,4\n",
           ",left,left\n,a,b\nkey,,\n0,1,2.5\n1,-3,4\n",
       }) {
    const auto table = read(text);
    EXPECT_EQ(table.shape, (Shape{2, 2})) << text;
    EXPECT_THAT(table.values, testing::ElementsAre(1, 2.5, -3, 4)) << text;
  }
}

TEST_F(Csv, AByteOrderMarkDoesNotMakeAHeader) {
  EXPECT_THAT(read("\uFEFF3,4").values, testing::ElementsAre(3, 4));
}

TEST_F(Csv, OnlyAByteOrderMarkNamesUtf16) {
  const std::u16string text = u"\uFEFFGröße\t\U0001F600\r\n1\t2,5\r\n";
  std::string bytes{reinterpret_cast<const char*>(text.data()), 2 * text.size()};
  for (int order = 0; order < 2; ++order) {
    EXPECT_THAT(read(bytes, {.columns = {"\U0001F600", "größe"}}).values,
                testing::ElementsAre(2.5, 1));
    EXPECT_ERROR(read(bytes.substr(2)), InvalidArgument, "UTF-16");
    for (std::size_t i = 0; i < bytes.size(); i += 2) std::swap(bytes[i], bytes[i + 1]);
  }
}

TEST_F(Csv, NumbersInAnEightBitCodePageAreRead) {
  const std::string_view text = "L\xE4nge;B\n1,5;2\n";
  EXPECT_THAT(read(text).values, testing::ElementsAre(1.5, 2));
  EXPECT_THAT(read(text, {.columns = {"b", "0"}}).values, testing::ElementsAre(2, 1.5));
  EXPECT_ERROR(read(text, {.columns = {"Länge"}}), InvalidArgument,
               "are L\\xe4nge, B; the header is not UTF-8");
}

TEST_F(Csv, ALineOfYearsOrWavelengthsNeedsTheHeaderSaid) {
  const std::string rows = "0.7,0.2,0.4,0.1\n0.3,0.9,0.2,0.6\n";
  for (const char* line :
       {"2019,2020,2021,2022\n", "380.25,390.25,400.25,410.25\n", "4000,3990,3980,3970\n"}) {
    EXPECT_ERROR(read(line + rows), InvalidArgument, "if this line is a header");
    EXPECT_EQ(read(line + rows, {.header = true}).shape, (Shape{2, 4}));
    EXPECT_EQ(read(line + rows, {.header = false}).shape, (Shape{3, 4}));
  }
  EXPECT_EQ(read("0.1,0.2,0.3,0.5\n" + rows).shape, (Shape{3, 4}));
}

TEST_F(Csv, EvenStepsAboveManyRowsNeedTheHeaderSaid) {
  std::mt19937_64 random{3};
  for (const auto& [line, width] : {std::pair{"450,550,650,750,850", 5},
                                    {"2019,2020,2021,2022", 4},
                                    {"400.5,402.5,404.5,406.5,408.5,410.5", 6}}) {
    std::string text = line;
    for (int i = 0; i < 100 * width; ++i)
      text += (i % width == 0 ? '\n' : ',') + std::to_string(random() % 4096);
    EXPECT_ERROR(read(text), InvalidArgument, "if this line is a header") << line;
  }
}

TEST_F(Csv, WhatMayBeAHeaderOrARowIsNeitherUnasked) {
  for (const char* text :
       {"400,500,600\n95.2,101.5,88\n90,120.5,80\n", "400.5,402.5\n.1,.2\n.4,.3\n",
        "pop,pop\n2019,2020\n1.5,2.5\n", ",g,g,h\n,2019,2020,2019\n0,3,4,1\n"})
    EXPECT_ERROR(read(text), InvalidArgument, "is unlike the rows below it") << text;
  for (const char* line : {"<0.1,<0.2", "5%,4%", "$3,$4", "n.d.,n.d.", "error,error"})
    EXPECT_ERROR(read(std::string{"a,b\n"} + line + "\n3,4\n"), InvalidArgument, "line 2") << line;
}

TEST_F(Csv, RowsThatResembleAHeaderAreRead) {
  for (const char* text :
       {"0,1,5\n0.1,1.05,4.9\n0.2,1.1,4.7\n", "5,3,1\n4.9,3.1,1.4\n4.7,3.2,1.3\n",
        "a,b,c\nm2,1/s,%\n1,2,3\n4,5,6\n7,8,9\n",
        "\"Export\"\n\"0.5\",\"3\",\"1\"\n\"0.7\",\"4\",\"1\"\n\"0.2\",\"1\",\"5\"\n",
        "\"\",\"a\",\"b\",\"c\"\n\"x\",3,4,1\n\"y\",4,3,1\n\"z\",1,1,1\n"})
    EXPECT_EQ(read(text).shape, (Shape{3, 3})) << text;
  EXPECT_EQ(read("\"Export\"\n\"0.5\",\"3\"\n\"0.7\",\"4\"\n", {.header = false}).shape,
            (Shape{2, 2}));
}

TEST_F(Csv, RandomRowsAreNeverTakenForAHeader) {
  std::mt19937_64 random{17};
  std::normal_distribution<double> normal;
  for (int trial = 0; trial < 200; ++trial) {
    const Shape shape{8 + trial % 5, 1 + trial % 7};
    std::string text;
    for (std::int64_t i = 1; i <= shape.rows * shape.cols; ++i)
      text += std::to_string(normal(random)) + (i % shape.cols == 0 ? '\n' : ',');
    EXPECT_EQ(read(text).shape, shape) << text;
  }
}

TEST_F(Csv, OptionsSettleWhatIsUnclear) {
  using testing::ElementsAre;
  EXPECT_THAT(read("0,1,2\n5,6,7\n", {.header = true}).values, ElementsAre(5, 6, 7));
  EXPECT_THAT(read("0,1,2\n5,6,7\n", {.header = false}).values, ElementsAre(0, 1, 2, 5, 6, 7));
  EXPECT_THAT(read("x\n1,5\n", {.decimal = ','}).values, ElementsAre(1.5));
  EXPECT_THAT(read("1.234;2\n", {.decimal = ','}).values, ElementsAre(1234, 2));
  EXPECT_THAT(read("1.234;2\n", {.decimal = '.'}).values, ElementsAre(1.234, 2));
  EXPECT_THAT(read("1.234;2,5\n", {}).values, ElementsAre(1234, 2.5));
  EXPECT_THAT(read("\"1,234.5\",\"2,000\"\n", {}).values, ElementsAre(1234.5, 2000));
}

TEST_F(Csv, MissingValuesFollowThePolicy) {
  const std::string_view text = "a,b\n1,\n2,3\nNA,nan\n4,5\n";
  EXPECT_THAT(read(text, {.nulls = Nulls::zero}).values,
              testing::ElementsAre(1, 0, 2, 3, 0, 0, 4, 5));
  EXPECT_THAT(read(text, {.nulls = Nulls::drop}).values, testing::ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(read("a\n1\n\n\"\"\n2\n\n\n", {.nulls = Nulls::zero}).values,
              testing::ElementsAre(1, 0, 0, 2));
  EXPECT_THAT(read("a,b\n1,2\n,\n,\n3,4\n,\n", {.nulls = Nulls::zero}).values,
              testing::ElementsAre(1, 2, 0, 0, 0, 0, 3, 4));
  EXPECT_ERROR(read("a,b\n1,\n", {.nulls = Nulls::drop}), InvalidArgument, "none is left");
}

TEST_F(Csv, AFirstRowOfMissingValuesIsNoHeader) {
  for (const std::string_view text : {"full name,a,b\nAl,NA,NA\nBo,1,2\n",
                                      "full name,a,b\nAl,,\nBo,1,2\n", "Al,NA,NA\nBo,1,2\n"}) {
    EXPECT_THAT(read(text, {.exclude = {"0"}, .nulls = Nulls::zero}).values,
                testing::ElementsAre(0, 0, 1, 2))
        << text;
  }
}

TEST_F(Csv, QuotesAndLinesAreFollowedFromBlockToBlock) {
  constexpr int rows = 100000;
  std::string text = "n,note\r\n";
  for (int row = 0; row < rows; ++row) {
    text +=
        std::to_string(row) + (row % 2 == 0 ? ",\"a \"\"b\"\",\n7,c\"\r\n" : ",a 5\" disk\r\n\r\n");
  }
  std::vector<double> counting(rows);
  std::iota(counting.begin(), counting.end(), 0);
  EXPECT_TRUE(read(text, {.columns = {"n"}}).values == counting);
  EXPECT_ERROR(read(text + "x,y", {.columns = {"n"}}), InvalidArgument,
               "row 100000 (line 200002): 'x'");
}

TEST_F(Csv, RefusesWhatExceedsItsLimits) {
  EXPECT_ERROR(read(std::string((64 << 20) + 10, '1')), InvalidArgument,
               "a line is longer than 64.0 MiB");
}

TEST_F(Csv, NumbersKeepEveryBit) {
  EXPECT_THAT(
      read("0.1,4.9406564584124654e-324,1e-400,1e400,-inf,NaN\n").values,
      testing::ElementsAre(0.1, 4.9406564584124654e-324, 0, HUGE_VAL, -HUGE_VAL, testing::IsNan()));
}

TEST_F(Csv, ChoosesColumns) {
  const std::string_view text = "a,kind,b\n1,cat,2\n3,dog,4\n";
  EXPECT_THAT(read(text, {.exclude = {"kind"}}).values, testing::ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(read(text, {.columns = {"b", "0"}}).values, testing::ElementsAre(2, 1, 4, 3));
  EXPECT_THAT(read("1,cat\n2,dog\n", {.exclude = {"1"}}).values, testing::ElementsAre(1, 2));
  EXPECT_THAT(read("0,1,label\n5,6,7\n", {.exclude = {"label"}}).values,
              testing::ElementsAre(5, 6));
  EXPECT_THAT(read(",0,1\n0,5,6\n", {.exclude = {"0"}}).values, testing::ElementsAre(6));
  EXPECT_THAT(read(",0,1\nx,5,6\n", {.exclude = {"Unnamed: 0"}}).values,
              testing::ElementsAre(5, 6));
  EXPECT_THAT(read("a,tags\n1,10|20|30\n3,50|60|70\n", {.exclude = {"1"}}).values,
              testing::ElementsAre(1, 3));
  EXPECT_ERROR(read("0,1,label\n5,6,7\n", {.exclude = {"2"}}), InvalidArgument,
               "if this line is a header, say --header yes");
  EXPECT_THAT(read("Größe,B\n1,2\n", {.columns = {"b", "GRÖßE"}}).values,
              testing::ElementsAre(2, 1));
  EXPECT_THAT(read(text, {.columns = {"-1", "-3"}}).values, testing::ElementsAre(2, 1, 4, 3));
  EXPECT_ERROR(read(text, {.columns = {"-4"}}), InvalidArgument, "no column '-4'");
  EXPECT_THAT(read("# a,b\n1,2\n", {.columns = {"b"}}).values, testing::ElementsAre(2));
  EXPECT_ERROR(read(text, {.exclude = {"knid"}}), InvalidArgument,
               "no column 'knid'; the columns are a, kind, b");
  EXPECT_ERROR(read("a\n1\n", {.exclude = {"a"}}), InvalidArgument, "every column is excluded");
}

TEST_F(Csv, NamesThePlaceAndCauseOfBadContent) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "table.csv: the file is empty"},
           {"\n \n", "the file is empty"},
           {"a,b\n", "the table has no rows"},
           {"a,b\n1,2\n\n3\n", "row 1 (line 4): wrong width: 1 value where the first line has 2"},
           {"1,2\n3,4,5\n", "row 1 (line 2): wrong width"},
           {"a,b\n1,\n", "row 0 (line 2): column b has no value; use --nulls zero or --nulls drop"},
           {"a,kind\n1,cat\n", "--exclude kind"},
           {"1,2x\n3,4\n", "row 0 (line 1): '2x' in column 1 is not a number"},
           {"1,5;2\n2.5;3\n",
            "row 1 (line 2): '2.5' in column 0 is not a number where the decimal mark is ','"},
           {"1.234;2\n",
            "row 0 (line 1): '1.234' in column 0 has a decimal mark or one for thousands"},
           {"1,234\t2\n", "say which with --decimal . or --decimal ,"},
           {"x\n1,5\n2,5\n", "line 1 has one name, but line 2 has 2 values"},
           {"0,1,2\n0.5,0.25,1\n", "line 1 counts from 0"},
           {",a\ncat,1\n", "--exclude 0"},
           {"a,b\nfoo,5\n1,2\n", "row 0 (line 2): 'foo' in column a"},
           {"a,b\n#DIV/0!,#N/A\n1,2\n", "row 0 (line 2)"},
           {"\"\"\n7\n8\n", "row 0 (line 1): column 0 has no value"},
           {"{\"a\":1,\"b\":2}\n{\"a\":3,\"b\":4}\n", "JSON Lines"},
           {"a,b\x1B[31m\n1,cat\n", "in column b\\x1b[31m"},
           {"a,it's `x`\n1,cat\n", R"(--exclude 'it'\''s `x`')"},
           {"NA,NA\n3,4\n", "row 0 (line 1): column 0 has no value"},
           {"index\n1\n\n2\n", "row 1 (line 3): the line is blank"},
           {"a,b\n1,\"2\n", "row 0 (line 2): a quotation never ends"},
           {"a,b\n1,\"2\n3,\"4\n", "row 0 (line 2): text follows a closing quote"},
           {"\xFF\xFE"
            "1",
            "starts as UTF-16LE, but is damaged or truncated"},
           {"\x1F\x8B\x08", "the gzip data is truncated"},
           {std::string{"1,2\0", 4}, "it holds zero bytes"},
       }) {
    const std::string& content = text;
    EXPECT_ERROR(read(content), InvalidArgument, message);
  }
}

TEST_F(Csv, NamesAFileThatCannotBeRead) {
  EXPECT_ERROR(read_table(folder.path("absent.csv")), FileError, "absent.csv: No such file");
  EXPECT_ERROR(read_table(folder.path(".")), InvalidArgument, "the folder holds no files");
}

}  // namespace
}  // namespace qferry::test
