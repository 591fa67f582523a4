// A result reports the errors of everything that it was made from.
#include <functional>

#include "tests/linalg/support.hpp"

namespace qferry::test {
namespace {

class CarriedErrors : public OnEachDevice {
 protected:
  CarriedErrors() { bad.at(3, 1) = NAN; }

  Rows<double> good = random_samples(random, "angle", 5, 2);
  Rows<double> bad = good;
  Rows<Complex128> cotangents{{5, 4}, std::vector<Complex128>(20, {1, -1})};
};
INSTANTIATE_TEST_SUITE_P(On, CarriedErrors, testing::ValuesIn(tested_devices()), name_after_device);

TEST_P(CarriedErrors, PassThroughAnyChainOfCopies) {
  const auto bad_states = [&] { return encode(stream, bad, Angle{}); };
  const std::vector<std::function<Array()>> makers{
      bad_states,
      [&] { return encode_vjp(stream, bad, cotangents, Angle{}); },
      [&] { return encode_vjp(stream, good, bad_states(), Angle{}); },
      [&] { return fidelity_kernel(stream, bad, Angle{}); },
      [&] { return fidelity_kernel(stream, good, bad, IqpZ{}); },
      [&] { return encode(stream, bad_states(), Amplitude{}); }};
  const std::array places{stream, Stream{device}, Stream{Device::cpu()}};
  for (const auto& make : makers) {
    for (int copies = 0; copies < 4; ++copies) {
      Array result = make();
      for (int i = 0; i < copies; ++i) result = result.to(places.at(random() % places.size()));
      EXPECT_ERROR(result.wait(), BadRow, "row 3");
      EXPECT_ERROR(result.to_host(), BadRow, "row 3");
    }
  }
}

TEST_P(CarriedErrors, ReachAResultInHostMemory) {
  Rows<double> gradients{bad.shape};
  const View target = host_view(gradients.values.data(), gradients.shape);
  EXPECT_ERROR(encode_vjp_into(stream, bad, cotangents, target, Angle{}).wait(), BadRow, "row 3");
  Rows<double> kernel{{5, 5}};
  const View square = host_view(kernel.values.data(), kernel.shape);
  EXPECT_ERROR(fidelity_kernel_into(stream, bad, square, Angle{}).wait(), BadRow, "row 3");
}

TEST_P(CarriedErrors, EndWhenTheWholeArrayIsWrittenAgain) {
  const Array kernel = fidelity_kernel(stream, bad, Angle{});
  fidelity_kernel_into(stream, good, kernel, Angle{}).wait();
  const HostArray copy = kernel.to(stream).to_host();
  EXPECT_EQ(copy.values<double>()[18], 1);
}

TEST_P(CarriedErrors, AFailedFactorIsRaisedByWhatUsesItAndARidgeMendsIt) {
  for (const std::int64_t order : {3, 40, 70}) {
    // The second is all ones, and so has rank 1.
    Rows<double> pair{{2 * order, order}, std::vector(2 * order * order, 1.0)};
    for (std::int64_t i = 0; i < order; ++i) pair.at(i, i) = 2;
    const Rows<double> ones{{2 * order, 1}, std::vector(2 * order, 1.0)};
    const Array failed{stream, pair};
    static_cast<void>(cholesky(stream, Matrices(failed, 2)));
    const Array copy = failed.to(stream);
    const auto names_it = testing::Throws<NotPositiveDefinite>(
        testing::AllOf(testing::Property(&NotPositiveDefinite::matrix, 1),
                       testing::Property(&Error::what, testing::HasSubstr("ridge"))));
    const Array sides{stream, ones};
    EXPECT_THAT([&] { cholesky_solve(stream, ConstMatrices(copy, 2), Matrices(sides, 2)).wait(); },
                names_it);
    EXPECT_THAT([&] { sides.wait(); }, names_it);
    EXPECT_THAT([&] { cholesky_logdet(stream, ConstMatrices(copy, 2)).wait(); }, names_it);

    // All ones and r on the diagonal has the eigenvalues order + r, once, and r.
    const Array mended{stream, pair};
    static_cast<void>(cholesky(stream, Matrices(mended, 2), Triangle::lower, 0.5));
    const HostArray logdet = cholesky_logdet(stream, Matrices(mended, 2)).to_host();
    const auto rows = static_cast<double>(order);
    EXPECT_NEAR(logdet.values<double>()[1], std::log(rows + 0.5) + (rows - 1) * std::log(0.5),
                1e-10);
  }
}

TEST_P(CarriedErrors, AFactorKnowsItsTriangle) {
  const Array factor{stream, Rows<double>{{2, 2}, {9, 3, 3, 5}}};
  static_cast<void>(cholesky(stream, factor, Triangle::upper));
  const Array sides{stream, Rows<double>{{2, 1}, {15, 13}}};
  EXPECT_ERROR(cholesky_solve(stream, factor, sides, Triangle::lower), InvalidArgument,
               "made as upper");
  cholesky_solve(stream, factor.to(stream), sides).wait();
  EXPECT_THAT(read_reals(sides).values, testing::Pointwise(testing::DoubleNear(1e-14), {1.0, 2.0}));
}

}  // namespace
}  // namespace qferry::test
