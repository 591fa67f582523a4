// The CPU's kernels, which have ended when they return.
#pragma once

#include "core/encode/kernels.hpp"
#include "core/grid/kernels.hpp"

namespace qferry::backend::cpu {

void normalise(const EncodeArgs& args);
void product(const EncodeArgs& args, ProductMap map);
void layered(const EncodeArgs& args);

void gather(const GatherArgs& args);
void lookup(const LookupArgs& args);
void sample(const SampleArgs& args);
void to_dense(const DenseArgs& args);

}  // namespace qferry::backend::cpu
