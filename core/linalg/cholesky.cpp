// Kernels know only lower triangles: an upper one is the lower of the transposed view.
#include "core/linalg/cholesky.hpp"

#include <cmath>
#include <utility>

#include "core/base/text.hpp"
#include "core/linalg/matrices.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

void check_square(const MatricesState& matrices, const Stream& stream, std::string_view role) {
  const Shape shape = matrices.first.shape;
  if (shape.rows != shape.cols) {
    throw InvalidArgument{
        concat("the ", role, " must be square, not ", shape.rows, " x ", shape.cols)};
  }
  check_matrices(matrices, stream, role);
}

/// Whether our own kernels do the work, and not a library.
bool is_small(const MatricesState& matrices, const Stream& stream) {
  const std::int64_t order = matrices.first.shape.rows;
  // A library takes one matrix at a time, which is the faster way for a few.
  return order <= hal::max_small_order ||
         (order <= backend_of(stream.device()).facts().max_batched_order &&
          matrices.count * 64 >= order);
}

/// Whether the work can be done on them where they are.
bool is_usable(const MatricesState& matrices, const Stream& stream, bool is_for_kernels) {
  return is_empty(matrices) ||
         (is_in_reach(matrices.first, stream) && (is_for_kernels || for_blas(matrices.first)));
}

/// Whether the library can index them as they lie. Throws if it could not even without their gaps.
bool suits_potrf(const MatricesState& matrices, Device device) {
  const std::int64_t limit = backend_of(device).facts().max_potrf_span;
  const auto max_order = static_cast<std::int64_t>(std::sqrt(limit));
  const ViewState& first = matrices.first;
  if (first.shape.rows > max_order) {
    throw InvalidArgument{concat("the solver library of ", device.name(), " factors at most ",
                                 max_order, " rows, not ", first.shape.rows,
                                 "; upgrade it, or use the cpu")};
  }
  return std::cmp_less_equal(footprint(first).bytes / size_of(first.dtype), limit);
}

MatricesState copy_on_device(const Stream& stream, const MatricesState& matrices) {
  MatricesState copy = allocate_like(stream, matrices);
  copy_matrices(stream, copy, matrices);
  return copy;
}

MatricesState column_major_copy(const Stream& stream, const MatricesState& matrices) {
  MatricesState layout = matrices;
  layout.first.strides = {1, layout.first.shape.rows};
  MatricesState copy = allocate_like(stream, layout);
  copy_matrices(stream, copy, matrices);
  return copy;
}

/// A GPU's library takes longer over a tall row-major matrix than copying it would.
bool is_slow_for_trsm(const ViewState& sides, Device device) {
  const auto [rows, cols] = sides.shape;
  return !device.is_cpu() && !is_column_major(sides) && cols > 1 && cols <= rows / 2;
}

/// All of a batch's memory, which is nothing if it is empty.
ViewState memory_of(const MatricesState& matrices) {
  return is_empty(matrices) ? slice_rows(matrices.first, 0, 0) : envelope(matrices);
}

/// Reads the factors in place, and reports any that has failed.
void read_factors(Operation& op, const MatricesState& factors, bool may_be_upper) {
  op.read_in_place(memory_of(factors));
  if (!is_empty(factors))
    op.launch(hal::ValidateFactors{batch_of(factors), may_be_upper, op.status()});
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

void factor_large(Operation& op, const MatricesState& given, bool clears_upper,
                  const ViewState& info) {
  // The libraries are quicker on their lower triangle, which is ours to use if it is to be cleared.
  const bool flips = clears_upper && for_blas(given.first).value().is_transposed;
  const MatricesState matrices = flips ? transposed(given) : given;
  const BlasMatrix first = for_blas(matrices.first).value();
  auto* numbers = static_cast<std::int32_t*>(info.data);
  hal::Potrf potrf{first.panel, triangle_for_blas(first), {}, numbers};
  const int length =
      backend_of(op.stream().device()).potrf_workspace(backend_of(op.stream()), potrf);
  potrf.workspace = op.scratch({length, 1}, first.panel.dtype);

  if (flips) op.launch(hal::FlipToUpper{{batch_of(given)}});
  op.zero(info);  // a library may read it
  for (std::int64_t i = 0; i < matrices.count; ++i, ++potrf.info) {
    potrf.a.data = matrix_at(matrices, i).data;
    op.launch(potrf);
  }
  op.launch(hal::CheckPivots{batch_of(matrices), numbers});
  if (flips) return op.launch(hal::FlipToUpper{{batch_of(matrices)}});
  if (clears_upper) op.launch(hal::ClearUpper{{batch_of(matrices)}});
}

struct Factoring {
  MatricesState source;
  MatricesState target;
  Triangle triangle;
  bool clears_other;
  double ridge;
};

/// For a source that has passed check_square().
Completion factor(Operation& op, Factoring job, const Operand& info) {
  const Stream& stream = op.stream();
  require_distinct(job.target, "matrices");
  if (!std::isfinite(job.ridge))
    throw InvalidArgument{concat("the ridge is a finite number, not ", job.ridge)};
  const bool has_work = !is_empty(job.source);
  const bool is_own = is_small(job.source, stream);
  const bool is_too_wide = has_work && !is_own && !suits_potrf(job.target, stream.device());
  if (has_work && !is_own) backend_of(stream.device()).load_blas(true);
  if (job.triangle == Triangle::upper) {
    job.source = transposed(job.source);
    job.target = transposed(job.target);
  }

  const bool is_staged = is_too_wide || !is_usable(job.target, stream, is_own);
  const MatricesState work = is_staged ? allocate_like(stream, job.target) : job.target;
  MatricesState input = job.source;
  const bool reads_source = is_own && is_in_reach(input.first, stream) && job.ridge == 0;
  if (has_work && input.first.data != work.first.data && !reads_source) {
    copy_matrices(stream, work, input);
    input = work;
  }
  if (is_staged) {
    op.fence().await_allocation(work.first.buffer->home(), work.first.buffer);
    op.write_back([&] { return copy_matrices(stream, job.target, work); });
  }
  // A copy into the user's own memory keeps no error, so that is taken from the source.
  op.inherit(memory_of(job.source));
  op.order(memory_of(input));
  op.write_in_place(memory_of(work));

  if (has_work && job.ridge != 0) op.launch(hal::AddRidge{{batch_of(work)}, job.ridge});
  if (has_work && is_own) {
    op.launch(hal::FactorSmall{batch_of(input), batch_of(work), job.clears_other,
                               static_cast<std::int32_t*>(info.data)});
  } else if (has_work) {
    factor_large(op, work, job.clears_other, info);
  } else {
    op.zero(info);
  }
  return op.finish(job.triangle);
}

Completion factor_into(const Stream& stream, const Factoring& job, const View& info) {
  Operation op{stream, "qferry::cholesky"};
  const auto& [source, target] = std::pair{job.source, job.target};
  check_square(source, stream, "matrices");
  check_matrices(target, stream, "factors");
  if (target.count != source.count || target.first.shape != source.first.shape ||
      target.first.dtype != source.first.dtype) {
    throw InvalidArgument{concat(
        "the factors are ", source.count, " of ", describe(source.first.shape, source.first.dtype),
        ", not ", target.count, " of ", describe(target.first.shape, target.first.dtype))};
  }
  const auto place = [](const MatricesState& matrices) {
    const hal::Batch batch = batch_of(matrices);
    return std::tuple{batch.first.data, batch.first.row_stride, batch.first.col_stride,
                      batch.stride};
  };
  if (place(source) != place(target) && may_share_elements(target, source))
    throw InvalidArgument{"the factors overlap the matrices in part; use separate memory"};
  const ViewState& numbers = Internals::state(info);
  if (numbers.shape != Shape{source.count, 1} || numbers.dtype != DType::int32 ||
      !is_row_major(numbers)) {
    throw InvalidArgument{concat("info is ", describe({source.count, 1}, DType::int32),
                                 " without gaps, not ", describe(numbers.shape, numbers.dtype))};
  }
  return factor(op, job, op.write(info, "numbers of info"));
}

/// Solves with L and then with L^T. BLAS sees a row-major B transposed, and so solves on the right.
void solve_large(Operation& op, const ViewState& factor, const ViewState& right_side) {
  const BlasMatrix a = for_blas(factor).value();
  const BlasMatrix b = for_blas(right_side).value();
  for (const bool is_second : {false, true}) {
    const bool is_transposed = is_second != (a.is_transposed != b.is_transposed);
    op.launch(hal::Trsm{a.panel, triangle_for_blas(a), is_transposed, b.is_transposed, b.panel});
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

Completion cholesky_in_place(const Stream& stream, const Matrices& matrices, const View& info,
                             Triangle triangle) {
  const MatricesState& state = Internals::state(matrices);
  return factor_into(stream, {state, state, triangle, false, 0}, info);
}

}  // namespace detail

Array cholesky(const Stream& stream, const Matrices& matrices, Triangle triangle, double ridge) {
  using namespace detail;
  Operation op{stream, "qferry::cholesky"};
  const MatricesState& state = Internals::state(matrices);
  check_square(state, stream, "matrices");
  const Operand info = op.result({state.count, 1}, DType::int32);
  factor(op, {state, state, triangle, false, ridge}, info);
  return Internals::make<Array>(static_cast<const ViewState&>(info));
}

Completion cholesky_into(const Stream& stream, const ConstMatrices& matrices,
                         const Matrices& factors, const View& info, Triangle triangle,
                         double ridge) {
  using detail::Internals;
  return detail::factor_into(
      stream, {Internals::state(matrices), Internals::state(factors), triangle, true, ridge}, info);
}

Completion cholesky_solve(const Stream& stream, const ConstMatrices& factors,
                          const Matrices& right_sides, std::optional<Triangle> triangle) {
  using namespace detail;
  Operation op{stream, "qferry::cholesky_solve"};
  MatricesState lower = Internals::state(factors);
  const MatricesState& sides = Internals::state(right_sides);
  check_system(lower, sides, stream);
  triangle = triangle_of(lower, triangle);
  const bool has_work = !is_empty(sides);
  const std::int64_t cols = sides.first.shape.cols;
  const bool is_own = is_small(sides, stream) ||
                      (cols > 1 && cols <= backend_of(stream.device()).facts().max_solved_columns);
  if (has_work && !is_own) backend_of(stream.device()).load_blas(false);
  if (triangle == Triangle::upper) lower = transposed(lower);
  if (lower.stride == 0) lower.count = std::min<std::int64_t>(lower.count, 1);
  if (!is_usable(lower, stream, is_own)) lower = copy_on_device(stream, lower);
  const bool turns = !is_own && has_work && is_slow_for_trsm(sides.first, stream.device());
  const bool is_staged = turns || !is_usable(sides, stream, is_own);
  MatricesState work = sides;
  if (is_staged) work = turns ? column_major_copy(stream, sides) : copy_on_device(stream, sides);
  if (is_staged) op.write_back([&] { return copy_matrices(stream, sides, work); });

  op.inherit(memory_of(work));
  op.write_in_place(memory_of(work));
  read_factors(op, lower, !triangle);
  if (lower.count == 1) lower = {lower.first, sides.count, 0};
  if (has_work && is_own) op.launch(hal::SolveSmall{batch_of(lower), batch_of(work)});
  for (std::int64_t i = 0; has_work && !is_own && i < work.count; ++i)
    solve_large(op, matrix_at(lower, i), matrix_at(work, i));
  return op.finish();
}

Array cholesky_logdet(const Stream& stream, const ConstMatrices& factors) {
  using namespace detail;
  Operation op{stream, "qferry::cholesky_logdet"};
  const MatricesState& given = Internals::state(factors);
  check_square(given, stream, "factors");
  const MatricesState work = is_usable(given, stream, true) ? given : copy_on_device(stream, given);
  const Operand logs = op.result({work.count, 1}, work.first.dtype);
  read_factors(op, work, false);
  is_empty(work) ? op.zero(logs) : op.launch(hal::LogDeterminants{batch_of(work), logs});
  return op.finish(logs);
}

}  // namespace qferry
