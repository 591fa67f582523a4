// Putting off what would spoil a graph that is being captured.
#pragma once

#include <functional>

#include "qferry/stream.hpp"

namespace qferry::detail {

/// Also true where the driver refuses to say because a related stream is being captured.
[[nodiscard]] bool may_be_capturing(const Stream& stream) noexcept;

/// Has a later call run `work`, which does not throw, once the capture of `stream` has ended.
void after_capture(const Stream& stream, std::function<void()> work);

}  // namespace qferry::detail
