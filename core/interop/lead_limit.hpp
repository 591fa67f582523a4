#pragma once

#include "core/runtime/layout.hpp"
#include "qferry/stream.hpp"

namespace qferry::detail {

/// Queued work keeps another library's arrays from being reused, so a host that ran far ahead of a
/// GPU would fill it with dropped ones. This notes that work which ends at `end` holds `foreign`,
/// and waits for earlier work of the stream while more than an eighth of the GPU is held that way.
void limit_lead(const Stream& stream, const Event& end, Footprint foreign);

}  // namespace qferry::detail
