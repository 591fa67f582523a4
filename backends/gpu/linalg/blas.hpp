#pragma once

#include "backends/gpu/linalg/handle_pool.hpp"
#include "core/hal/blas.hpp"

namespace qferry::hal::gpu {

struct VendorLibrary;

class GpuBlas final : public Blas {
 public:
  explicit GpuBlas(Device& device) : device_{device} {}

  void load(bool with_potrf) override;
  void gemm(Stream& stream, const Panel& a, const Panel& b, const Panel& c, bool adds) override;
  void herk(Stream& stream, const Panel& a, const Panel& c, bool adds) override;
  void trsm(Stream& stream, const TriangularSystem& system) override;
  int potrf_workspace(Stream& stream, const Panel& a, Triangle triangle) override;
  void potrf(Stream& stream, const Panel& a, Triangle triangle, const Panel& workspace,
             std::int32_t* info) override;

 private:
  /// `routine` is given a handle for `stream`, and gives the library's status.
  void call(const VendorLibrary& library, HandlePool& pool, Stream& stream, const char* name,
            const std::function<int(void*)>& routine);

  Device& device_;
  HandlePool blas_handles_;
  HandlePool solver_handles_;
};

}  // namespace qferry::hal::gpu
