// Where a command may write.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace qferry::cli {

/// Why writing `output` would spoil one of `inputs`, now or for a later run. "-" is a standard
/// stream, and an empty name is no file.
[[nodiscard]] std::optional<std::string> clash_with_inputs(const std::string& output,
                                                           const std::vector<std::string>& inputs);

/// Whether two outputs, which need not exist yet, would be one file.
[[nodiscard]] bool is_same_output(const std::string& first, const std::string& second);

}  // namespace qferry::cli
