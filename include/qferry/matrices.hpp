#pragma once

#include <cstdint>
#include <type_traits>

#include "qferry/view.hpp"

namespace qferry {

namespace detail {

struct MatricesState {
  ViewState first;
  std::int64_t count = 1;
  std::int64_t stride = 0;
};

}  // namespace detail

/// Describes one matrix, or a batch of one shape. The call that takes it checks it.
template <class Void>
class QFERRY_API BasicMatrices {
 public:
  /// One matrix: a view, or one of qferry's arrays.
  template <class One, class = std::enable_if_t<std::is_convertible_v<const One&, BasicView<Void>>>>
  BasicMatrices(const One& matrix) : BasicMatrices{matrix, 1} {}
  /// `count` matrices, each below the last, that share the view's rows evenly.
  /// Throws InvalidArgument if they cannot.
  BasicMatrices(const BasicView<Void>& stacked, std::int64_t count);
  /// Each starts `stride` elements after the last. Throws InvalidArgument if `first` is the whole
  /// of one of qferry's arrays or buffers, so that no more can follow it.
  BasicMatrices(const BasicView<Void>& first, std::int64_t count, std::int64_t stride);

  /// Matrices are also ConstMatrices.
  template <class Writable,
            class = std::enable_if_t<std::is_const_v<Void> && !std::is_const_v<Writable>>>
  BasicMatrices(const BasicMatrices<Writable>& matrices) : state_{matrices.state_} {}

 private:
  friend detail::Internals;
  template <class>
  friend class BasicMatrices;
  explicit BasicMatrices(detail::MatricesState state) : state_{std::move(state)} {}

  detail::MatricesState state_;
};

using Matrices = BasicMatrices<void>;
using ConstMatrices = BasicMatrices<const void>;

extern template class BasicMatrices<void>;
extern template class BasicMatrices<const void>;

}  // namespace qferry
