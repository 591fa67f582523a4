// Kernels know only lower triangles: an upper one is the lower of the transposed view.
#include "core/linalg/cholesky.hpp"

#include <cmath>

#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

void check_square(const MatricesState& matrices, const Stream& stream, std::string_view role) {
  refuse_capture(stream, "working with Cholesky factors");
  const Shape shape = matrices.first.shape;
  if (shape.rows != shape.cols) {
    throw InvalidArgument{
        concat("the ", role, " must be square, not ", shape.rows, " x ", shape.cols)};
  }
  check_matrices(matrices, stream, role);
}

/// Whether our own kernels do the work, and not a library.
bool is_small(const MatricesState& matrices, const Stream& stream) {
  return backend_of(stream.device())
      .cholesky_kernels()
      .is_small(matrices.first.shape.rows, matrices.count);
}

/// Whether the work can be done on them where they are.
bool is_usable(const MatricesState& matrices, const Stream& stream, bool is_for_kernels) {
  return is_empty(matrices) ||
         (is_in_reach(matrices.first, stream) && (is_for_kernels || for_blas(matrices.first)));
}

MatricesState copy_on_device(const Stream& stream, const MatricesState& matrices) {
  MatricesState copy = allocate_like(stream, matrices);
  copy_matrices(stream, copy, matrices);
  return copy;
}

/// All of a batch's memory, which is nothing if it is empty.
ViewState memory_of(const MatricesState& matrices) {
  return is_empty(matrices) ? slice_rows(matrices.first, 0, 0) : envelope(matrices);
}

/// Reads the factors in place, and reports any that has failed.
void read_factors(Operation& operation, const MatricesState& factors, bool may_be_upper) {
  operation.read_in_place(memory_of(factors));
  if (is_empty(factors)) return;
  const Stream& stream = operation.fence().stream();
  backend_of(stream.device())
      .cholesky_kernels()
      .validate_factors(backend_of(stream), {batch_of(factors), may_be_upper, operation.status()});
}

/// The triangle that the factors were made with, or else the one that is named.
std::optional<Triangle> triangle_of(const MatricesState& factors, std::optional<Triangle> named) {
  const auto& buffer = factors.first.buffer;
  const auto known = buffer ? buffer->writes().triangle_of(memory_of(factors)) : std::nullopt;
  if (known && named && known != named) {
    throw InvalidArgument{concat("the factors were made as ",
                                 known == Triangle::upper ? "upper" : "lower",
                                 " triangles, but the solve names the other; leave that out")};
  }
  return known ? known : named;
}

Triangle triangle_for_blas(const BlasMatrix& factor) {
  return factor.is_transposed ? Triangle::upper : Triangle::lower;
}

void factor_large(Operation& operation, const MatricesState& given, bool clears_upper,
                  const ViewState& info) {
  const Stream& stream = operation.fence().stream();
  hal::Device& device = backend_of(stream.device());
  hal::Stream& queue = backend_of(stream);
  hal::CholeskyKernels& kernels = device.cholesky_kernels();
  // The libraries are quicker on their lower triangle, which is ours to use if it is to be cleared.
  const bool flips = clears_upper && for_blas(given.first).value().is_transposed;
  const MatricesState matrices = flips ? transposed(given) : given;
  const BlasMatrix first = for_blas(matrices.first).value();
  const Triangle triangle = triangle_for_blas(first);
  const int length = device.blas().potrf_workspace(queue, first.panel, triangle);
  const ViewState workspace = allocate_matrix(stream, {length, 1}, first.panel.dtype);
  use(operation.fence(), workspace);

  auto* numbers = static_cast<std::int32_t*>(info.data);
  if (flips) kernels.flip_to_upper(queue, batch_of(given));
  device.zero(queue, numbers, dense_bytes(info.shape, info.dtype));  // a library may read it
  hal::Panel panel = first.panel;
  for (std::int64_t i = 0; i < matrices.count; ++i) {
    panel.data = matrix_at(matrices, i).data;
    device.blas().potrf(queue, panel, triangle, {workspace.data, panel.dtype, length, 1, length},
                        numbers + i);
  }
  kernels.check_pivots(queue, batch_of(matrices), numbers);
  if (flips) return kernels.flip_to_upper(queue, batch_of(matrices));
  if (clears_upper) kernels.clear_upper(queue, batch_of(matrices));
}

/// Solves with L and then with L^T. BLAS sees a row-major B transposed, and so solves on the right.
void solve_large(hal::Blas& blas, hal::Stream& queue, const ViewState& factor,
                 const ViewState& right_side) {
  const BlasMatrix a = for_blas(factor).value();
  const BlasMatrix b = for_blas(right_side).value();
  for (const bool is_second : {false, true}) {
    const bool is_transposed = is_second != (a.is_transposed != b.is_transposed);
    blas.trsm(queue, {a.panel, triangle_for_blas(a), is_transposed, b.is_transposed, b.panel});
  }
}

void check_system(const MatricesState& factors, const MatricesState& right_sides,
                  const Stream& stream) {
  check_square(factors, stream, "factors");
  check_matrices(right_sides, stream, "right sides");
  const ViewState& factor = factors.first;
  const ViewState& side = right_sides.first;
  if (side.shape.rows != factor.shape.rows || side.dtype != factor.dtype) {
    throw InvalidArgument{concat("a factor of ", describe(factor.shape, factor.dtype),
                                 " takes right sides of that type with ",
                                 counted(factor.shape.rows, "row"), ", not ",
                                 describe(side.shape, side.dtype))};
  }
  if (factors.count != 1 && factors.count != right_sides.count) {
    throw InvalidArgument{concat("there are ", factors.count, " factors for ", right_sides.count,
                                 " right sides; give one for each, or one for all")};
  }
  require_distinct(right_sides, "right sides");
  if (may_share_elements(right_sides, factors)) {
    throw InvalidArgument{"the right sides overlap the factors; use separate memory"};
  }
}

}  // namespace

Array new_info(const Stream& stream, const MatricesState& matrices) {
  check_square(matrices, stream, "matrices");
  return {stream, {matrices.count, 1}, DType::int32};
}

std::shared_ptr<const CompletionState> factor(const Stream& stream, Factoring job,
                                              const ViewState& info) {
  const Trace trace{"qferry::cholesky"};
  check_square(job.source, stream, "matrices");
  require_distinct(job.target, "matrices");
  if (!std::isfinite(job.ridge))
    throw InvalidArgument{concat("the ridge is a finite number, not ", job.ridge)};
  hal::Device& device = backend_of(stream.device());
  hal::Stream& queue = backend_of(stream);
  const bool has_work = !is_empty(job.source);
  const bool is_own = is_small(job.source, stream);
  if (has_work && !is_own) device.blas().load(true);
  if (job.triangle == Triangle::upper) {
    job.source = transposed(job.source);
    job.target = transposed(job.target);
  }

  const bool is_staged = !is_usable(job.target, stream, is_own);
  const MatricesState work = is_staged ? allocate_like(stream, job.target) : job.target;
  MatricesState input = job.source;
  const bool reads_source = is_own && is_in_reach(input.first, stream) && job.ridge == 0;
  if (has_work && input.first.data != work.first.data && !reads_source) {
    copy_matrices(stream, work, input);
    input = work;
  }

  Operation operation{stream};
  operation.read_in_place(memory_of(input));
  operation.write_in_place(memory_of(work));
  operation.write_in_place(info);
  if (has_work && job.ridge != 0)
    device.cholesky_kernels().add_ridge(queue, batch_of(work), job.ridge);
  if (has_work && is_own) {
    device.cholesky_kernels().factor_small(
        queue,
        {batch_of(input), batch_of(work), job.clears_other, static_cast<std::int32_t*>(info.data)});
  } else if (has_work) {
    factor_large(operation, work, job.clears_other, info);
  } else if (job.source.count > 0) {
    device.zero(queue, info.data, dense_bytes(info.shape, info.dtype));
  }
  auto completion = operation.finish(job.triangle);
  if (!is_staged) return completion;
  // Whoever has waited for `info` may go on to read the factors.
  completion = copy_matrices(stream, job.target, work);
  if (info.buffer) info.buffer->writes().note(info, completion);
  return completion;
}

std::shared_ptr<const CompletionState> solve(const Stream& stream, MatricesState factors,
                                             const MatricesState& right_sides,
                                             std::optional<Triangle> named) {
  const Trace trace{"qferry::cholesky_solve"};
  check_system(factors, right_sides, stream);
  const std::optional<Triangle> triangle = triangle_of(factors, named);
  hal::Device& device = backend_of(stream.device());
  hal::Stream& queue = backend_of(stream);
  const bool has_work = !is_empty(right_sides);
  const bool is_own = is_small(right_sides, stream);
  if (has_work && !is_own) device.blas().load(false);
  if (triangle == Triangle::upper) factors = transposed(factors);
  if (factors.stride == 0) factors.count = std::min<std::int64_t>(factors.count, 1);
  if (!is_usable(factors, stream, is_own)) factors = copy_on_device(stream, factors);
  const bool is_staged = !is_usable(right_sides, stream, is_own);
  const MatricesState work = is_staged ? copy_on_device(stream, right_sides) : right_sides;

  Operation operation{stream};
  operation.inherit(memory_of(work));
  operation.write_in_place(memory_of(work));
  read_factors(operation, factors, !triangle);
  if (factors.count == 1) factors = {factors.first, right_sides.count, 0};
  if (has_work && is_own)
    device.cholesky_kernels().solve_small(queue, batch_of(factors), batch_of(work));
  for (std::int64_t i = 0; has_work && !is_own && i < work.count; ++i)
    solve_large(device.blas(), queue, matrix_at(factors, i), matrix_at(work, i));
  auto completion = operation.finish();
  return is_staged ? copy_matrices(stream, right_sides, work) : completion;
}

Array log_determinants(const Stream& stream, const MatricesState& factors) {
  const Trace trace{"qferry::cholesky_logdet"};
  check_square(factors, stream, "factors");
  hal::Device& device = backend_of(stream.device());
  const bool is_staged = !is_empty(factors) && !is_in_reach(factors.first, stream);
  const MatricesState work = is_staged ? copy_on_device(stream, factors) : factors;
  Array logs{stream, {work.count, 1}, work.first.dtype};
  const ViewState& column = Internals::state(logs);
  Operation operation{stream};
  operation.write_in_place(column);
  read_factors(operation, work, false);
  if (!is_empty(work)) {
    device.cholesky_kernels().log_determinants(backend_of(stream), batch_of(work), column.data);
  } else if (work.count > 0) {
    device.zero(backend_of(stream), column.data, dense_bytes(column.shape, column.dtype));
  }
  operation.finish();
  return logs;
}

}  // namespace detail

using detail::Internals;

Array cholesky(const Stream& stream, const Matrices& matrices, Triangle triangle, double ridge) {
  const detail::MatricesState& state = Internals::state(matrices);
  Array info = detail::new_info(stream, state);
  detail::factor(stream, {state, state, triangle, false, ridge}, Internals::state(info));
  return info;
}

Completion cholesky_solve(const Stream& stream, const ConstMatrices& factors,
                          const Matrices& right_sides, std::optional<Triangle> triangle) {
  return Internals::make<Completion>(
      detail::solve(stream, Internals::state(factors), Internals::state(right_sides), triangle));
}

Array cholesky_logdet(const Stream& stream, const ConstMatrices& factors) {
  return detail::log_determinants(stream, Internals::state(factors));
}

}  // namespace qferry
