// The kernels for a shard, for the CPU device and for the checker.
#pragma once

#include "backends/cpu/declared_task.hpp"
#include "core/hal/distributed.hpp"

namespace qferry::hal::cpu {

class HostShardKernels final : public ShardKernels {
 public:
  explicit HostShardKernels(Submit submit) : submit_{std::move(submit)} {}

  void sum_squares(Stream& stream, const Matrix& samples, const Matrix& sums) override;
  void write_scaled(Stream& stream, const Matrix& samples, PadValue pad_with, const Matrix& factors,
                    const Matrix& states) override;
  void turn_rows(Stream& stream, const Matrix& factors, const Matrix& states) override;
  void mix_rows(Stream& stream, const Matrix& states) override;

 private:
  Submit submit_;
};

}  // namespace qferry::hal::cpu
