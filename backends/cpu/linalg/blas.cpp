// Through the Fortran interface, which every implementation has. It passes everything by address,
// and ends with the length of each letter.
#include <pthread.h>

#include <algorithm>
#include <cstdlib>

#include "backends/common/linalg/blas.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/base/cancel.hpp"
#include "core/base/shared_library.hpp"
#include "core/hal/blas.hpp"
#include "qferry/error.hpp"

namespace qferry::hal::cpu {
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

/// OpenBLAS stops its threads at exit and before a fork, and hangs if a call is running then.
class RunningCall {
 public:
  RunningCall() {
    pthread_rwlock_rdlock(&gate);
    if (!is_exiting) return;
    pthread_rwlock_unlock(&gate);
    throw DeviceError{"BLAS cannot be used while the process exits"};
  }
  RunningCall(const RunningCall&) = delete;
  RunningCall& operator=(const RunningCall&) = delete;
  ~RunningCall() { pthread_rwlock_unlock(&gate); }

  /// After the library has loaded, so that these handlers run before its own.
  static void watch_process() {
    pthread_atfork([] { pthread_rwlock_wrlock(&gate); }, [] { pthread_rwlock_unlock(&gate); },
                   [] { gate = open_gate; });
    static_cast<void>(std::atexit([] {
      pthread_rwlock_wrlock(&gate);
      is_exiting = true;
      pthread_rwlock_unlock(&gate);
    }));
  }

 private:
  static constexpr pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  static inline pthread_rwlock_t gate = open_gate;
  static inline bool is_exiting = false;
};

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
    RunningCall::watch_process();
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

bool is_cancelled() {
  const detail::CancelFlag flag = detail::current_cancel_flag();
  return flag && *flag;
}

const void* at(const Panel& panel, std::size_t offset) {
  return static_cast<const std::byte*>(panel.data) + offset;
}

/// Adds a product up from runs of `a`'s rows, since one call of the library cannot be stopped.
template <class Multiply>
void in_pieces(const Panel& a, const Panel& c, bool adds, const Multiply& multiply) {
  constexpr std::int64_t products_per_piece = std::int64_t{1} << 32;
  const std::int64_t step =
      std::max<std::int64_t>(512, products_per_piece / (std::int64_t{c.rows} * c.cols));
  for (std::int64_t done = 0; done < a.rows && !is_cancelled(); done += step) {
    const RunningCall running;
    multiply(static_cast<int>(std::min(step, a.rows - done)), done * size_of(a.dtype),
             BlasScalar{adds || done > 0 ? 1.0F : 0.0F});
  }
}

void gemm(const Gemm& args) {
  const Panel& c = args.c;
  in_pieces(args.a, c, args.adds, [&](int length, std::size_t offset, BlasScalar kept) {
    lapack().gemm[c.dtype]("C", "N", &c.rows, &c.cols, &length, BlasScalar{1}.as(c.dtype),
                           at(args.a, offset), &args.a.lead, at(args.b, offset), &args.b.lead,
                           kept.as(c.dtype), c.data, &c.lead, 1, 1);
  });
}

void herk(const Herk& args) {
  const Panel& c = args.c;
  in_pieces(args.a, c, args.adds, [&](int length, std::size_t offset, BlasScalar kept) {
    lapack().herk[c.dtype]("U", "C", &c.rows, &length, BlasScalar{1}.as(c.dtype),
                           at(args.a, offset), &args.a.lead, kept.as(c.dtype), c.data, &c.lead, 1,
                           1);
  });
}

void trsm(const Trsm& args) {
  const auto& [a, triangle, is_transposed, is_on_right, b] = args;
  if (is_cancelled()) return;
  const RunningCall running;
  lapack().trsm[b.dtype](is_on_right ? "R" : "L", letter_of(triangle), is_transposed ? "T" : "N",
                         "N", &b.rows, &b.cols, BlasScalar{1}.as(b.dtype), a.data, &a.lead, b.data,
                         &b.lead, 1, 1, 1, 1);
}

void potrf(const Potrf& args) {
  if (is_cancelled()) return;
  const RunningCall running;
  lapack().potrf[args.a.dtype](letter_of(args.triangle), &args.a.rows, args.a.data, &args.a.lead,
                               args.info, 1);
}

const Registration blas_kernels{gemm, herk, trsm, potrf};

}  // namespace

void load_lapack() { static_cast<void>(lapack()); }

}  // namespace qferry::hal::cpu
