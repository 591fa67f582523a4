#pragma once

#include "python/src/operand.hpp"

namespace qferry::python {

/// Queued work keeps another library's arrays from being reused, so a host that ran far ahead of a
/// GPU would fill it with dropped ones. This notes that work which ends at `end` holds `foreign`,
/// and waits for earlier work of the stream while more than an eighth of the GPU is held that way.
void limit_lead(const Stream& stream, const Event& end, const Operand& foreign);

}  // namespace qferry::python
