#pragma once

#include "core/encode/kernels.hpp"
#include "core/grid/kernels.hpp"

namespace qferry::backend::gpu {

class GpuEncodeKernels final : public EncodeKernels {
 public:
  void normalise(Stream& stream, const EncodeArgs& args) override;
  void product(Stream& stream, const EncodeArgs& args, ProductMap map) override;
  void layered(Stream& stream, const EncodeArgs& args) override;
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
