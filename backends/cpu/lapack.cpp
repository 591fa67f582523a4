// Through the Fortran interface, which every implementation has. It passes everything by address,
// and ends with the length of each letter.
#include "backends/cpu/lapack.hpp"

#include <cstdlib>

#include "backends/common/blas_names.hpp"
#include "core/runtime/shared_library.hpp"

namespace qferry::backend::cpu {
namespace {

using Letter = const char*;
using Count = const int*;
using In = const void*;
using Length = std::size_t;

detail::SharedLibrary open_lapack() {
  const char* chosen = std::getenv("QFERRY_LAPACK");
  if (chosen != nullptr && *chosen != 0)
    return {{chosen}, "", "correct QFERRY_LAPACK, or unset it"};
  return {{"libopenblas.so.0", "libscipy_openblas.so", "liblapack.so.3"},
          "",
          "install OpenBLAS (such as libopenblas0, or with pip, qferry[lapack]), or name a library "
          "of BLAS and LAPACK in QFERRY_LAPACK"};
}

struct Lapack {
  Lapack() {
    const detail::SharedLibrary library = open_lapack();
    const std::string prefix = library.has("scipy_sgemm_") ? "scipy_" : "";
    const auto find = [&]<class Function>(ByType<Function>& found,
                                          std::initializer_list<const char*> names) {
      auto routine = found.routines.begin();
      for (const char* name : names) *routine++ = library.find<Function>(prefix + name + '_');
    };
    find(gemm, {"sgemm", "dgemm", "cgemm", "zgemm"});
    find(herk, {"ssyrk", "dsyrk", "cherk", "zherk"});
    find(trsm, {"strsm", "dtrsm"});
    find(potrf, {"spotrf", "dpotrf"});
  }

  ByType<void(Letter, Letter, Count, Count, Count, In, In, Count, In, Count, In, void*, Count,
              Length, Length)>
      gemm;
  ByType<void(Letter, Letter, Count, Count, In, In, Count, In, void*, Count, Length, Length)> herk;
  ByType<void(Letter, Letter, Letter, Letter, Count, Count, In, In, Count, void*, Count, Length,
              Length, Length, Length)>
      trsm;
  ByType<void(Letter, Count, void*, Count, int*, Length)> potrf;
};

const Lapack& lapack() {
  static const Lapack routines;
  return routines;
}

Letter letter_of(Triangle triangle) { return triangle == Triangle::lower ? "L" : "U"; }

}  // namespace

void load_lapack() { static_cast<void>(lapack()); }

void gemm(const Panel& a, const Panel& b, const Panel& c, bool adds) {
  lapack().gemm[c.dtype]("C", "N", &c.rows, &c.cols, &a.rows, BlasScalar{1}.as(c.dtype), a.data,
                         &a.lead, b.data, &b.lead, BlasScalar{adds ? 1.0F : 0.0F}.as(c.dtype),
                         c.data, &c.lead, 1, 1);
}

void herk(const Panel& a, const Panel& c, bool adds) {
  lapack().herk[c.dtype]("U", "C", &c.rows, &a.rows, BlasScalar{1}.as(c.dtype), a.data, &a.lead,
                         BlasScalar{adds ? 1.0F : 0.0F}.as(c.dtype), c.data, &c.lead, 1, 1);
}

void trsm(const TriangularSystem& system) {
  const auto& [a, triangle, is_transposed, is_on_right, b] = system;
  lapack().trsm[b.dtype](is_on_right ? "R" : "L", letter_of(triangle), is_transposed ? "T" : "N",
                         "N", &b.rows, &b.cols, BlasScalar{1}.as(b.dtype), a.data, &a.lead, b.data,
                         &b.lead, 1, 1, 1, 1);
}

void potrf(const Panel& a, Triangle triangle, std::int32_t* info) {
  lapack().potrf[a.dtype](letter_of(triangle), &a.rows, a.data, &a.lead, info, 1);
}

}  // namespace qferry::backend::cpu
