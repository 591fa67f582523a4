#pragma once

#include <functional>
#include <string>
#include <utility>

#include "backends/checker/world.hpp"
#include "backends/cpu/declared_task.hpp"
#include "core/hal/gradient.hpp"
#include "core/hal/grid.hpp"

namespace qferry::hal::checker {

/// The CPU's kernels, each with the memory that it reads and writes.
class CheckedKernels final : public EncodeKernels, public GradientKernels, public GridKernels {
 public:
  /// `is_own` is false for host memory, and throws for another device's.
  CheckedKernels(std::string device, std::function<bool(const void*)> is_own)
      : device_{std::move(device)}, is_own_{std::move(is_own)} {}

  void normalise(Stream& stream, const EncodeArgs& args, double pad_with) override;
  void shift_phase(Stream& stream, const Matrix& states, double angle) override;
  void product(Stream& stream, const EncodeArgs& args, ProductMap map) override;
  void iqp(Stream& stream, const EncodeArgs& args) override;
  void layered(Stream& stream, const EncodeArgs& args, const Layers& layers) override;
  void pauli(Stream& stream, const EncodeArgs& args, const PauliPass& pass) override;

  void product_gradients(Stream& stream, const GradientArgs& args, ProductMap map) override;
  void phase_gradients(Stream& stream, const GradientArgs& args,
                       const std::optional<Layers>& layers) override;
  void undo_pauli(Stream& stream, const GradientArgs& args, const PauliPass& pass) override;
  void overlaps(Stream& stream, const GradientArgs& args, PadValue pad_with) override;
  void project(Stream& stream, const GradientArgs& args, const Matrix& gradients) override;
  void add_tiles(Stream& stream, const Matrix& sums, const Matrix& totals) override;

  void gather(Stream& stream, const GatherArgs& args, std::span<const GridPiece> on_host) override;
  void lookup(Stream& stream, const LookupArgs& args) override;
  void sample(Stream& stream, const SampleArgs& args) override;
  void to_dense(Stream& stream, const DenseArgs& args) override;

  void run_declared(Stream& stream, cpu::DeclaredTask task) const;

 private:
  /// All that `kernel` uses must be this device's. It also writes `status`, if there is one.
  void run(Stream& stream, Operation kernel, const StatusWord* status = nullptr) const;

  std::string device_;
  std::function<bool(const void*)> is_own_;
};

}  // namespace qferry::hal::checker
