// The tables that only Python has.
#pragma once

#include "core/formats/table/reader.hpp"
#include "python/src/interpreter.hpp"
#include "python/src/operand.hpp"

namespace qferry::python {

/// Arrays on the host. Labels are one column of numbers, or texts, or neither.
[[nodiscard]] detail::Source source_of_arrays(std::string name, const Operand& samples,
                                              const Operand* labels,
                                              std::optional<std::vector<std::string>> label_texts);

/// From now on, Parquet and IPC files are read by qferry._arrow.
void read_arrow_with_pyarrow();

}  // namespace qferry::python
