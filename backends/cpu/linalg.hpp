// Fidelities, Cholesky factors and BLAS on the host, for the CPU device and for the checker.
#pragma once

#include <utility>

#include "backends/cpu/declared_task.hpp"
#include "core/hal/blas.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal::cpu {

class HostLinalg final : public FidelityKernels, public CholeskyKernels, public Blas {
 public:
  explicit HostLinalg(Submit submit) : submit_{std::move(submit)} {}

  void bloch_vectors(Stream& stream, const EncodeArgs& args, ProductMap map) override;
  void product_fidelities(Stream& stream, const Matrix& left, const Matrix& right,
                          const FidelityBlock& block) override;
  void unit_rows(Stream& stream, const EncodeArgs& args, Padding padding) override;
  void square_overlaps(Stream& stream, const Matrix& overlaps, const FidelityBlock& block) override;

  [[nodiscard]] bool is_small(std::int64_t order, std::int64_t /*count*/) const override {
    return order <= max_small_order;
  }
  void factor_small(Stream& stream, const FactorArgs& args) override;
  void solve_small(Stream& stream, const Batch& factors, const Batch& right_sides) override;
  void check_pivots(Stream& stream, const Batch& factors, std::int32_t* info) override;
  void clear_upper(Stream& stream, const Batch& factors) override;
  void flip_to_upper(Stream& stream, const Batch& matrices) override;
  void add_ridge(Stream& stream, const Batch& matrices, double ridge) override;
  void validate_factors(Stream& stream, const FactorCheck& args) override;
  void log_determinants(Stream& stream, const Batch& factors, void* logs) override;

  void load(bool with_potrf) override;
  void gemm(Stream& stream, const Panel& a, const Panel& b, const Panel& c, bool adds) override;
  void herk(Stream& stream, const Panel& a, const Panel& c, bool adds) override;
  void trsm(Stream& stream, const TriangularSystem& system) override;
  int potrf_workspace(Stream& /*stream*/, const Panel& /*a*/, Triangle /*triangle*/) override {
    return 0;
  }
  void potrf(Stream& stream, const Panel& a, Triangle triangle, const Panel& workspace,
             std::int32_t* info) override;

 private:
  Submit submit_;
};

}  // namespace qferry::hal::cpu
