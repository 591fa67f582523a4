#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/formats/arrow/metadata.hpp"
#include "qferry/dtype.hpp"

namespace qferry::detail {

/// What we need to know of an Arrow type.
struct ArrowType {
  enum class Kind : std::uint8_t {
    plain,
    bit,
    decimal,
    nothing,
    text,
    text_view,
    dictionary,
    runs,
    list,
    fixed_list,
    other
  };

  Kind kind = Kind::other;
  /// Of a plain number, and of a dictionary's index or a run's end.
  DType dtype = DType::float64;
  /// Bytes of a decimal or of an offset, or the length of a fixed list.
  std::int64_t size = 0;
  /// Of a decimal.
  int scale = 0;
  /// A list's items, or the values of a dictionary or of runs.
  std::vector<ArrowType> inner = {};
  /// "dates", for a kind that is no number.
  std::string description = {};
  /// Of a tensor that is stored in another order than its own: each axis's length and step.
  std::vector<TensorAxis> axes = {};

  [[nodiscard]] bool is_list() const { return kind == Kind::list || kind == Kind::fixed_list; }
  /// Behind any lists and dictionaries.
  [[nodiscard]] const ArrowType& leaf() const { return inner.empty() ? *this : inner[0].leaf(); }
  [[nodiscard]] bool is_text() const;
  /// The type that its numbers are read as. Unset if it holds none.
  [[nodiscard]] std::optional<DType> number_type() const;
};

struct ArrowColumns {
  std::vector<std::string> names;
  std::vector<ArrowType> types;
  /// Those that pandas made of its index.
  std::vector<std::size_t> index = {};
  /// A batch is the one column itself, and no struct around it.
  bool is_bare = false;
};

[[nodiscard]] ArrowColumns columns_of(const ArrowSchema& schema);

}  // namespace qferry::detail
