#include "core/formats/csv/reader.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/formats/csv/cutter.hpp"
#include "core/formats/csv/header.hpp"
#include "core/formats/csv/records.hpp"
#include "core/formats/csv/rows.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

FieldRole role_of_labels(std::span<const CsvRecord> rows, std::size_t column,
                         const ReadRequest& request) {
  if (request.labels_are_text) return FieldRole::text_label;
  bool is_whole = request.label_dtype.value_or(DType::int64) == DType::int64;
  for (const CsvRecord& row : rows) {
    if (column >= row.fields.size() || is_missing(row.fields[column])) continue;
    const std::string_view field = row.fields[column];
    if (!is_number(field) || (is_code(field) && !request.label_dtype)) return FieldRole::text_label;
    if (std::isnan(parse_number(field, {'.'}).value_or(0))) continue;
    is_whole &= parse_whole<std::int64_t>(field.substr(field.starts_with('+') ? 1 : 0)) ||
                field.find_first_of("tTfF") == 0;  // TRUE and FALSE
  }
  return is_whole || request.label_dtype == DType::int64 ? FieldRole::whole_label
                                                         : FieldRole::real_label;
}

/// At least one, and nothing else but missing values.
bool holds_only_numbers(std::span<const CsvRecord> rows, std::size_t column) {
  bool has_any = false;
  for (const CsvRecord& row : rows) {
    if (column >= row.fields.size() || is_missing(row.fields[column])) continue;
    if (!is_number(row.fields[column])) return false;
    has_any = true;
  }
  return has_any;
}

/// Throws why the first record is broken.
[[noreturn]] void refuse_first_record(std::string_view head, char separator) {
  CsvRecords records{head, separator};
  if (!records.start_record()) throw EmptyFile{};
  const std::int32_t line = records.line() + 1;
  try {
    std::vector<std::string_view> fields;
    records.take_record(fields);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{concat("line ", line, ": ", error.what())};
  }
  throw EmptyFile{};
}

void refuse_json(std::string_view head) {
  head.remove_prefix(std::min(head.size(), head.find_first_not_of(" \t\r\n")));
  if (!head.starts_with('{') && !head.starts_with('[')) return;
  // A title or a name may start with a bracket too, as in "[m]".
  const std::size_t inner = head.find_first_not_of(" \t\r\n", 1);
  if (inner == std::string_view::npos || head.find_first_of("\"{[", inner) != inner) {
    const std::string_view line = head.substr(0, head.find_first_of("\r\n"));
    if (!line.ends_with(']') ||
        line.find_first_not_of("[]0123456789+-.eE, ") != std::string_view::npos ||
        line.find(',') == std::string_view::npos)
      return;
  }
  throw InvalidArgument{
      "the file is JSON or JSON Lines; save it as CSV or Parquet, or in Python pass the table that "
      "pyarrow.json.read_json gives"};
}

class CsvReader final : public Reader {
 public:
  CsvReader(std::unique_ptr<InputFile> file, const ReadRequest& request)
      : cutter_{std::move(file)}, plan_{request} {
    const std::string_view head = cutter_.head();
    refuse_json(head);
    plan_.separator = find_separator(head, request.table.decimal);
    const std::vector<CsvRecord> records = sample_records(head, plan_.separator);
    if (records.empty()) refuse_first_record(head, plan_.separator);
    CsvHeader header = find_header(records, request);
    const auto rows = std::span{records}.subspan(header.records);
    plan_.columns = choose_columns(header.names, header.width, request, header.unwanted);
    layout.separator = plan_.separator;
    layout.decimal =
        request.table.decimal ? request.table.decimal : decimal_shown_in(rows, plan_.columns);
    // Between commas, a point is never a mark for thousands.
    const auto of_folder = plan_.separator == ',' ? std::nullopt : request.folder_decimal;
    plan_.style = find_number_style(rows, plan_.columns, plan_.separator,
                                    layout.decimal ? layout.decimal : of_folder);
    plan_.names = std::move(header.names);
    plan_.roles.resize(header.width);
    for (const std::size_t column : plan_.columns.samples) {
      plan_.roles[column] = FieldRole::sample;
      if (!plan_.names.empty()) layout.names.push_back(plan_.names[column]);
    }
    if (const auto label = plan_.columns.label) plan_labels(*label, rows);
    layout.width = std::ssize(plan_.columns.samples);
    layout.notes = std::move(header.notes);

    // Past the titles and the header. Blank lines under the header of one column are its values.
    CsvRecords walker{head, plan_.separator};
    std::vector<std::string_view> fields;
    for (std::size_t i = 0; i < header.records && walker.start_record(); ++i)
      walker.take_record(fields);
    if (header.width > 1 || plan_.names.empty()) walker.start_record();
    if (!CsvRecords{walker}.start_record() && cutter_.has_read_all()) layout.rows = 0;
    first_line_ = walker.line() + 1;
    const std::size_t line_bytes = rows.empty() ? 0 : walker.rest().size() / rows.size();
    layout.working_bytes =
        2 * std::max(request.piece_bytes, line_bytes + header.width * sizeof(double));
    cutter_.skip(head.size() - walker.rest().size());
  }

  std::optional<Part> part(std::size_t index) override {
    // A value may take two bytes as text, and takes eight once parsed.
    std::optional<std::string> block =
        cutter_.next(std::max<std::size_t>(1, plan_.request.piece_bytes / 4), plan_.separator,
                     plan_.fills_empty_rows());
    if (is_stuck_ || (block && block->empty())) return std::nullopt;
    is_stuck_ = !block;
    Part part{[this, text = std::move(block), is_last = cutter_.has_given_all()](const Emit& emit) {
      emit(text ? parse_rows(*text, plan_, is_last)
                : Chunk{.samples = {}, .fault = long_line_complaint(), .lines = {0}});
    }};
    if (index == 0) {
      part.first_row = 0;
      part.first_line = first_line_;
    }
    part.share = cutter_.share_read();
    return part;
  }

 private:
  void plan_labels(std::size_t column, std::span<const CsvRecord> rows) {
    const FieldRole role = plan_.roles[column] = role_of_labels(rows, column, plan_.request);
    layout.has_text_labels = role == FieldRole::text_label;
    plan_.labels_are_codes = holds_only_numbers(rows, column);
    if (!layout.has_text_labels)
      layout.label_dtype = role == FieldRole::whole_label ? DType::int64 : DType::float64;
  }

  CsvCutter cutter_;
  CsvPlan plan_;
  std::int64_t first_line_ = 1;
  bool is_stuck_ = false;
};

}  // namespace

std::unique_ptr<Reader> open_csv(std::unique_ptr<InputFile> file, const ReadRequest& request) {
  return std::make_unique<CsvReader>(std::move(file), request);
}

}  // namespace qferry::detail
