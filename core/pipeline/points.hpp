#pragma once

#include "core/pipeline/whole.hpp"

namespace qferry::detail {

/// A table whose three columns are x, y and z: by their names where those tell, unless the request
/// chooses them. Throws as read_whole() does.
[[nodiscard]] WholeTable read_points(const Source& source, const ReadRequest& request);

}  // namespace qferry::detail
