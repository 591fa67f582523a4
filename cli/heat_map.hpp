#pragma once

#include <span>
#include <string>

#include "qferry/output.hpp"
#include "qferry/view.hpp"

namespace qferry::cli {

/// Draws row-major `values` as a PNG, the first row on top, and enlarges a small picture. Values of
/// both signs go from blue through white at 0 to red, and others from dark violet to yellow.
/// Gives the key to the colours, as text, and leaves the commit to the caller. Throws FileError.
[[nodiscard]] std::string write_heat_map(OutputFile& file, std::span<const double> values,
                                         Shape shape, bool is_signed);

}  // namespace qferry::cli
