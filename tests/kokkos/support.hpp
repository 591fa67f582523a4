#pragma once

#include "qferry/kokkos.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {

template <class Space, class Layout = typename Space::array_layout, class T = double>
Kokkos::View<T**, Layout, Space> view_holding(const Rows<double>& rows) {
  Kokkos::View<T**, Layout, Space> view("samples", rows.shape.rows, rows.shape.cols);
  const auto host = Kokkos::create_mirror_view(view);
  for (std::int64_t row = 0; row < rows.shape.rows; ++row) {
    for (std::int64_t col = 0; col < rows.shape.cols; ++col) {
      host(row, col) = static_cast<T>(rows.row(row)[col]);
    }
  }
  Kokkos::deep_copy(view, host);
  return view;
}

template <class View>
auto host_copy_of(const View& view) {
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, view);
}

/// Reads `states` by Kokkos's own indexing.
template <class HostView>
testing::AssertionResult holds_states(const HostView& states, const Rows<double>& samples,
                                      std::string_view encoding) {
  using Element = std::complex<decltype(+states(0, 0).real())>;
  Rows<Element> rows{{states.extent_int(0), states.extent_int(1)}};
  for (std::int64_t row = 0; row < rows.shape.rows; ++row) {
    for (std::int64_t col = 0; col < rows.shape.cols; ++col) {
      rows.at(row, col) = {states(row, col).real(), states(row, col).imag()};
    }
  }
  return matches_oracle(Array{Stream{Device::cpu()}, rows}, samples, encoding);
}

/// Queues the copy as a kernel of `space`, with no fence.
template <class Space, class Target, class Source>
void copy_by_kernel(const Space& space, const Target& target, const Source& source) {
  const int cols = source.extent_int(1);
  Kokkos::parallel_for(
      Kokkos::RangePolicy<Space>(space, 0, source.size()),
      KOKKOS_LAMBDA(int i) { target(i / cols, i % cols) = source(i / cols, i % cols); });
}

}  // namespace qferry::test
