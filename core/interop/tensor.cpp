#include <algorithm>
#include <functional>
#include <numeric>

#include "core/base/cancel.hpp"
#include "core/base/host_memory.hpp"
#include "core/base/text.hpp"
#include "core/runtime/buffer.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/binding.hpp"
#include "qferry/error.hpp"

namespace qferry::binding {
namespace {

using detail::concat;
using detail::Internals;
using detail::ViewState;

std::vector<std::int64_t> strides_of(const ViewState& view, Axes axes) {
  std::vector<std::int64_t> steps(axes.size(), view.strides.col);
  for (std::size_t axis = axes.size(); axis > 2; --axis) {
    steps[axis - 2] = steps[axis - 1] * axes[axis - 1];
  }
  if (axes.size() > 1) steps[0] = view.strides.row;
  return steps;
}

}  // namespace

std::string to_string(Axes axes) {
  std::vector<std::string> lengths;
  for (const std::int64_t length : axes) lengths.push_back(std::to_string(length));
  return concat('(', detail::comma_separated(lengths), axes.size() == 1 ? ",)" : ")");
}

Tensor::Tensor(ViewState view, Axes axes, Axes strides)
    : state_{std::move(view)}, axes_{axes.begin(), axes.end()} {
  if (std::ranges::any_of(axes, [](std::int64_t length) { return length < 0; })) {
    throw InvalidArgument{concat("the shape ", to_string(axes), " is negative")};
  }
  if (!strides.empty() && strides.size() != axes.size())
    throw InvalidArgument{"the array's shape and strides differ in length"};
  // No stride matters in an empty array, or on an axis of one element.
  if (std::ranges::find(axes, 0) != axes.end()) strides = {};
  const std::size_t first_of_row = axes.size() > 1 ? 1 : 0;
  std::int64_t cols = 1;
  std::int64_t col_stride = 1;
  for (std::size_t axis = axes.size(); axis-- > first_of_row;) {
    if (!strides.empty() && axes[axis] > 1) {
      if (cols == 1) col_stride = strides[axis];
      if (strides[axis] % cols != 0 || strides[axis] / cols != col_stride) {
        throw InvalidArgument{concat("the strides ", to_string(strides), " of the shape ",
                                     to_string(axes), " do not let the axes after the first count ",
                                     "as one row; use a contiguous array")};
      }
    }
    if (__builtin_mul_overflow(cols, axes[axis], &cols)) {
      throw InvalidArgument{concat("the size of the shape ", to_string(axes), " overflows")};
    }
  }
  state_.shape = {first_of_row == 1 ? axes[0] : 1, cols};
  state_.strides = {state_.shape.rows > 1 && !strides.empty() ? strides[0] : cols, col_stride};
}

Tensor::Tensor(const ConstView& memory, Axes axes, Axes strides)
    : Tensor{Internals::state(memory), axes, strides} {
  if (!state_.buffer && !state_.uses) return;  // foreign memory is checked by each call
  const detail::Footprint all = detail::footprint(Internals::state(memory));
  const detail::Footprint own = detail::footprint(state_);
  if (own.bytes > 0 && (own.begin < all.begin || own.end() > all.end()))
    throw InvalidArgument{concat("the shape ", to_string(axes), " runs past its array")};
}

Tensor Tensor::on_host(DType dtype, Axes axes) {
  Tensor tensor{detail::row_major_view(nullptr, dtype, {}), axes, {}};
  const auto memory = detail::allocate_host(detail::dense_bytes(tensor.shape(), dtype));
  tensor.state_.data = memory.get();
  tensor.state_.owner = memory;
  return tensor;
}

std::vector<std::int64_t> Tensor::strides() const { return strides_of(state_, axes_); }

std::optional<Stream> Tensor::stream() const {
  return state_.buffer ? std::optional{state_.buffer->home()} : std::nullopt;
}

detail::Buffer& Tensor::buffer() const {
  if (!state_.buffer) throw InvalidArgument{"the array is not one of qferry's"};
  return *state_.buffer;
}

/// Without judging its rows.
void Tensor::await_write() const {
  if (const auto written = buffer().writes().latest()) written->await_end();
}

ConstView Tensor::host_view() const {
  if (is_on_gpu())
    throw InvalidArgument{"the array is on a GPU already; encode it, or slices of it, directly"};
  if (state_.buffer) await_write();
  return Internals::make<ConstView>(state_);
}

void Tensor::wait(const Poll& poll) const {
  const auto latest = buffer().writes().latest();
  const Event* end = latest ? std::get_if<Event>(&latest->end) : nullptr;
  while (poll && end != nullptr && !Internals::state(*end)->sync_for(detail::cancel_poll_interval))
    poll();
  detail::wait_for_writes(state_);
}

Tensor Tensor::rows(std::int64_t first, std::optional<std::int64_t> count,
                    std::int64_t step) const {
  const auto is_inside = [&](auto row) { return row >= 0 && row < axes_.front(); };
  __extension__ const __int128 last = first + __int128{count.value_or(1) - 1} * step;
  if (axes_.empty() || (count != 0 && !(is_inside(first) && is_inside(last))))
    throw InvalidArgument{concat("the shape ", to_string(axes_), " has no such rows")};
  std::vector<std::int64_t> axes = axes_;
  std::vector<std::int64_t> steps = strides();
  ViewState view = state_;
  if (count != 0 && !detail::is_empty(view.shape)) {
    view.data = static_cast<std::byte*>(view.data) +
                first * steps.front() * static_cast<std::int64_t>(size_of(view.dtype));
  }
  if (count) {
    axes.front() = *count;
    if (*count > 1) steps.front() *= step;
  } else {
    axes.erase(axes.begin());
    steps.erase(steps.begin());
  }
  Tensor part = *this;
  part.state_ = Tensor{std::move(view), axes, steps}.state_;
  part.axes_ = std::move(axes);
  return part;
}

Tensor Tensor::as_matrix() const {
  Tensor matrix = *this;
  matrix.axes_ = {shape().rows, shape().cols};
  return matrix;
}

Tensor Tensor::moved_by(std::intptr_t bytes) const {
  detail::WriteLog& writes = buffer().writes();
  if (!detail::has_owner(state_)) throw InvalidArgument{"qferry's own memory never moves"};
  const auto written = std::make_shared<detail::CompletionState>(detail::CompletionState{
      writes.latest()->end, writes.status_of(state_), writes.triangle_of(state_)});
  Tensor moved = *this;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the two blocks are unrelated
  moved.state_.data = reinterpret_cast<void*>(address() + bytes);
  writes.note(moved.state_, written);
  return moved;
}

Matrices as_matrices(const View& view, Axes axes, bool has_vectors) {
  const std::size_t own_axes = has_vectors ? 1 : 2;
  if (axes.size() < own_axes)
    throw InvalidArgument{concat("the shape ", to_string(axes), " has too few axes")};
  const std::vector<std::int64_t> steps = strides_of(Internals::state(view), axes);
  const std::size_t down = axes.size() - own_axes;
  detail::MatricesState matrices{
      Internals::state(view),
      std::reduce(axes.begin(), axes.begin() + down, std::int64_t{1}, std::multiplies{})};
  matrices.first.shape = {axes[down], has_vectors ? 1 : axes.back()};
  matrices.first.strides = {steps[down], steps.back()};
  if (down > 0) matrices.stride = matrices.count == axes[0] ? steps[0] : steps[down - 1];
  return Internals::make<Matrices>(std::move(matrices));
}

}  // namespace qferry::binding
