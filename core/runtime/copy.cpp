#include "qferry/copy.hpp"

#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/error.hpp"

namespace qferry {

using detail::Internals;

Completion copy_into(const Stream& stream, const ConstView& source, const View& target) {
  const detail::Trace trace{"qferry::copy_into"};
  const detail::ViewState& from = Internals::state(source);
  const detail::ViewState& to = Internals::state(target);
  if (from.shape != to.shape || from.dtype != to.dtype) {
    throw InvalidArgument{detail::concat("cannot copy ", detail::describe(from.shape, from.dtype),
                                         " into ", detail::describe(to.shape, to.dtype),
                                         ": the shapes and types must be the same")};
  }
  detail::check_for_copy(from, stream.device(), "source values");
  detail::check_for_copy(to, stream.device(), "target values");
  detail::require_apart(to, "target values", from, "source values");
  return detail::copy_matrix(stream, to, from);
}

}  // namespace qferry
