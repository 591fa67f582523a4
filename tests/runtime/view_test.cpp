#include <numeric>

#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(ViewParts);

TEST_P(ViewParts, ShowTheSameMemory) {
  Rows<float> counting{{3, 4}};
  std::iota(counting.values.begin(), counting.values.end(), 0.0F);
  const Array array{stream, counting};
  const View whole = array;
  const auto values_in = [&](const ConstView& part) {
    const HostArray host = Array{Stream{device}, part}.to_host();
    return std::vector(host.values<float>().begin(), host.values<float>().end());
  };
  EXPECT_THAT(values_in(whole.rows(1, 2).columns(2, 2)), testing::ElementsAre(6, 7, 10, 11));
  EXPECT_THAT(values_in(whole.columns(1, 3).diagonal()), testing::ElementsAre(1, 6, 11));
  EXPECT_THAT(values_in(whole.rows(3, 0).diagonal()), testing::IsEmpty());

  static_cast<void>(copy_into(stream, Rows<float>{{3, 1}, {-1, -2, -3}}, whole.diagonal()));
  EXPECT_THAT(values_in(whole.rows(1, 1)), testing::ElementsAre(4, -2, 6, 7));
}

TEST(ViewEdges, AreNotPassed) {
  const Rows<float> rows{{3, 4}};
  const ConstView view = rows;
  EXPECT_THROW(static_cast<void>(view.rows(2, 2)), InvalidArgument);
  EXPECT_THROW(static_cast<void>(view.rows(-1, 1)), InvalidArgument);
  EXPECT_THROW(static_cast<void>(view.columns(1, -1)), InvalidArgument);
  EXPECT_THROW(static_cast<void>(view.columns(1, INT64_MAX)), InvalidArgument);
}

}  // namespace
}  // namespace qferry::test
