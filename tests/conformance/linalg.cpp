// Batches of matrices are stacked, and made from factors that are known.
#include <algorithm>

#include "tests/conformance/entry.hpp"

namespace qferry::test {
namespace {

/// Lower triangles whose products are exact in float32.
Values random_factors(std::mt19937_64& random, std::int64_t count, std::int64_t order,
                      DType dtype) {
  return values_of({count * order, order}, dtype, [&](auto row, auto col) {
    const auto step = static_cast<double>(random() % 5);
    return row % order == col ? 4 + step : row % order > col ? (step - 2) / 8 : 0;
  });
}

/// Entry (row, col) of L L^T, for the factor that `row` lies in.
double product_at(const Values& factors, std::int64_t row, std::int64_t col) {
  const Complex128* left = factors.row(row).data();
  const Complex128* right = factors.row(row - row % factors.shape.cols + col).data();
  double sum = 0;
  for (std::int64_t k = std::min(row % factors.shape.cols, col); k >= 0; --k)
    sum += left[k].real() * right[k].real();
  return sum;
}

std::int64_t count_in(const ConstView& squares) {
  return squares.shape().rows / squares.shape().cols;
}

/// The second input is the right result, which the call does not read.
Entry factor_entry(std::int64_t order) {
  return {.name = "cholesky_" + std::to_string(order),
          .inputs =
              [=](auto& random, auto count, DType dtype) {
                const Values factors = random_factors(random, count, order, dtype);
                const auto product = [&](auto row, auto col) {
                  return product_at(factors, row, col);
                };
                return Inputs{values_of(factors.shape, dtype, product), factors};
              },
          .reference = [](const Inputs& in) { return in[1]; },
          .run_into =
              [](const Stream& stream, const Views& in, const View& out) {
                const std::int64_t count = count_in(in[0]);
                return cholesky_into(stream, {in[0], count}, {out, count},
                                     Array{stream, {count, 1}, DType::int32});
              },
          .bad_row = nullptr};
}

Entry ridge_entry(std::int64_t order) {
  Entry entry = factor_entry(order);
  entry.name = "cholesky_ridge_" + std::to_string(order);
  entry.inputs = [=, plain = entry.inputs](auto& random, auto count, DType dtype) {
    Inputs in = plain(random, count, dtype);
    for (std::int64_t row = 0; row < count * order; ++row) in[0].at(row, row % order) -= 2;
    return in;
  };
  entry.run_into = [](const Stream& stream, const Views& in, const View& out) {
    const std::int64_t count = count_in(in[0]);
    return cholesky_into(stream, {in[0], count}, {out, count},
                         Array{stream, {count, 1}, DType::int32}, Triangle::lower, 2);
  };
  return entry;
}

Entry in_place_entry(std::int64_t order) {
  Entry entry = factor_entry(order);
  entry.name = "cholesky_in_place_" + std::to_string(order);
  entry.reference = [=](const Inputs& in) {
    return values_of(in[0].shape, in[0].dtype, [&](auto row, auto col) {
      return in[row % order >= col ? 1 : 0].row(row)[col];
    });
  };
  entry.run_into = [](const Stream& stream, const Views& in, const View& out) {
    const Completion copied = copy_into(stream, in[0], out);
    static_cast<void>(cholesky(stream, {out, count_in(out)}));
    stream.sync();
    return copied;
  };
  return entry;
}

/// The third input is the solution.
Entry solve_entry(std::int64_t order) {
  return {
      .name = "cholesky_solve_" + std::to_string(order),
      .inputs =
          [=](auto& random, auto count, DType dtype) {
            const Values factors = random_factors(random, count, order, dtype);
            const Values solution = random_values(random, {count * order, 2}, dtype);
            const auto side = [&](auto row, auto col) {
              Complex128 sum = 0;
              for (std::int64_t k = 0; k < order; ++k)
                sum += product_at(factors, row, k) * solution.row(row - row % order + k)[col];
              return sum;
            };
            return Inputs{factors, values_of(solution.shape, dtype, side), solution};
          },
      .reference = [](const Inputs& in) { return in[2]; },
      .run_into =
          [](const Stream& stream, const Views& in, const View& out) {
            static_cast<void>(copy_into(stream, in[1], out));
            const std::int64_t count = count_in(in[0]);
            // No rows tell nothing of the order.
            const Matrices sides =
                count > 0
                    ? Matrices{out, count}
                    : Matrices{
                          View{nullptr, out.dtype(), {in[0].shape().cols, 2}, {2, 1}, std::nullopt},
                          0, 0};
            return cholesky_solve(stream, {in[0], count}, sides);
          },
      .bad_row = "matrix 0 is not positive definite"};
}

Entry logdet_entry(std::int64_t order) {
  return {
      .name = "cholesky_logdet_" + std::to_string(order),
      .inputs = [=](auto& random, auto count,
                    DType dtype) { return Inputs{random_factors(random, count, order, dtype)}; },
      .reference =
          [=](const Inputs& in) {
            return values_of({in[0].shape.rows / order, 1}, in[0].dtype,
                             [&](auto matrix, auto /*col*/) {
                               long double determinant = 1;
                               for (std::int64_t k = 0; k < order; ++k)
                                 determinant *= std::norm(in[0].row(matrix * order + k)[k]);
                               return static_cast<double>(std::log(determinant));
                             });
          },
      .run =
          [](const Stream& stream, const Views& in) {
            return cholesky_logdet(stream, {in[0], count_in(in[0])});
          },
      .bad_row = "matrix 0 is not positive definite"};
}

std::vector<Entry> entries_of_linalg() {
  std::vector<Entry> entries;
  // The larger goes to a library, or on a GPU to the kernel for large batches.
  for (const std::int64_t order : {5, 66}) {
    for (const auto make : {factor_entry, ridge_entry, in_place_entry, solve_entry, logdet_entry})
      entries.push_back(make(order));
  }
  return entries;
}

const Entries linalg_entries{entries_of_linalg};

}  // namespace
}  // namespace qferry::test
