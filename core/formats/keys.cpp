#include "core/formats/keys.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/text.hpp"
#include "core/formats/csv/numbers.hpp"
#include "core/formats/table/columns.hpp"

namespace qferry::detail {
namespace {

/// Writers put %XX for what a path cannot hold.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

template <class Number>
bool are_all(const std::vector<std::string>& values, bool takes_codes) {
  return std::ranges::all_of(values, [&](const std::string& value) {
    return value.empty() || (parse_whole<Number>(value) && (takes_codes || !is_code(value)));
  });
}

template <class Number>
ViewState column_of(const std::string& value, std::int64_t rows) {
  const auto number = std::make_shared<Number>(parse_whole<Number>(value).value_or(0));
  return {number.get(), dtype_of<Number>, {rows, 1}, {0, 1},
          std::nullopt, number,           nullptr,   nullptr};
}

}  // namespace

std::optional<std::string> value_of_key(const std::filesystem::path& file, std::string_view key) {
  for (const std::filesystem::path& folder : file.parent_path()) {
    const std::string_view name = folder.native();
    const std::size_t sign = name.find('=');
    if (sign == std::string_view::npos || !is_same_name(unescaped(name.substr(0, sign)), key))
      continue;
    const std::string value = unescaped(name.substr(sign + 1));
    return value == "__HIVE_DEFAULT_PARTITION__" ? "" : value;
  }
  return std::nullopt;
}

KeyLabels::KeyLabels(std::vector<std::string> values, ReadRequest request)
    : values_{std::move(values)}, request_{std::move(request)} {
  if (request_.labels_are_text) return;
  const bool wants_numbers = request_.label_dtype.has_value();
  if (are_all<double>(values_, wants_numbers)) dtype_ = DType::float64;
  if (are_all<std::int64_t>(values_, wants_numbers)) dtype_ = DType::int64;
}

void KeyLabels::describe(TableLayout& layout) const {
  layout.label_dtype = dtype_;
  layout.has_text_labels = !dtype_;
  layout.may_lack_values |= std::ranges::count(values_, "") > 0;
}

void KeyLabels::add_to(Chunk& chunk, std::size_t file) const {
  const std::string& value = values_[file];
  if (value.empty() && request_.table.nulls == Nulls::error && chunk.rows() > 0) {
    chunk.samples.shape.rows = 0;
    chunk.fault = request_.null_complaint(request_.labels.value());
  } else if (value.empty()) {
    chunk.incomplete.resize(chunk.rows());
    std::iota(chunk.incomplete.begin(), chunk.incomplete.end(), 0);
  }
  if (dtype_) {
    chunk.labels =
        (dtype_ == DType::int64 ? column_of<std::int64_t> : column_of<double>)(value, chunk.rows());
    return;
  }
  chunk.label_texts.assign(chunk.rows(), value);
  chunk.bytes += chunk.label_texts.size() * (sizeof(std::string) + value.size());
}

}  // namespace qferry::detail
