// The host's BLAS and LAPACK. The routines have ended when they return.
#pragma once

#include "core/hal/blas.hpp"

namespace qferry::hal::cpu {

/// Throws DeviceError. Once it has returned, the rest throw only while the process exits.
void load_lapack();

void gemm(const Panel& a, const Panel& b, const Panel& c, bool adds);
void herk(const Panel& a, const Panel& c, bool adds);
void trsm(const TriangularSystem& system);
void potrf(const Panel& a, Triangle triangle, std::int32_t* info);

}  // namespace qferry::hal::cpu
