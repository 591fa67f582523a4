#include "backends/gpu/linalg/blas.hpp"

#include "backends/common/linalg/blas.hpp"
#include "core/base/shared_library.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"
#include "vendor_blas.hpp"

#ifndef QFERRY_VENDOR_LIBRARIES
#define QFERRY_VENDOR_LIBRARIES ""
#endif

namespace qferry::hal::gpu {

/// Both libraries take their enumerations as int, and give 0 for success.
struct VendorLibrary {
  VendorLibrary(const std::vector<std::string>& files, const char* name_start, const char* name_end,
                int memory_status)
      : file{files, QFERRY_VENDOR_LIBRARIES, vendor::library_advice},
        prefix{name_start},
        suffix{name_end},
        lacks_memory{memory_status} {}

  template <class Function>
  [[nodiscard]] Function* find(const char* name) const {
    return file.find<Function>(prefix + name + suffix);
  }
  template <class Function>
  void find(ByType<Function>& found, std::initializer_list<const char*> names) const {
    auto routine = found.routines.begin();
    for (const char* name : names) *routine++ = find<Function>(name);
  }

  detail::SharedLibrary file;
  std::string prefix;
  std::string suffix;
  int lacks_memory;
  int (*create)(void**) = find<int(void**)>("Create");
  int (*set_stream)(void*, NativeStream) = find<int(void*, NativeStream)>("SetStream");
};

namespace {

using In = const void*;

struct BlasLibrary : VendorLibrary {
  BlasLibrary()
      : VendorLibrary{vendor::blas_files(), vendor::blas_prefix, vendor::blas_suffix,
                      vendor::blas_lacks_memory} {
    find(gemm, {"Sgemm", "Dgemm", "Cgemm", "Zgemm"});
    find(herk, {"Ssyrk", "Dsyrk", "Cherk", "Zherk"});
    find(trsm, {"Strsm", "Dtrsm"});
  }

  ByType<int(void*, int, int, int, int, int, In, In, int, In, int, In, void*, int)> gemm;
  ByType<int(void*, int, int, int, int, In, In, int, In, void*, int)> herk;
  ByType<int(void*, int, int, int, int, int, int, In, In, int, void*, int)> trsm;
};

struct SolverLibrary : VendorLibrary {
  SolverLibrary()
      : VendorLibrary{vendor::solver_files(), vendor::solver_prefix, "",
                      vendor::solver_lacks_memory} {
    find(workspace, {"Spotrf_bufferSize", "Dpotrf_bufferSize"});
    find(potrf, {"Spotrf", "Dpotrf"});
  }

  ByType<int(void*, int, int, void*, int, int*)> workspace;
  ByType<int(void*, int, int, void*, int, void*, int, int*)> potrf;
};

const BlasLibrary& blas_library() {
  static const auto* const library = new BlasLibrary;
  return *library;
}

const SolverLibrary& solver_library() {
  static const auto* const library = new SolverLibrary;
  return *library;
}

int fill_mode(Triangle triangle) {
  return triangle == Triangle::lower ? vendor::lower : vendor::upper;
}

int adjoint_of(const Panel& panel) {
  const bool is_real = panel.dtype == DType::float32 || panel.dtype == DType::float64;
  return is_real ? vendor::transposed : vendor::conjugated;
}

}  // namespace

void GpuBlas::load(bool with_potrf) {
  static_cast<void>(blas_library());
  if (with_potrf) static_cast<void>(solver_library());
}

void GpuBlas::call(const VendorLibrary& library, HandlePool& pool, Stream& stream, const char* name,
                   const std::function<int(void*)>& routine) {
  const auto require = [&](int status, const char* action) {
    if (status == 0) return;
    clear_last_error();
    throw DeviceError{detail::concat(library.prefix, " failed in ", action, " on ",
                                     device_.facts().name, ", with status ", status,
                                     status == library.lacks_memory ? " (out of memory)" : "", "; ",
                                     detail::readable_bytes(device_.free_bytes()), " are free")};
  };
  const vendor::DeviceScope scope{as_gpu(stream).ordinal()};
  const OutsideCapture outside;
  pool.lend(stream, [&](void*& handle) {
    if (handle == nullptr) {
      void* made = nullptr;
      require(library.create(&made), "starting");
      handle = made;
    }
    require(library.set_stream(handle, as_gpu(stream).native()), "choosing a stream");
    require(routine(handle), name);
  });
}

void GpuBlas::gemm(Stream& stream, const Panel& a, const Panel& b, const Panel& c, bool adds) {
  call(blas_library(), blas_handles_, stream, "gemm", [&](void* handle) {
    return blas_library().gemm[c.dtype](
        handle, adjoint_of(a), vendor::as_it_is, c.rows, c.cols, a.rows, BlasScalar{1}.as(c.dtype),
        a.data, a.lead, b.data, b.lead, BlasScalar{adds ? 1.0F : 0.0F}.as(c.dtype), c.data, c.lead);
  });
}

void GpuBlas::herk(Stream& stream, const Panel& a, const Panel& c, bool adds) {
  call(blas_library(), blas_handles_, stream, "herk", [&](void* handle) {
    return blas_library().herk[c.dtype](handle, vendor::upper, adjoint_of(a), c.rows, a.rows,
                                        BlasScalar{1}.as(c.dtype), a.data, a.lead,
                                        BlasScalar{adds ? 1.0F : 0.0F}.as(c.dtype), c.data, c.lead);
  });
}

void GpuBlas::trsm(Stream& stream, const TriangularSystem& system) {
  const Panel& b = system.b;
  call(blas_library(), blas_handles_, stream, "trsm", [&](void* handle) {
    return blas_library().trsm[b.dtype](
        handle, system.is_on_right ? vendor::on_right : vendor::on_left, fill_mode(system.triangle),
        system.is_transposed ? vendor::transposed : vendor::as_it_is, vendor::any_diagonal, b.rows,
        b.cols, BlasScalar{1}.as(b.dtype), system.a.data, system.a.lead, b.data, b.lead);
  });
}

int GpuBlas::potrf_workspace(Stream& stream, const Panel& a, Triangle triangle) {
  int length = 0;
  call(solver_library(), solver_handles_, stream, "potrf", [&](void* handle) {
    return solver_library().workspace[a.dtype](handle, fill_mode(triangle), a.rows, a.data, a.lead,
                                               &length);
  });
  return length;
}

void GpuBlas::potrf(Stream& stream, const Panel& a, Triangle triangle, const Panel& workspace,
                    std::int32_t* info) {
  call(solver_library(), solver_handles_, stream, "potrf", [&](void* handle) {
    return solver_library().potrf[a.dtype](handle, fill_mode(triangle), a.rows, a.data, a.lead,
                                           workspace.data, workspace.rows, info);
  });
}

}  // namespace qferry::hal::gpu
