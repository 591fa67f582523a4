#include "backends/gpu/linalg/blas.hpp"

#include "backends/common/linalg/blas.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/linalg/handle_pool.hpp"
#include "core/base/shared_library.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"
#include "vendor_blas.hpp"

#ifndef QFERRY_VENDOR_LIBRARIES
#define QFERRY_VENDOR_LIBRARIES ""
#endif

namespace qferry::hal::gpu {
namespace {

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
  /// By the device's ordinal.
  mutable std::vector<HandlePool> pools{surveyed().size()};
  int (*create)(void**) = find<int(void**)>("Create");
  int (*set_stream)(void*, NativeStream) = find<int(void*, NativeStream)>("SetStream");
};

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

/// `routine` is given a handle for `stream`, and gives the library's status.
void call(const VendorLibrary& library, Stream& stream, const char* name,
          const std::function<int(void*)>& routine) {
  const int ordinal = as_gpu(stream).ordinal();
  Device& device = *surveyed().at(ordinal);
  const auto require = [&](int status, const char* action) {
    if (status == 0) return;
    clear_last_error();
    throw DeviceError{detail::concat(library.prefix, " failed in ", action, " on ",
                                     device.facts().name, ", with status ", status,
                                     status == library.lacks_memory ? " (out of memory)" : "", "; ",
                                     detail::readable_bytes(device.free_bytes()), " are free")};
  };
  const vendor::DeviceScope scope{ordinal};
  const OutsideCapture outside;
  library.pools.at(ordinal).lend(stream, [&](void*& handle) {
    if (handle == nullptr) {
      void* made = nullptr;
      require(library.create(&made), "starting");
      handle = made;
    }
    require(library.set_stream(handle, as_gpu(stream).native()), "choosing a stream");
    require(routine(handle), name);
  });
}

void gemm_of_bytes(Stream& stream, const Gemm& args) {
  static auto* const routine =
      blas_library()
          .file.find<int(void*, int, int, int, int, int, In, In, int, int, In, int, int, In, void*,
                         int, int, int, int)>(blas_library().prefix + "GemmEx");
  const Panel& c = args.c;
  const std::int32_t one = 1;
  const std::int32_t kept = args.adds ? 1 : 0;
  call(blas_library(), stream, "gemm", [&](void* handle) {
    return routine(handle, vendor::transposed, vendor::as_it_is, c.rows, c.cols, args.a.rows, &one,
                   args.a.data, vendor::of_int8, args.a.lead, args.b.data, vendor::of_int8,
                   args.b.lead, &kept, c.data, vendor::of_int32, c.lead, vendor::in_int32,
                   vendor::any_algorithm);
  });
}

void gemm(Stream& stream, const Gemm& args) {
  const Panel& c = args.c;
  if (c.dtype == DType::int32) return gemm_of_bytes(stream, args);
  call(blas_library(), stream, "gemm", [&](void* handle) {
    return blas_library().gemm[c.dtype](
        handle, adjoint_of(args.a), vendor::as_it_is, c.rows, c.cols, args.a.rows,
        BlasScalar{1}.as(c.dtype), args.a.data, args.a.lead, args.b.data, args.b.lead,
        BlasScalar{args.adds ? 1.0F : 0.0F}.as(c.dtype), c.data, c.lead);
  });
}

void herk(Stream& stream, const Herk& args) {
  const Panel& c = args.c;
  call(blas_library(), stream, "herk", [&](void* handle) {
    return blas_library().herk[c.dtype](
        handle, vendor::upper, adjoint_of(args.a), c.rows, args.a.rows, BlasScalar{1}.as(c.dtype),
        args.a.data, args.a.lead, BlasScalar{args.adds ? 1.0F : 0.0F}.as(c.dtype), c.data, c.lead);
  });
}

void trsm(Stream& stream, const Trsm& args) {
  const Panel& b = args.b;
  call(blas_library(), stream, "trsm", [&](void* handle) {
    return blas_library().trsm[b.dtype](
        handle, args.is_on_right ? vendor::on_right : vendor::on_left, fill_mode(args.triangle),
        args.is_transposed ? vendor::transposed : vendor::as_it_is, vendor::any_diagonal, b.rows,
        b.cols, BlasScalar{1}.as(b.dtype), args.a.data, args.a.lead, b.data, b.lead);
  });
}

/// What the solver counts for one element of its workspace.
int workspace_units(const Panel& a) {
  return vendor::counts_workspace_in_bytes ? static_cast<int>(size_of(a.dtype)) : 1;
}

void potrf(Stream& stream, const Potrf& args) {
  const Panel& a = args.a;
  call(solver_library(), stream, "potrf", [&](void* handle) {
    return solver_library().potrf[a.dtype](
        handle, fill_mode(args.triangle), a.rows, a.data, a.lead, args.workspace.data,
        static_cast<int>(args.workspace.rows) * workspace_units(a), args.info);
  });
}

const Registration blas_kernels{gemm, herk, trsm, potrf};

}  // namespace

void load_libraries(bool with_potrf) {
  static_cast<void>(blas_library());
  if (with_potrf) static_cast<void>(solver_library());
}

int workspace_length(Stream& stream, const Potrf& args) {
  const Panel& a = args.a;
  int length = 0;
  call(solver_library(), stream, "potrf", [&](void* handle) {
    return solver_library().workspace[a.dtype](handle, fill_mode(args.triangle), a.rows, a.data,
                                               a.lead, &length);
  });
  return (length + workspace_units(a) - 1) / workspace_units(a);
}

}  // namespace qferry::hal::gpu
