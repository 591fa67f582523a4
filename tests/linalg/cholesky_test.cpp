#include <thread>

#include "qferry/qferry.h"
#include "tests/linalg/support.hpp"
#include "tests/support/gate.hpp"

namespace qferry::test {
namespace {

using testing::ElementsAre;

QFERRY_SUITE_ON_EACH_DEVICE(Cholesky);

/// Matrices with known factors, of which only one triangle is set.
struct Problem {
  Problem(std::mt19937_64& random, std::int64_t order, std::int64_t count, Steps steps,
          Triangle half)
      : matrices{{order, order}, count, steps}, triangle{half} {
    for (std::int64_t index = 0; index < count; ++index)
      factors.push_back(random_factor(random, order));
    fill(square_of);
  }

  double& at(std::int64_t index, std::int64_t row, std::int64_t col) {
    return triangle == Triangle::lower ? matrices.at(index, row, col)
                                       : matrices.at(index, col, row);
  }

  template <class Entry>
  void fill(const Entry& entry) {
    for (std::int64_t index = 0; index < matrices.count; ++index) {
      for (std::int64_t row = 0; row < matrices.shape.rows; ++row) {
        for (std::int64_t col = 0; col <= row; ++col)
          at(index, row, col) = entry(factors[index], row, col);
      }
    }
  }

  [[nodiscard]] Problem factored() const {
    Problem done = *this;
    done.fill([](const Rows<double>& factor, auto row, auto col) { return factor.row(row)[col]; });
    return done;
  }

  std::vector<double> factor(const Stream& stream, DType dtype, bool on_host = false) {
    std::vector<double> info;
    matrices.lend(stream, dtype, on_host, [&](const Matrices& batch) {
      info = read_reals(cholesky(stream, batch, triangle)).values;
    });
    return info;
  }

  Laid matrices;
  Triangle triangle;
  std::vector<Rows<double>> factors;
};

/// Markers must be exact.
testing::AssertionResult is_near(const Laid& actual, const Laid& expected, DType dtype) {
  for (std::size_t i = 0; i < expected.memory.values.size(); ++i) {
    const double want = expected.memory.values[i];
    if (std::abs(actual.memory.values[i] - want) <= (want == Laid::marker ? 0 : real_bound(dtype)))
      continue;
    return testing::AssertionFailure()
           << dtype << ": element " << i << " is " << actual.memory.values[i] << ", not " << want;
  }
  return testing::AssertionSuccess();
}

/// Solves for known small whole numbers.
void expect_solution(const Stream& stream, Problem problem, Laid sides, DType dtype, bool on_host) {
  Laid expected = sides;
  const auto [order, cols] = sides.shape;
  for (std::int64_t index = 0; index < sides.count; ++index) {
    const Rows<double>& factor = problem.factors[index % problem.matrices.count];
    const auto solution = [&](std::int64_t row, std::int64_t col) {
      return static_cast<double>((row * row + 2 * col + index) % 3 - 1);
    };
    for (std::int64_t row = 0; row < order; ++row) {
      for (std::int64_t col = 0; col < cols; ++col) {
        expected.at(index, row, col) = solution(row, col);
        sides.at(index, row, col) = 0;
      }
      for (std::int64_t k = 0; k < order; ++k) {
        const double entry = square_of(factor, row, k);
        for (std::int64_t col = 0; col < cols; ++col)
          sides.at(index, row, col) += entry * solution(k, col);
      }
    }
  }
  problem.factored().matrices.lend(stream, dtype, on_host, [&](const Matrices& factors) {
    sides.lend(stream, dtype, on_host, [&](const Matrices& batch) {
      cholesky_solve(stream, factors, batch, problem.triangle).wait();
    });
  });
  EXPECT_TRUE(is_near(sides, expected, dtype)) << sides.shape;
}

Steps row_major(std::int64_t order) { return layouts_of({order, order}, 1)[0]; }

TEST_P(Cholesky, OnBothSidesOfEveryKernelSwitch) {
  for (const std::int64_t order : {1, 2, 4, 5, 8, 9, 16, 17, 31, 32, 33, 47, 64, 65, 130}) {
    const std::int64_t count = 128 / order + 2;
    for (const DType dtype : real_types) {
      Problem problem{random, order, count, row_major(order), Triangle::lower};
      EXPECT_EQ(problem.factor(stream, dtype), std::vector(count, 0.0));
      EXPECT_TRUE(is_near(problem.matrices, problem.factored().matrices, dtype)) << order;
    }
  }
}

TEST_P(Cholesky, BatchesOfHundredsOfRows) {
  if (!is_gpu(device)) GTEST_SKIP() << "only a GPU has kernels of its own for these";
  for (const auto& [order, count] :
       {std::pair{65, 1}, {128, 2}, {256, 4}, {257, 4}, {257, 5}, {512, 8}, {513, 9}}) {
    const Problem given{random, order, count, layouts_of({order, order}, count)[count % 2],
                        Triangle::lower};
    for (const DType dtype : real_types) {
      Problem problem = given;
      EXPECT_EQ(problem.factor(stream, dtype), std::vector(count, 0.0));
      EXPECT_TRUE(is_near(problem.matrices, given.factored().matrices, dtype)) << order;
    }
    if (order < 513)
      expect_solution(stream, given, {{order, 5}, count, layouts_of({order, 5}, count)[0]},
                      DType::float64, false);
  }
}

TEST_P(Cholesky, InAnyLayoutTouchesOnlyItsTriangle) {
  for (const std::int64_t order : {7, 40, 66, 129}) {
    for (const Steps& steps : layouts_of({order, order}, 2)) {
      for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
        const Problem given{random, order, 2, steps, triangle};
        for (const bool on_host : {false, true}) {
          Problem problem = given;
          EXPECT_THAT(problem.factor(stream, DType::float32, on_host), ElementsAre(0, 0));
          EXPECT_TRUE(is_near(problem.matrices, given.factored().matrices, DType::float32))
              << order << ", " << steps.name << ", on the host: " << on_host;
        }
      }
    }
  }
}

TEST_P(Cholesky, AFailedMatrixSetsItsOwnInfoAndSparesTheRest) {
  for (const std::int64_t order : {4, 20, 64, 70, is_gpu(device) ? 449 : 65}) {
    for (const DType dtype : real_types) {
      Problem problem{random, order, 7, row_major(order), Triangle::upper};
      problem.at(1, 2, 2) = -1;
      problem.at(2, order - 1, 1) = NAN;
      problem.at(3, 0, 0) = 0;
      problem.at(4, 1, 1) = INFINITY;
      problem.at(5, 0, 0) = NAN;
      EXPECT_THAT(problem.factor(stream, dtype), ElementsAre(0, 3, order, 1, 2, 1, 0));
      problem.matrices.lend(stream, dtype, false, [&](const Matrices& factors) {
        const auto logs = read_reals(cholesky_logdet(stream, factors)).values;
        for (int index = 0; index < 7; ++index) EXPECT_EQ(std::isnan(logs[index]), index % 6 != 0);
      });
      Problem expected = problem.factored();
      for (std::int64_t i = order * order; i < 6 * order * order; ++i) {
        double& value = expected.matrices.memory.values[i];
        if (value != Laid::marker) value = problem.matrices.memory.values[i] = 0;
      }
      EXPECT_TRUE(is_near(problem.matrices, expected.matrices, dtype)) << order;
    }
  }
}

TEST_P(Cholesky, SolvesWithAFactorForEachOrOneForAll) {
  for (const std::int64_t order : {1, 3, 8, 13, 32, 33, 64, 65}) {
    for (const std::int64_t cols : {1, 11}) {
      const std::int64_t count = order < 32 ? 35 : 2;
      const Laid sides{{order, cols}, count, layouts_of({order, cols}, count)[0]};
      expect_solution(stream, {random, order, count, row_major(order), Triangle::lower}, sides,
                      cols == 1 ? DType::float32 : DType::float64, false);
      expect_solution(stream, {random, order, 1, row_major(order), Triangle::upper}, sides,
                      cols == 1 ? DType::float64 : DType::float32, false);
    }
  }
}

TEST_P(Cholesky, SolvesALargeSystemForAnyNumberOfColumns) {
  if (!is_gpu(device)) GTEST_SKIP() << "only a GPU chooses by the number of columns";
  int turn = 0;
  for (const auto& [order, cols] : {std::pair{513, 2},
                                    {576, 7},
                                    {530, 3},
                                    {515, 5},
                                    {520, 9},
                                    {140, 64},
                                    {140, 65},
                                    {70, 66}}) {
    SCOPED_TRACE(testing::Message{} << order << " rows, " << cols << " columns");
    const Triangle triangle = ++turn % 2 == 0 ? Triangle::lower : Triangle::upper;
    const std::int64_t count = order == 530 ? 2 : 1;
    expect_solution(stream,
                    {random, order, count, layouts_of({order, order}, count)[turn % 5], triangle},
                    {{order, cols}, count, layouts_of({order, cols}, count)[(turn + 3) % 5]},
                    real_types[turn / 2 % 2], false);
  }
}

TEST_P(Cholesky, ASolveRefusesAnUpperFactorThatWasNotNamed) {
  const Rows<double> upper{{2, 2}, {2, 1, 0, 2}};
  const Array side{stream, Rows<double>{{2, 1}, {6, 7}}};
  EXPECT_ERROR(cholesky_solve(stream, upper, side).wait(), InvalidArgument, "Triangle::upper");
}

TEST_P(Cholesky, SolvesInAnyPairOfLayouts) {
  int turn = 0;
  for (const std::int64_t order : {6, is_gpu(device) ? 129 : 65}) {
    for (const Steps& of_factors : layouts_of({order, order}, 2)) {
      const std::int64_t cols = order > 65 ? 65 : 3;  // enough for the library
      for (const Steps& of_sides : layouts_of({order, cols}, 2)) {
        SCOPED_TRACE(testing::Message{} << of_factors.name << ", " << of_sides.name);
        const Triangle triangle = ++turn % 2 == 0 ? Triangle::lower : Triangle::upper;
        expect_solution(stream, {random, order, 2, of_factors, triangle},
                        {{order, cols}, 2, of_sides}, DType::float64, turn % 3 == 0);
      }
    }
  }
}

TEST_P(Cholesky, LogDeterminantsDoNotOverflow) {
  for (const std::int64_t order : {1, 5, 300}) {
    Laid factors{{order, order}, 3, layouts_of({order, order}, 3)[1]};
    for (std::int64_t k = 0; k < 3 * order; ++k)
      factors.at(k % 3, k / 3, k / 3) = std::ldexp(1, static_cast<int>(k % 3 - 1) * 100);
    for (const DType dtype : real_types) {
      factors.lend(stream, dtype, order == 5, [&](const Matrices& batch) {
        const auto logs = read_reals(cholesky_logdet(stream, batch)).values;
        const double size = 200 * std::numbers::ln2 * static_cast<double>(order);
        for (int index = 0; index < 3; ++index)
          EXPECT_NEAR(logs[index], (index - 1) * size, size * real_bound(dtype));
      });
    }
  }
}

TEST_P(Cholesky, ArraysAreOrderedAcrossStreamsAndMayBeDropped) {
  for (const std::int64_t order : {3, 130}) {
    Rows<double> twice{{2 * order, order}};
    for (std::int64_t row = 0; row < 2 * order; ++row) twice.at(row, row % order) = 4;
    const Array source{stream, twice};
    const Array ones{stream, Rows<double>{{2 * order, 1}, std::vector(2 * order, 1.0)}};
    const Stream factoring{device};
    const Stream solving{device};
    // Loading a library, or its kernels, may wait for the device.
    for (const bool is_gated : {false, true}) {
      std::optional<Gate> gate;
      if (is_gated) gate.emplace(stream);
      const Array sides{stream, ones};
      {
        const Array matrices{stream, source};
        static_cast<void>(cholesky(factoring, {matrices, 2}));
        static_cast<void>(cholesky_solve(solving, {matrices, 2}, {sides, 2}));
      }
      EXPECT_TRUE(!is_gated || is_held(solving));
      gate.reset();
      EXPECT_THAT(read_reals(sides).values, testing::Each(testing::DoubleNear(0.25, 1e-15)));
    }
  }
}

TEST_P(Cholesky, ThreadsFactorOnTheirOwnStreamsAtOnce) {
  const Problem given{random, 90, 1, row_major(90), Triangle::lower};
  const Laid expected = given.factored().matrices;
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([&] {
      for (int round = 0; round < 4; ++round) {
        Problem problem = given;
        problem.factor(Stream{device}, DType::float64);
        EXPECT_TRUE(is_near(problem.matrices, expected, DType::float64));
      }
    });
  }
}

TEST_P(Cholesky, RightSidesMayBeABlockOfTheFactorsOwnMatrix) {
  std::array<double, 6> both{2, 0, 8, 0, 4, 32};
  const View factor = host_view(both.data(), {2, 2}, Strides{3, 1});
  cholesky_solve(stream, factor, host_view(&both[2], {2, 1}, Strides{3, 1})).wait();
  EXPECT_THAT(both, ElementsAre(2, 0, 2, 0, 4, 2));
  EXPECT_ERROR(cholesky_solve(stream, factor, host_view(&both[1], {2, 1}, Strides{3, 1})),
               InvalidArgument, "overlap the factors");
}

TEST_P(Cholesky, RefusesWhatDoesNotSuit) {
  const Array square{stream, {4, 4}, DType::float32};
  const Array tall{stream, {6, 2}, DType::float32};
  EXPECT_ERROR(cholesky(stream, tall), InvalidArgument, "must be square, not 6 x 2");
  EXPECT_ERROR(cholesky(stream, {tall, 4}), InvalidArgument, "4 matrices cannot share 6 rows");
  EXPECT_ERROR(cholesky(stream, {square, 2, 16}), InvalidArgument, "no matrix can follow");
  EXPECT_ERROR(cholesky(stream, Array(stream, {2, 2}, DType::complex64)), InvalidArgument,
               "float32 or float64, not complex64");
  EXPECT_ERROR(cholesky_solve(stream, square, tall), InvalidArgument, "with 4 rows, not 6 x 2");
  EXPECT_ERROR(cholesky_solve(stream, square, Array(stream, {4, 1}, DType::float64)),
               InvalidArgument, "not 4 x 1 float64");
  EXPECT_ERROR(cholesky_solve(stream, {tall, 3}, {square, 2}), InvalidArgument, "3 factors for 2");
  std::array<float, 32> values{};
  EXPECT_ERROR(cholesky(stream, host_view(values.data(), {4, 4}, Strides{1, 3})), InvalidArgument,
               "a leading dimension is at least");
  EXPECT_ERROR(cholesky(stream, {host_view(values.data(), {4, 4}), 2, 15}), InvalidArgument,
               "overlap");

  const Array none{stream, {0, 0}, DType::float64};
  EXPECT_THAT(read_reals(cholesky(stream, {none, 2})).values, ElementsAre(0, 0));
  EXPECT_THAT(read_reals(cholesky_logdet(stream, none)).values, ElementsAre(0));
  EXPECT_EQ(cholesky(stream, {Array(stream, {0, 3}, DType::float64), 0}).shape(), (Shape{0, 1}));
}

TEST_P(Cholesky, TheCInterfaceNamesEachMistakeWithAPointer) {
  if (device.is_cpu()) GTEST_SKIP() << "the host knows neither whose a pointer is nor its extent";
  const Array matrix{stream, Rows<double>{{2, 2}, {4, 2, 99, 10}}};
  const auto access = matrix.access<double>(stream);
  double* pointer = access.data();
  std::int32_t info = -1;
  const auto error_of = [&](std::int64_t n, void* a, std::int64_t lda) -> std::string {
    const int status = qferry_cholesky(device.name().c_str(), stream.native_handle(),
                                       QFERRY_FLOAT64, 'L', n, a, lda, 0, 1, &info);
    EXPECT_THAT(status, testing::AnyOf(QFERRY_OK, QFERRY_INVALID_ARGUMENT));
    return status == QFERRY_OK ? "" : qferry_last_error();
  };
  using testing::HasSubstr;
  std::array<double, 4> on_host{};
  EXPECT_THAT(error_of(2, on_host.data(), 2), HasSubstr("a host pointer"));
  EXPECT_THAT(error_of(2, static_cast<void*>(&pointer), 2),
              HasSubstr("address of a device pointer"));
  EXPECT_THAT(error_of(1000, pointer, 1000), HasSubstr("past its allocation: with n = 1000, lda"));
  EXPECT_THAT(error_of(2, pointer, 1 << 20), HasSubstr("with n = 2, lda = 1048576 it spans"));
  EXPECT_EQ(error_of(2, pointer, 2), "");
  EXPECT_EQ(info, 0);
  EXPECT_THAT(read_reals(matrix).values,
              ElementsAre(2, testing::DoubleEq(1), 99, testing::DoubleEq(3)));
}

TEST_P(Cholesky, IntoOtherMemoryNamesEachMistake) {
  const Array room{stream, {3, 2}, DType::float64};
  const Array matrix{stream, Rows<double>{{2, 2}, {4, 2, 2, 10}}};
  const Array info{stream, {1, 1}, DType::int32};
  const View top = View{room}.rows(0, 2);
  EXPECT_ERROR(cholesky_into(stream, matrix, room, info), InvalidArgument, "not 1 of 3 x 2");
  EXPECT_ERROR(cholesky_into(stream, matrix, top, matrix), InvalidArgument, "info is 1 x 1 int32");
  EXPECT_ERROR(cholesky_into(stream, top, View{room}.rows(1, 2), info), InvalidArgument,
               "overlap the matrices in part");
}

}  // namespace
}  // namespace qferry::test
