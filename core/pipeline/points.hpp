#pragma once

#include "core/pipeline/whole.hpp"

namespace qferry::detail {

/// Puts a table's three columns in the order x, y, z: by their names where those tell, unless the
/// options choose them. Throws InvalidArgument.
void order_axes(WholeTable& table, const std::string& name, const TableOptions& options);

}  // namespace qferry::detail
