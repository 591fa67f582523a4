#include "backends/cpu/linalg.hpp"

#include "backends/cpu/kernels.hpp"
#include "backends/cpu/linalg/blas.hpp"

namespace qferry::hal::cpu {
namespace {

using cpu::one;
Batch one(const Panel& panel) {
  return one(Matrix{panel.data, panel.dtype, panel.rows, panel.cols, 1, panel.lead});
}
Batch numbers(void* data, DType dtype, std::int64_t count) {
  return one(Matrix{data, dtype, 1, count, count, 1});
}

std::vector<Batch> memory_of(const FidelityBlock& block) {
  if (block.mirror.rows == 0) return {one(block.values)};
  return {one(block.values), one(block.mirror)};
}

}  // namespace

void HostLinalg::bloch_vectors(Stream& stream, const EncodeArgs& args, ProductMap map) {
  const auto run = [=] { cpu::bloch_vectors(args, map); };
  submit_(stream, {"fidelity", {one(args.samples)}, {one(args.states)}, run, &args.status});
}

void HostLinalg::product_fidelities(Stream& stream, const Matrix& left, const Matrix& right,
                                    const FidelityBlock& block) {
  const auto run = [=] { cpu::product_fidelities(left, right, block); };
  submit_(stream, {"fidelity", {one(left), one(right)}, memory_of(block), run});
}

void HostLinalg::unit_rows(Stream& stream, const EncodeArgs& args, Padding padding) {
  const auto run = [=] { cpu::unit_rows(args, padding); };
  submit_(stream, {"fidelity", {one(args.samples)}, {one(args.states)}, run, &args.status});
}

void HostLinalg::square_overlaps(Stream& stream, const Matrix& overlaps,
                                 const FidelityBlock& block) {
  const auto run = [=] { cpu::square_overlaps(overlaps, block); };
  submit_(stream, {"fidelity", {one(overlaps)}, memory_of(block), run});
}

void HostLinalg::factor_small(Stream& stream, const FactorArgs& args) {
  const auto run = [=] { cpu::factor_small(args); };
  const Batch info = numbers(args.info, DType::int32, args.source.count);
  submit_(stream, {"Cholesky", {args.source}, {args.target, info}, run});
}

void HostLinalg::solve_small(Stream& stream, const Batch& factors, const Batch& right_sides) {
  const auto run = [=] { cpu::solve_small(factors, right_sides); };
  submit_(stream, {"solve", {factors}, {right_sides}, run});
}

void HostLinalg::check_pivots(Stream& stream, const Batch& factors, std::int32_t* info) {
  const auto run = [=] { cpu::check_pivots(factors, info); };
  submit_(stream, {"Cholesky", {}, {factors, numbers(info, DType::int32, factors.count)}, run});
}

void HostLinalg::clear_upper(Stream& stream, const Batch& factors) {
  const auto run = [=] { cpu::clear_upper(factors); };
  submit_(stream, {"Cholesky", {}, {factors}, run});
}

void HostLinalg::flip_to_upper(Stream& stream, const Batch& matrices) {
  const auto run = [=] { cpu::flip_to_upper(matrices); };
  submit_(stream, {"Cholesky", {}, {matrices}, run});
}

void HostLinalg::add_ridge(Stream& stream, const Batch& matrices, double ridge) {
  const auto run = [=] { cpu::add_ridge(matrices, ridge); };
  submit_(stream, {"Cholesky", {}, {matrices}, run});
}

void HostLinalg::validate_factors(Stream& stream, const FactorCheck& args) {
  const auto run = [=] { cpu::validate_factors(args); };
  submit_(stream, {"check of factors", {args.factors}, {}, run, &args.status});
}

void HostLinalg::log_determinants(Stream& stream, const Batch& factors, void* logs) {
  const auto run = [=] { cpu::log_determinants(factors, logs); };
  submit_(stream,
          {"log-determinant", {factors}, {numbers(logs, factors.first.dtype, factors.count)}, run});
}

void HostLinalg::load(bool /*with_potrf*/) { load_lapack(); }

void HostLinalg::gemm(Stream& stream, const Panel& a, const Panel& b, const Panel& c, bool adds) {
  const auto run = [=] { cpu::gemm(a, b, c, adds); };
  submit_(stream, {"matrix product", {one(a), one(b)}, {one(c)}, run});
}

void HostLinalg::herk(Stream& stream, const Panel& a, const Panel& c, bool adds) {
  const auto run = [=] { cpu::herk(a, c, adds); };
  submit_(stream, {"matrix product", {one(a)}, {one(c)}, run});
}

void HostLinalg::trsm(Stream& stream, const TriangularSystem& system) {
  const auto run = [=] { cpu::trsm(system); };
  submit_(stream, {"solve", {one(system.a)}, {one(system.b)}, run});
}

void HostLinalg::potrf(Stream& stream, const Panel& a, Triangle triangle,
                       const Panel& /*workspace*/, std::int32_t* info) {
  const auto run = [=] { cpu::potrf(a, triangle, info); };
  submit_(stream, {"Cholesky", {}, {one(a), numbers(info, DType::int32, 1)}, run});
}

}  // namespace qferry::hal::cpu
