#pragma once

#include "core/formats/csv/dialect.hpp"

namespace qferry::detail {

/// Whether a line of numbers is likelier to name its columns than to be one of the `rows` below
/// it: years, wavelengths or times, which run one way and are unlike those.
[[nodiscard]] bool resembles_axis(const CsvRecord& first, std::span<const CsvRecord> rows);

}  // namespace qferry::detail
