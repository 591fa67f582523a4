// What a schema's metadata changes about its columns.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/arrow/abi.hpp"

namespace qferry::detail {

/// The columns that pandas made of its index. The schema must outlive it.
class PandasIndex {
 public:
  explicit PandasIndex(const abi::Schema& table);
  [[nodiscard]] bool has(std::string_view name) const;

 private:
  std::string_view names_;  // in JSON
};

/// Describes an extension type whose stored numbers are not its values, or not in their order.
[[nodiscard]] std::optional<std::string> misleading_extension(const abi::Schema& column);

}  // namespace qferry::detail
