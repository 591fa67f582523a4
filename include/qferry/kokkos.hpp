// Kokkos Views as samples, states and matrices, in place and with no fence of yours. Link
// qferry::kokkos.
#pragma once

#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <complex>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "qferry/qferry.hpp"

static_assert(KOKKOS_VERSION >= 40000, "qferry needs Kokkos 4 or later");

namespace qferry::kokkos {
namespace detail {

template <class T>
struct StandardType {
  using Type = T;
};
template <class Real>
struct StandardType<Kokkos::complex<Real>> {
  using Type = std::complex<Real>;
};
template <class T>
struct StandardType<const T> {
  using Type = const typename StandardType<T>::Type;
};
/// The same bytes, under the name that qferry knows.
template <class T>
using Standard = typename StandardType<T>::Type;

template <class Space>
inline constexpr bool runs_on_host =
    std::is_same_v<typename Space::memory_space, Kokkos::HostSpace>;

template <class Memory>
inline constexpr bool is_host_memory =
#ifdef KOKKOS_HAS_SHARED_HOST_PINNED_SPACE
    std::is_same_v<Memory, Kokkos::SharedHostPinnedSpace> ||
#endif
    std::is_same_v<Memory, Kokkos::HostSpace>;

/// Kokkos forbids freeing a View after finalize(), so those that queued work holds must go then.
inline void release_at_finalize(Device gpu) {
  static std::mutex mutex;
  static std::vector<Device> hooked;
  const std::lock_guard lock{mutex};
  if (std::find(hooked.begin(), hooked.end(), gpu) != hooked.end()) return;
  Kokkos::push_finalize_hook([gpu] {
    try {
      gpu.trim();
    } catch (const DeviceError&) {
      // Kokkos's own last fence reports a failed device.
    }
  });
  hooked.push_back(gpu);
}

template <class Space>
Stream borrow(const Space& space, const char* backend, int ordinal, void* handle) {
  const Device gpu = Device::open(backend + std::to_string(ordinal));
  release_at_finalize(gpu);
  return Stream::borrow(gpu, handle, std::make_shared<Space>(space));
}

#ifdef KOKKOS_ENABLE_CUDA
inline Stream stream_behind(const Kokkos::Cuda& space) {
  return borrow(space, "cuda:", space.cuda_device(), space.cuda_stream());
}
#endif

#ifdef KOKKOS_ENABLE_HIP
inline Stream stream_behind(const Kokkos::HIP& space) {
  return borrow(space, "hip:", space.hip_device(), space.hip_stream());
}
#endif

/// Whether this thread is inside a kernel of the host, which a fence would wait for for ever.
template <class Space>
bool is_inside_kernel([[maybe_unused]] const Space& space) {
#ifdef KOKKOS_ENABLE_OPENMP
  if constexpr (std::is_same_v<Space, Kokkos::OpenMP>) {
    if (omp_get_level() > 0) return true;
  }
#endif
#ifdef __GLIBC__
  // A kernel that runs on the calling thread holds its instance's mutex. Kokkos has no query.
  if constexpr (requires { space.impl_internal_space_instance()->m_instance_mutex; }) {
    return space.impl_internal_space_instance()->m_instance_mutex.native_handle()->__data.__owner ==
           gettid();
  }
#endif
  return false;
}

/// A stream whose next work comes after the instance's. A host space has none, so we wait for it.
template <class Space>
Stream stream_behind(const Space& space) {
  static_assert(Kokkos::is_execution_space<Space>::value,
                "qferry: the first argument is an execution space instance");
  static_assert(runs_on_host<Space>, "qferry: the execution space must be Cuda, HIP or the host's");
  if (is_inside_kernel(space)) {
    throw InvalidArgument{
        "qferry was called from inside a parallel region, where it would wait for itself; call it "
        "once outside, on the whole View"};
  }
  space.fence("qferry: before using Views");
  return Stream::per_thread_default(Device::cpu());
}

/// The matrix of a View's last two axes, or the column of its only one.
template <class Result, class Space, class Matrix>
Result first_matrix(const Stream& stream, const Matrix& matrix) {
  using Memory = typename Matrix::memory_space;
  static_assert(Kokkos::SpaceAccessibility<Space, Memory>::accessible,
                "qferry: the execution space cannot access the View's memory space");
  const auto number = [](auto count) { return static_cast<std::int64_t>(count); };
  constexpr unsigned down = Matrix::rank == 3 ? 1 : 0;
  constexpr unsigned across = Matrix::rank == 1 ? 0 : down + 1;
  const bool on_host = runs_on_host<Space> || is_host_memory<Memory>;
  const Result view{
      const_cast<typename Matrix::non_const_value_type*>(matrix.data()),
      dtype_of<Standard<typename Matrix::value_type>>,
      {number(matrix.extent(down)), Matrix::rank == 1 ? 1 : number(matrix.extent(across))},
      {number(matrix.stride(down)), number(matrix.stride(across))},
      on_host ? std::nullopt : std::optional{stream.device()}};
  return runs_on_host<Space> ? view : view.owned_by(std::make_shared<Matrix>(matrix));
}

template <class Result, class Space, class Matrix>
Result view_of(const Stream& stream, const Matrix& matrix) {
  if constexpr (Kokkos::is_view<Matrix>::value) {
    static_assert(Matrix::rank == 2, "qferry: a View must have rank 2, with a row for each sample");
    return first_matrix<Result, Space>(stream, matrix);
  } else {
    static_assert(std::is_convertible_v<const Matrix&, Result>,
                  "qferry: pass a Kokkos::View, or one of qferry's arrays or views");
    return matrix;
  }
}

template <class Matrix>
constexpr bool is_writable() {
  if constexpr (Kokkos::is_view<Matrix>::value) {
    return !std::is_const_v<typename Matrix::value_type>;
  } else {
    return true;
  }
}

/// A View of rank 1 is a column. What is no View stays as it is.
template <class Space, class Matrix>
auto output_of(const Stream& stream, const Matrix& matrix) {
  if constexpr (Kokkos::is_view<Matrix>::value) {
    static_assert(is_writable<Matrix>() && (Matrix::rank == 1 || Matrix::rank == 2),
                  "qferry: a View for results has rank 1 or 2, and cannot be const");
    return first_matrix<View, Space>(stream, matrix);
  } else {
    return matrix;
  }
}

template <class Void, class Space, class Batch>
BasicMatrices<Void> matrices_of(const Stream& stream, const Batch& batch) {
  if constexpr (Kokkos::is_view<Batch>::value) {
    static_assert(Batch::rank >= 1 && Batch::rank <= 3,
                  "qferry: a View is a vector, a matrix, or of rank 3 with a batch's index first");
    static_assert(std::is_const_v<Void> || is_writable<Batch>(),
                  "qferry: matrices that are worked on in place cannot be const");
    return {first_matrix<BasicView<Void>, Space>(stream, batch),
            Batch::rank == 3 ? static_cast<std::int64_t>(batch.extent(0)) : 1,
            static_cast<std::int64_t>(batch.stride(0))};
  } else {
    return batch;
  }
}

/// Gives what `call(stream)` does, with its work in the order of the instance's.
template <class Space, class Call>
auto in_order(const Space& space, const Call& call) {
  const Stream stream = stream_behind(space);
  auto result = call(stream);
  if constexpr (runs_on_host<Space>) stream.sync();
  return result;
}

template <class States>
constexpr bool can_hold_states() {
  if constexpr (Kokkos::is_view<States>::value) {
    using Element = Standard<typename States::value_type>;
    return std::is_same_v<Element, std::complex<float>> ||
           std::is_same_v<Element, std::complex<double>>;
  } else {
    return true;
  }
}

}  // namespace detail

/// The stream for qferry's other calls, whose work comes after what `space` has been given. On a
/// GPU it is the instance's own, and keeps `space`, so it must be gone before Kokkos::finalize(). A
/// host space has none: this waits for the space, and you sync() the stream before its next kernel.
template <class Space>
[[nodiscard]] Stream stream_of(const Space& space) {
  return detail::stream_behind(space);
}

/// As qferry::encode_into, between the work that `space` has been given and what it is given next.
/// Either matrix is a Kokkos::View of rank 2, in any layout, or one of qferry's arrays or views.
/// On a GPU it returns at once and keeps the Views alive; on the host it returns when it is done.
/// A View that you drop meanwhile is freed by wait(), or else by a later call, and Kokkos's free
/// fences. A GPU copies pinned Views, as it does all host memory.
/// Also throws DeviceError if qferry was built for another backend than `space`'s.
template <class Space, class Samples, class States,
          class = std::enable_if_t<!std::is_convertible_v<States, Encoding>>>
[[nodiscard]] Completion encode(const Space& space, const Samples& samples, const States& states,
                                const Encoding& encoding) {
  static_assert(detail::can_hold_states<States>(),
                "qferry: states are Kokkos::complex of float or double, and not const");
  return detail::in_order(space, [&](const Stream& stream) {
    return encode_into(stream, detail::view_of<ConstView, Space>(stream, samples),
                       detail::view_of<View, Space>(stream, states), encoding);
  });
}

/// The same into a new array, as qferry::encode. The array keeps `space`, and so, like a View, must
/// be gone before Kokkos::finalize().
template <class Space, class Samples>
[[nodiscard]] Array encode(const Space& space, const Samples& samples, const Encoding& encoding,
                           const EncodeOptions& options = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::encode(stream, detail::view_of<ConstView, Space>(stream, samples), encoding,
                          options);
  });
}

/// As Circuit::bind, for a View of rank 1, or of rank 2 with a row for each sample. The encoding
/// keeps the View, and so must be gone before Kokkos::finalize().
template <class Space, class Weights>
[[nodiscard]] Encoding bind(const Space& space, const Circuit& circuit, const Weights& weights) {
  static_assert(Weights::rank == 1 || Weights::rank == 2, "qferry: weights have rank 1 or 2");
  return circuit.bind(detail::first_matrix<ConstView, Space>(detail::stream_behind(space), weights)
                          .owned_by(std::make_shared<Weights>(weights)));
}

/// As qferry::expectation_into, and ordered as encode is.
template <class Space, class Samples, class Values>
[[nodiscard]] Completion expectation(const Space& space, const Samples& samples,
                                     const Encoding& encoding,
                                     const std::vector<Observable>& observables,
                                     const Values& values, const MeasureOptions& options = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return expectation_into(stream, detail::view_of<ConstView, Space>(stream, samples),
                            detail::output_of<Space>(stream, values), encoding, observables,
                            options);
  });
}

template <class Space, class Samples, class Values>
[[nodiscard]] Completion probabilities(const Space& space, const Samples& samples,
                                       const Encoding& encoding, const std::vector<int>& qubits,
                                       const Values& values, const MeasureOptions& options = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return probabilities_into(stream, detail::view_of<ConstView, Space>(stream, samples),
                              detail::output_of<Space>(stream, values), encoding, qubits, options);
  });
}

template <class Space, class Samples, class Shots>
[[nodiscard]] Completion sample(const Space& space, const Samples& samples,
                                const Encoding& encoding, std::uint64_t seed, const Shots& shots,
                                const MeasureOptions& options = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return sample_into(stream, detail::view_of<ConstView, Space>(stream, samples),
                       detail::output_of<Space>(stream, shots), encoding, seed, options);
  });
}

/// For the calls below. Pass std::nullopt for a gradient that you do not want.
template <class Space, class OfSamples, class OfWeights>
[[nodiscard]] Gradients gradients(const Space& space, const OfSamples& of_samples,
                                  const OfWeights& of_weights) {
  const Stream stream = detail::stream_behind(space);
  return {detail::output_of<Space>(stream, of_samples),
          detail::output_of<Space>(stream, of_weights)};
}

template <class Space, class Samples, class Cotangents>
[[nodiscard]] Completion encode_vjp(const Space& space, const Samples& samples,
                                    const Encoding& encoding, const Cotangents& cotangents,
                                    const Gradients& into) {
  return detail::in_order(space, [&](const Stream& stream) {
    return encode_vjp_into(stream, detail::view_of<ConstView, Space>(stream, samples),
                           detail::view_of<ConstView, Space>(stream, cotangents), into, encoding);
  });
}

template <class Space, class Samples, class Cotangents>
[[nodiscard]] Completion expectation_vjp(const Space& space, const Samples& samples,
                                         const Encoding& encoding,
                                         const std::vector<Observable>& observables,
                                         const Cotangents& cotangents, const Gradients& into,
                                         const MeasureOptions& options = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return expectation_vjp_into(stream, detail::view_of<ConstView, Space>(stream, samples),
                                detail::view_of<ConstView, Space>(stream, cotangents), into,
                                encoding, observables, options);
  });
}

template <class Space, class Samples, class Cotangents>
[[nodiscard]] Completion probabilities_vjp(const Space& space, const Samples& samples,
                                           const Encoding& encoding, const std::vector<int>& qubits,
                                           const Cotangents& cotangents, const Gradients& into,
                                           const MeasureOptions& options = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return probabilities_vjp_into(stream, detail::view_of<ConstView, Space>(stream, samples),
                                  detail::view_of<ConstView, Space>(stream, cotangents), into,
                                  encoding, qubits, options);
  });
}

/// As qferry::fidelity_kernel_into, and ordered as encode is.
template <class Space, class X, class Y, class Kernel,
          class = std::enable_if_t<!std::is_convertible_v<Kernel, Encoding>>>
[[nodiscard]] Completion fidelity_kernel_into(const Space& space, const X& x, const Y& y,
                                              const Kernel& kernel, const Encoding& encoding,
                                              const FidelityOptions& options = {}) {
  static_assert(detail::is_writable<Kernel>(),
                "qferry: the View for the fidelities cannot be const");
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::fidelity_kernel_into(stream, detail::view_of<ConstView, Space>(stream, x),
                                        detail::view_of<ConstView, Space>(stream, y),
                                        detail::view_of<View, Space>(stream, kernel), encoding,
                                        options);
  });
}

/// Of `x` with itself.
template <class Space, class X, class Kernel>
[[nodiscard]] Completion fidelity_kernel_into(const Space& space, const X& x, const Kernel& kernel,
                                              const Encoding& encoding,
                                              const FidelityOptions& options = {}) {
  static_assert(detail::is_writable<Kernel>(),
                "qferry: the View for the fidelities cannot be const");
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::fidelity_kernel_into(stream, detail::view_of<ConstView, Space>(stream, x),
                                        detail::view_of<View, Space>(stream, kernel), encoding,
                                        options);
  });
}

/// As qferry::cholesky, and ordered as encode is. A View of rank 3 is a batch, with its index
/// first. The array of `info` keeps `space`.
template <class Space, class Squares>
[[nodiscard]] Array cholesky(const Space& space, const Squares& matrices,
                             Triangle triangle = Triangle::lower, double ridge = 0) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::cholesky(stream, detail::matrices_of<void, Space>(stream, matrices), triangle,
                            ridge);
  });
}

/// Likewise. A View of rank 1 is a single right side.
template <class Space, class Factors, class Sides>
[[nodiscard]] Completion cholesky_solve(const Space& space, const Factors& factors,
                                        const Sides& right_sides,
                                        std::optional<Triangle> triangle = std::nullopt) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::cholesky_solve(stream, detail::matrices_of<const void, Space>(stream, factors),
                                  detail::matrices_of<void, Space>(stream, right_sides), triangle);
  });
}

template <class Space, class Factors>
[[nodiscard]] Array cholesky_logdet(const Space& space, const Factors& factors) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::cholesky_logdet(stream, detail::matrices_of<const void, Space>(stream, factors));
  });
}

/// An array as an unmanaged View, good for kernels given to one instance while this object lives.
template <class T, class Space>
class Access {
  using Unmanaged =
      Kokkos::View<T**, Kokkos::LayoutRight, Space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

 public:
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;
  ~Access() {
    if constexpr (detail::runs_on_host<Space>) space_.fence("qferry: after using an array");
  }

  [[nodiscard]] Unmanaged view() const& { return view_; }
  /// The scope would end before the View is used: name the Access first.
  Unmanaged view() const&& = delete;

 private:
  template <class Element, class Instance>
  friend Access<Element, Instance> access(const Instance& space, const Array& array);
  Access(const Space& space, const Array& array)
      : space_{space},
        access_{array.access<detail::Standard<T>>(detail::stream_behind(space))},
        view_{reinterpret_cast<T*>(access_.data()), static_cast<std::size_t>(array.shape().rows),
              static_cast<std::size_t>(array.shape().cols)} {}

  Space space_;
  qferry::Access<detail::Standard<T>> access_;
  Unmanaged view_;
};

/// A const T promises only to read. Throws InvalidArgument for another element type or device.
template <class T, class Space>
[[nodiscard]] Access<T, Space> access(const Space& space, const Array& array) {
  return {space, array};
}

}  // namespace qferry::kokkos
