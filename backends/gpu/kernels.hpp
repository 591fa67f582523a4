#pragma once

#include "core/encode/gradient_kernels.hpp"
#include "core/grid/kernels.hpp"

namespace qferry::backend::gpu {

class GpuEncodeKernels final : public EncodeKernels {
 public:
  void normalise(Stream& stream, const EncodeArgs& args, double pad_with) override;
  void product(Stream& stream, const EncodeArgs& args, ProductMap map) override;
  void iqp(Stream& stream, const EncodeArgs& args) override;
  void layered(Stream& stream, const EncodeArgs& args, const Layers& layers) override;
  void pauli(Stream& stream, const EncodeArgs& args, const PauliPass& pass) override;
};

class GpuGradientKernels final : public GradientKernels {
 public:
  void product_slopes(Stream& stream, const SlopeArgs& args, ProductMap map) override;
  void phase_slopes(Stream& stream, const SlopeArgs& args,
                    const std::optional<Layers>& layers) override;
  void undo_pauli(Stream& stream, const SlopeArgs& args, const PauliPass& pass) override;
  void overlaps(Stream& stream, const SlopeArgs& args, double pad_with) override;
  void project(Stream& stream, const SlopeArgs& args, const Matrix& gradients) override;
  void add_tiles(Stream& stream, const Matrix& sums, const Matrix& totals) override;
};

class GpuGridKernels final : public GridKernels {
 public:
  void gather(Stream& stream, const GatherArgs& args, std::span<const GridPiece> on_host) override;
  void lookup(Stream& stream, const LookupArgs& args) override;
  void sample(Stream& stream, const SampleArgs& args) override;
  void to_dense(Stream& stream, const DenseArgs& args) override;
};

void launch_strided_copy(Stream& stream, Region target, Region source);

}  // namespace qferry::backend::gpu
