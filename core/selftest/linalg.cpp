#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "core/selftest/checks.hpp"
#include "qferry/cholesky.hpp"
#include "qferry/encode.hpp"
#include "qferry/error.hpp"
#include "qferry/fidelity.hpp"

namespace qferry::selftest {
namespace {

void check_fidelities(Device device, const Encoding& encoding, Shape shape) {
  const Table samples = Table::random(shape);
  const std::int64_t rows = shape.rows;
  const Numbers states = numbers_in(encode(Stream{Device::cpu()}, samples, encoding));
  const std::int64_t length = std::ssize(states) / rows;
  Table expected{{rows, rows}};
  for (std::int64_t pair = 0; pair < rows * rows; ++pair) {
    std::complex<double> overlap = 0;
    for (std::int64_t k = 0; k < length; ++k)
      overlap += std::conj(states[pair / rows * length + k]) * states[pair % rows * length + k];
    expected.values[pair] = std::norm(overlap);
  }
  const Stream stream{device};
  for (const DType real : {DType::float32, DType::float64}) {
    const Array x = samples.to(stream, real);
    require_close(fidelity_kernel(stream, x, encoding), expected, "of one table");
    require_close(fidelity_kernel(stream, x, x.to(stream), encoding), expected, "of two tables");
  }
}

/// A batch of systems A X = B, made from their answers.
struct Systems {
  Systems(std::int64_t count, std::int64_t order)
      : factors{Table::random({count * order, order})},
        solutions{Table::random({count * order, 2})},
        matrices{factors.shape},
        sides{solutions.shape},
        logs{{count, 1}} {
    for (std::int64_t row = 0; row < count * order; ++row) {
      const std::int64_t own = row % order;
      for (std::int64_t col = 0; col < order; ++col)
        factors.at(row, col) *= col <= own ? 1 / std::sqrt(order) : 0;
      logs.at(row / order, 0) += 2 * std::log(factors.at(row, own) += 3);
    }
    for (std::int64_t row = 0; row < count * order; ++row) {
      const std::int64_t first = row - row % order;
      for (std::int64_t col = 0; col < order; ++col) {
        for (std::int64_t k = 0; k < order; ++k)
          matrices.at(row, col) += factors.at(row, k) * factors.at(first + col, k);
        for (const int side : {0, 1})
          sides.at(row, side) += matrices.at(row, col) * solutions.at(first + col, side);
      }
    }
  }

  Table factors;
  Table solutions;
  Table matrices;
  Table sides;
  Table logs;
};

void check_cholesky(Device device, std::int64_t count, std::int64_t order) {
  const Systems known{count, order};
  const Stream stream{device};
  const std::string size = detail::concat(" of ", order, " rows");
  for (const DType real : {DType::float32, DType::float64}) {
    const Array factors = known.matrices.to(stream, real);
    const Array sides = known.sides.to(stream, real);
    const Array info{stream, {count, 1}, DType::int32};
    const Matrices batch{factors, count};
    cholesky_into(stream, batch, batch, info).wait();
    require_close(factors, known.factors, "the factors" + size);
    require_close(cholesky_logdet(stream, batch), known.logs, "the log-determinants" + size);
    cholesky_solve(stream, batch, {sides, count}).wait();
    require_close(sides, known.solutions, "the solutions" + size);
  }
}

/// The libraries are optional.
std::string why_no_libraries(Device device) {
  try {
    detail::backend_of(device).load_blas(true);
    return "";
  } catch (const DeviceError& error) {
    return error.what();
  }
}

}  // namespace

void add_linalg_checks(Checks& checks, Device device) {
  const std::string why_not = why_no_libraries(device);
  const auto by_library = [=] {
    // On a GPU, short states have a kernel of their own, and many long ones are cut into slices.
    for (const Shape shape : {Shape{70, 6}, Shape{70, 300}})
      check_fidelities(device, Amplitude{}, shape);
    for (const Shape shape : {Shape{70, 6}, Shape{20, 36}}) check_fidelities(device, Iqp{}, shape);
    if (detail::backend_of(device).facts().has_byte_products)
      check_fidelities(device, Iqp{}, {260, 36});
  };
  const auto batches = [=] {
    for (const int order : {5, 30, 50}) check_cholesky(device, 9, order);
    if (detail::backend_of(device).facts().max_batched_order >= 100) check_cholesky(device, 9, 100);
  };
  checks.push_back({"fidelities of product states", [=] {
                      check_fidelities(device, Angle{}, {70, 6});
                    }});
  checks.push_back({"fidelities by BLAS", by_library, why_not});
  checks.push_back({"batched Cholesky", batches});
  checks.push_back({"Cholesky by the solver", [=] { check_cholesky(device, 1, 150); }, why_not});
}

}  // namespace qferry::selftest
