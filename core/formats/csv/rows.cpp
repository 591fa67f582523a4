#include "core/formats/csv/rows.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/formats/csv/records.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

std::int64_t max_rows_in(std::string_view block, std::size_t width) {
  std::uint32_t line_ends = 0;
  for (std::size_t i = 1; i < block.size(); ++i) {
    line_ends += static_cast<std::uint32_t>(block[i - 1] == '\n') |
                 (static_cast<std::uint32_t>(block[i - 1] == '\r') &
                  static_cast<std::uint32_t>(block[i] != '\n'));
  }
  return static_cast<std::int64_t>(std::min<std::size_t>(line_ends, block.size() / width)) + 1;
}

class RowParser {
 public:
  RowParser(std::string_view block, const CsvPlan& plan)
      : plan_{plan},
        records_{block, plan.separator},
        row_(plan.roles.size()),
        takes_any_point_{plan.style.decimal.value_or(plan.style.usual) == '.'} {
    const Shape shape{max_rows_in(block, row_.size()), std::ssize(plan.columns.samples)};
    chunk_.samples = allocate(shape, DType::float64);
    label_role_ = plan.columns.label ? plan.roles[*plan.columns.label] : FieldRole::skipped;
    if (label_role_ == FieldRole::whole_label)
      chunk_.labels = allocate({shape.rows, 1}, DType::int64);
    if (label_role_ == FieldRole::real_label)
      chunk_.labels = allocate({shape.rows, 1}, DType::float64);
    chunk_.lines.reserve(static_cast<std::size_t>(shape.rows) + 1);
  }

  Chunk parse(bool is_last) && {
    try {
      while (start_row()) take_row();
      if (!is_last) keep_empty_rows();
      chunk_.empty_rows += std::ssize(empty_lines_);
    } catch (const InvalidArgument& error) {
      chunk_.fault = error.what();
      chunk_.lines.push_back(line_);
    }
    chunk_.samples.shape.rows = rows_;
    chunk_.labels.shape.rows = rows_;
    chunk_.line_count = records_.line();
    chunk_.bytes += chunk_.lines.size() * sizeof(std::int32_t) +
                    chunk_.label_texts.size() * sizeof(std::string);
    return std::move(chunk_);
  }

 private:
  ViewState allocate(Shape shape, DType dtype) {
    chunk_.bytes += dense_bytes(shape, dtype);
    return plan_.request.blocks->take_rows(shape, dtype);
  }

  bool start_row() {
    line_ = records_.line();
    if (!records_.start_record()) return false;
    for (; row_.size() == 1 && line_ < records_.line(); ++line_) {
      if (plan_.request.table.nulls == Nulls::error) {
        throw InvalidArgument{"the line is blank, so " +
                              plan_.request.null_complaint(name_of_column(0))};
      }
      row_[0] = 0;
      is_complete_ = false;
      keep_row();
    }
    line_ = records_.line();
    return true;
  }

  /// Takes a line that holds no row: only separators, or a comment that cannot be one.
  bool skip_filler() {
    const char first = records_.rest().front();
    if (first != plan_.separator && first != '"' && first != '#') return false;
    CsvRecords ahead = records_;
    if (records_.rest().starts_with("# ")) {
      ahead.take_record(fields_);
      if (row_.size() > 1 && fields_.size() == row_.size()) return false;
    } else {
      if (row_.size() == 1) return false;
      std::size_t fields = 0;
      do {
        if (!ahead.take_field().empty()) return false;
        ++fields;
      } while (ahead.next_field());
      plan_.fills_empty_rows() && fields >= row_.size() ? empty_lines_.push_back(line_)
                                                        : void(++chunk_.empty_rows);
    }
    records_ = ahead;
    return true;
  }

  void keep_empty_rows() {
    if (empty_lines_.empty()) return;
    const std::int32_t next_line = line_;
    std::ranges::fill(row_, 0);
    whole_label_ = 0;
    label_text_ = {};
    is_complete_ = false;
    for (const std::int32_t line : std::exchange(empty_lines_, {})) {
      line_ = line;
      keep_row();
    }
    line_ = next_line;
  }

  void take_row() {
    if (skip_filler()) return;
    keep_empty_rows();
    is_complete_ = true;
    complaint_.reset();
    std::size_t column = 0;
    std::size_t filled_width = 0;
    do {
      if (column < row_.size()) {
        take_value(column);
      } else if (!records_.take_field().empty()) {
        filled_width = column + 1;
      }
      ++column;
    } while (records_.next_field());
    if (column < row_.size() || filled_width > 0) {
      throw InvalidArgument{
          concat("wrong width: ", counted(filled_width > 0 ? filled_width : column, "value"),
                 " where the first line has ", row_.size())};
    }
    if (complaint_) throw InvalidArgument{*complaint_};
    keep_row();
  }

  void take_value(std::size_t column) {
    const FieldRole role = plan_.roles[column];
    std::string_view field;
    if (role == FieldRole::sample) field = records_.take_number(row_[column]);
    if (field.empty()) {
      field = records_.take_field();
    } else if (!std::isnan(row_[column]) &&
               (takes_any_point_ || field.find('.') == std::string_view::npos)) {
      return;
    }
    if (role != FieldRole::skipped) interpret(field, column);
  }

  /// "NA" is a fair text, but no code.
  [[nodiscard]] bool lacks_text(std::string_view field) const {
    if (!plan_.labels_are_codes) return field.empty();
    return is_missing(field) || std::isnan(parse_number(field, plan_.style).value_or(0));
  }

  void interpret(std::string_view field, std::size_t column) {
    const FieldRole role = plan_.roles[column];
    const bool is_strict = plan_.request.table.nulls == Nulls::error;
    if (role == FieldRole::text_label) {
      label_text_ = field;
      if (!lacks_text(field)) return;
    } else if (role != FieldRole::sample && !plan_.request.label_dtype && is_code(field)) {
      if (complaint_) return;
      complaint_ = concat("the label ", shown_field(field),
                          " is a code, but the first ones are numbers; use ",
                          plan_.request.option("label_dtype", "str"));
      return;
    } else if (const auto whole = role == FieldRole::whole_label ? parse_whole<std::int64_t>(field)
                                                                 : std::nullopt) {
      whole_label_ = *whole;
      return;
    }
    const std::optional<double> number = parse_number(field, plan_.style);
    const bool is_absent = number ? std::isnan(*number) && (!is_strict || role != FieldRole::sample)
                                  : is_missing(field);
    row_[column] = is_absent ? 0 : number.value_or(0);
    is_complete_ &= !is_absent;
    if (complaint_) return;
    if (is_absent && is_strict) complaint_ = plan_.request.null_complaint(name_of_column(column));
    if (!is_absent && !number) complaint_ = why_no_number(field, column);
    if (role != FieldRole::whole_label) return;
    const bool is_whole =
        std::abs(row_[column]) < 0x1p53 && row_[column] == std::floor(row_[column]);
    whole_label_ = is_whole ? static_cast<std::int64_t>(row_[column]) : 0;
    if (!is_whole) {
      complaint_ =
          concat("the label ", shown_field(field), " is no integer, as the first ones are; use ",
                 plan_.request.option("label_dtype", "float64"));
    }
  }

  void keep_row() {
    double* values = static_cast<double*>(chunk_.samples.data) + rows_ * chunk_.samples.shape.cols;
    for (const std::size_t column : plan_.columns.samples) *values++ = row_[column];
    if (label_role_ == FieldRole::whole_label)
      static_cast<std::int64_t*>(chunk_.labels.data)[rows_] = whole_label_;
    if (label_role_ == FieldRole::real_label)
      static_cast<double*>(chunk_.labels.data)[rows_] = row_[*plan_.columns.label];
    if (label_role_ == FieldRole::text_label)
      chunk_.label_texts.push_back(text_of_field(label_text_));
    if (!is_complete_) chunk_.incomplete.push_back(rows_);
    chunk_.lines.push_back(line_);
    ++rows_;
  }

  [[nodiscard]] std::string name_of_column(std::size_t column) const {
    return plan_.names.empty() ? std::to_string(column) : plan_.names[column];
  }

  [[nodiscard]] std::string why_no_number(std::string_view field, std::size_t column) const {
    const ReadRequest& request = plan_.request;
    const std::string name = name_of_column(column);
    const std::string value = concat(shown_field(field), " in column ", name);
    if (is_number(field) && plan_.style.decimal) {
      return concat(value, " is not a number where the decimal mark is '", *plan_.style.decimal,
                    '\'');
    }
    if (is_number(field)) {
      return concat(value, " has a decimal mark or one for thousands; say which with ",
                    request.option("decimal", "."), " or ", request.option("decimal", ","));
    }
    if (plan_.roles[column] != FieldRole::sample) {
      return concat(value, " is not a number, as the first labels are; use ",
                    request.option("label_dtype", "str"));
    }
    return concat(value, " is not a number; mend it, or leave a text column out with ",
                  request.option("exclude", name_for_option(name, column)));
  }

  const CsvPlan& plan_;
  CsvRecords records_;
  std::vector<double> row_;  // by the file's columns
  bool takes_any_point_;
  FieldRole label_role_;
  Chunk chunk_;
  std::int32_t rows_ = 0;
  std::vector<std::string_view> fields_;
  std::vector<std::int32_t> empty_lines_;  // which are rows if another follows

  // Of the row being read. A wrong width is told before the complaint, which it may explain.
  std::int32_t line_ = 0;
  bool is_complete_ = true;
  std::optional<std::string> complaint_;
  std::int64_t whole_label_ = 0;
  std::string_view label_text_;
};

}  // namespace

Chunk parse_rows(std::string_view block, const CsvPlan& plan, bool is_last) {
  return RowParser{block, plan}.parse(is_last);
}

}  // namespace qferry::detail
