#pragma once

#include "core/hal/distributed.hpp"
#include "core/hal/gradient.hpp"
#include "core/hal/grid.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal::gpu {

class GpuEncodeKernels final : public EncodeKernels {
 public:
  void normalise(Stream& stream, const EncodeArgs& args, double pad_with) override;
  void shift_phase(Stream& stream, const Matrix& states, double angle) override;
  void product(Stream& stream, const EncodeArgs& args, ProductMap map) override;
  void iqp(Stream& stream, const EncodeArgs& args) override;
  void layered(Stream& stream, const EncodeArgs& args, const Layers& layers) override;
  void pauli(Stream& stream, const EncodeArgs& args, const PauliPass& pass) override;
};

class GpuGradientKernels final : public GradientKernels {
 public:
  void product_gradients(Stream& stream, const GradientArgs& args, ProductMap map) override;
  void phase_gradients(Stream& stream, const GradientArgs& args,
                       const std::optional<Layers>& layers) override;
  void undo_pauli(Stream& stream, const GradientArgs& args, const PauliPass& pass) override;
  void overlaps(Stream& stream, const GradientArgs& args, PadValue pad_with) override;
  void project(Stream& stream, const GradientArgs& args, const Matrix& gradients) override;
  void add_tiles(Stream& stream, const Matrix& sums, const Matrix& totals) override;
};

class GpuGridKernels final : public GridKernels {
 public:
  void gather(Stream& stream, const GatherArgs& args, std::span<const GridPiece> on_host) override;
  void lookup(Stream& stream, const LookupArgs& args) override;
  void sample(Stream& stream, const SampleArgs& args) override;
  void to_dense(Stream& stream, const DenseArgs& args) override;
};

class GpuFidelityKernels final : public FidelityKernels {
 public:
  void bloch_vectors(Stream& stream, const EncodeArgs& args, ProductMap map) override;
  void product_fidelities(Stream& stream, const Matrix& left, const Matrix& right,
                          const FidelityBlock& block) override;
  void unit_rows(Stream& stream, const EncodeArgs& args, Padding padding) override;
  void square_overlaps(Stream& stream, const Matrix& overlaps, const FidelityBlock& block) override;
};

class GpuCholeskyKernels final : public CholeskyKernels {
 public:
  [[nodiscard]] bool is_small(std::int64_t order, std::int64_t count) const override;
  void factor_small(Stream& stream, const FactorArgs& args) override;
  void solve_small(Stream& stream, const Batch& factors, const Batch& right_sides) override;
  void check_pivots(Stream& stream, const Batch& factors, std::int32_t* info) override;
  void clear_upper(Stream& stream, const Batch& factors) override;
  void flip_to_upper(Stream& stream, const Batch& matrices) override;
  void log_determinants(Stream& stream, const Batch& factors, void* logs) override;
  void add_ridge(Stream& stream, const Batch& matrices, double ridge) override;
  void validate_factors(Stream& stream, const FactorCheck& args) override;

 private:
  void factor_by_rows(Stream& stream, const FactorArgs& args);
};

class GpuShardKernels final : public ShardKernels {
 public:
  void sum_squares(Stream& stream, const Matrix& samples, const Matrix& sums) override;
  void write_scaled(Stream& stream, const Matrix& samples, PadValue pad_with, const Matrix& factors,
                    const Matrix& states) override;
  void turn_rows(Stream& stream, const Matrix& factors, const Matrix& states) override;
  void mix_rows(Stream& stream, const Matrix& states) override;
};

void launch_strided_copy(Stream& stream, Region target, Region source);

}  // namespace qferry::hal::gpu
