// What a schema's metadata changes about its columns.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/arrow/abi.hpp"

namespace qferry::detail {

/// The columns that pandas made of its index. Throws InvalidArgument.
class PandasIndex {
 public:
  explicit PandasIndex(const ArrowSchema& table);
  [[nodiscard]] bool has(std::string_view name) const;

 private:
  std::vector<std::string> names_;
};

/// Its stored numbers are not its values.
[[nodiscard]] bool is_pandas_period(const ArrowSchema& column);

struct TensorAxis {
  std::int64_t length;
  /// Among the stored values.
  std::int64_t step;
};
/// Of a column of tensors with `size` values each. Empty if they are stored in their own order, and
/// unset if the metadata makes no sense.
[[nodiscard]] std::optional<std::vector<TensorAxis>> permuted_axes(const ArrowSchema& column,
                                                                   std::int64_t size);

}  // namespace qferry::detail
