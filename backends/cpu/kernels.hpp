// The CPU's kernels, which have ended when they return.
#pragma once

#include "core/hal/gradient.hpp"
#include "core/hal/grid.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal::cpu {

void normalise(const EncodeArgs& args, double pad_with);
void shift_phase(const Matrix& states, double angle);
void product(const EncodeArgs& args, ProductMap map);
void iqp(const EncodeArgs& args);
void layered(const EncodeArgs& args, const Layers& layers);
void pauli(const EncodeArgs& args, const PauliPass& pass);

void product_gradients(const GradientArgs& args, ProductMap map);
void phase_gradients(const GradientArgs& args, const std::optional<Layers>& layers);
void undo_pauli(const GradientArgs& args, const PauliPass& pass);
void overlaps(const GradientArgs& args, PadValue pad_with);
void project(const GradientArgs& args, const Matrix& gradients);
void add_tiles(const Matrix& sums, const Matrix& totals);

void bloch_vectors(const EncodeArgs& args, ProductMap map);
void product_fidelities(const Matrix& left, const Matrix& right, const FidelityBlock& block);
void unit_rows(const EncodeArgs& args, Padding padding);
void square_overlaps(const Matrix& overlaps, const FidelityBlock& block);

void factor_small(const FactorArgs& args);
void solve_small(const Batch& factors, const Batch& right_sides);
void check_pivots(const Batch& factors, std::int32_t* info);
void add_ridge(const Batch& matrices, double ridge);
void validate_factors(const FactorCheck& args);
void clear_upper(const Batch& factors);
void flip_to_upper(const Batch& matrices);
void log_determinants(const Batch& factors, void* logs);

void gather(const GatherArgs& args);
void lookup(const LookupArgs& args);
void sample(const SampleArgs& args);
void to_dense(const DenseArgs& args);

}  // namespace qferry::hal::cpu
