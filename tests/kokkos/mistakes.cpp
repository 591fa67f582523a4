#include "qferry/kokkos.hpp"

#ifdef QFERRY_TEST_MISTAKES

using Host = Kokkos::DefaultHostExecutionSpace;
template <class Data>
using HostView = Kokkos::View<Data, Host>;
using Amplitude = Kokkos::complex<float>;

/// Memory that the host cannot read, even where Kokkos has no GPU.
struct FarSpace {
  using memory_space = FarSpace;
  using execution_space = Host;
  using device_type = Kokkos::Device<Host, FarSpace>;
  using size_type = std::size_t;
  static constexpr const char* name() { return "Far"; }
};

/// A template, because nvcc instantiates none after an error outside of them.
template <class Space>
void view_a_temporary(const qferry::Array& array) {
  // Says: deleted
  static_cast<void>(qferry::kokkos::access<Amplitude>(Space{}, array).view());
}

void make_mistakes(const HostView<float**>& samples, const HostView<float*>& list,
                   const HostView<long double**>& wide, const Kokkos::View<float**, FarSpace>& far,
                   const HostView<const Amplitude**>& fixed, const qferry::Array& array) {
  using qferry::Angle;
  using qferry::kokkos::encode;
  // Says: must have rank 2
  static_cast<void>(encode(Host{}, list, Angle{}));
  // Says: cannot access the View.*s memory space
  static_cast<void>(encode(Host{}, far, Angle{}));
  // Says: elements are integers, float, double
  static_cast<void>(encode(Host{}, wide, Angle{}));
  // Says: states are Kokkos::complex of float or double, and not const
  static_cast<void>(encode(Host{}, samples, fixed, Angle{}));
  // Says: pass a Kokkos::View
  static_cast<void>(encode(Host{}, samples.data(), Angle{}));
  // Says: the first argument is an execution space instance
  static_cast<void>(encode(Kokkos::HostSpace{}, samples, Angle{}));
  view_a_temporary<Host>(array);
}

#endif
