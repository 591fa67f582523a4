// The CPU's kernels, which have ended when they return.
#pragma once

#include "core/encode/gradient_kernels.hpp"
#include "core/grid/kernels.hpp"

namespace qferry::backend::cpu {

void normalise(const EncodeArgs& args, double pad_with);
void product(const EncodeArgs& args, ProductMap map);
void iqp(const EncodeArgs& args);
void layered(const EncodeArgs& args, const Layers& layers);
void pauli(const EncodeArgs& args, const PauliPass& pass);

void product_slopes(const SlopeArgs& args, ProductMap map);
void phase_slopes(const SlopeArgs& args, const std::optional<Layers>& layers);
void undo_pauli(const SlopeArgs& args, const PauliPass& pass);
void overlaps(const SlopeArgs& args, double pad_with);
void project(const SlopeArgs& args, const Matrix& gradients);
void add_tiles(const Matrix& sums, const Matrix& totals);

void gather(const GatherArgs& args);
void lookup(const LookupArgs& args);
void sample(const SampleArgs& args);
void to_dense(const DenseArgs& args);

}  // namespace qferry::backend::cpu
