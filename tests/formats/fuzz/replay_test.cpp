#include "tests/formats/fuzz/exercise.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

TEST(TableFuzz, RandomTextGivesTheSameRowsInPiecesOfAnySize) {
  const std::array words{"1",  "2.5", ",", ",", "\n", "\n", "\r\n",
                         "\r", "\"",  " ", ";", "\t", "a",  "# "};
  std::mt19937_64 random{5};
  for (int trial = 0; trial < 500; ++trial) {
    std::string input(1, static_cast<char>(random()));
    for (int i = 0; i < 12; ++i)
      input += random() % 3 == 0 ? words.at(random() % words.size()) : "3,4,5\n";
    EXPECT_NO_THROW(exercise_csv(input)) << testing::PrintToString(input);
  }
}

TEST(TableFuzz, AWordThatStartsAsNanIsNotReadPastItsEnd) {
  for (const std::size_t length : {6, 300, 1100}) {
    std::string word = "nanny";
    word.resize(length, 'e');
    EXPECT_NO_THROW(exercise_csv('(' + word + ",2\n0"));
  }
}

}  // namespace
}  // namespace qferry::test
