#include "tests/formats/fuzz/exercise.hpp"

#include <stdexcept>

#include "core/formats/table/reader.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/qferry.hpp"
#include "tests/support/memory_file.hpp"

namespace qferry::test {
namespace {

using detail::concat;

void append_row(std::string& text, const detail::ViewState& rows, std::int64_t row) {
  const auto size = static_cast<std::int64_t>(size_of(rows.dtype));
  for (std::int64_t col = 0; col < rows.shape.cols; ++col) {
    const std::int64_t at = row * rows.strides.row + col * rows.strides.col;
    text.append(static_cast<const char*>(rows.data) + at * size, size);
  }
}

/// Each row with its line, and then the refusal.
std::string transcript(const MemoryFile& file, const detail::ReadRequest& request) {
  std::string text;
  std::int64_t line = 0;
  const auto record = [&](const detail::Chunk& chunk) {
    for (std::int64_t row = 0; row < chunk.rows(); ++row) {
      append_row(text, chunk.samples, row);
      if (chunk.labels.data != nullptr) append_row(text, chunk.labels, row);
      if (!chunk.label_texts.empty()) text += chunk.label_texts.at(row);
      if (!chunk.lines.empty()) text += std::to_string(line + chunk.lines.at(row));
    }
    if (chunk.fault)
      throw InvalidArgument{
          concat(chunk.lines.empty() ? 0 : line + chunk.lines.at(chunk.rows()), *chunk.fault)};
    line += chunk.line_count;
  };
  try {
    const auto reader = detail::Internals::state(TableSource{file.path()})->open(request);
    for (std::size_t index = 0; const auto part = reader->part(index); ++index)
      part->decode(record);
  } catch (const InvalidArgument& error) {
    text += error.what();
  }
  return text;
}

void compare_piece_sizes(std::string_view content, unsigned choices) {
  detail::ReadRequest request;
  request.table.nulls = static_cast<Nulls>(choices % 3);
  if ((choices & 4U) != 0) request.table.exclude = {"1"};
  if ((choices & 8U) != 0) request.labels = "0";
  if ((choices & 16U) != 0) request.table.header = (choices & 32U) != 0;
  if ((choices & 64U) != 0) request.table.decimal = (choices & 32U) != 0 ? ',' : '.';
  request.vector_is_column = (choices & 128U) != 0;
  const MemoryFile file{std::as_bytes(std::span{content})};
  const std::string whole = transcript(file, request);
  request.piece_bytes = 32 + choices % 61;
  if (transcript(file, request) != whole)
    throw std::logic_error{"the size of the pieces changed the table"};
}

}  // namespace

void exercise_csv(std::string_view input) {
  if (!input.empty()) compare_piece_sizes(input.substr(1), static_cast<unsigned char>(input[0]));
}

void exercise_npy(std::string_view input) {
  if (input.size() < 2) return;
  const std::string_view rest = input.substr(2);
  const std::size_t length = std::min(rest.find('\n'), rest.size());
  std::string file = concat("\x93NUMPY", input[1], '\0', static_cast<char>(length),
                            static_cast<char>(length >> 8));
  if (input[1] != 1) file.append(2, '\0');
  compare_piece_sizes(file.append(rest), static_cast<unsigned char>(input[0]));
}

void exercise_qasm(std::string_view input) {
  std::optional<Circuit> circuit;
  try {
    circuit = Circuit::from_qasm(input);
  } catch (const InvalidArgument&) {
    return;
  }
  if (circuit->feature_count() + circuit->weight_count() > 100 ||
      circuit->instructions().size() > 200)
    return;
  const Circuit again = Circuit::from_qasm(circuit->to_qasm());
  if (again.to_qasm() != circuit->to_qasm()) throw std::logic_error{"it is written in two ways"};
  if (circuit->qubit_count() > 6) return;
  const std::vector<double> halves(100, 0.5);
  try {
    const HostArray total =
        expectation(Stream{Device::cpu()}, host_view(halves.data(), {1, circuit->feature_count()}),
                    circuit->bind(host_view(halves.data(), {1, circuit->weight_count()})),
                    {{{"X0", 1e-20}, {"I", 1}}})
            .to_host();
    if (!(std::abs(total.values<double>()[0] - 1) < 1e-9))
      throw std::logic_error{"it is not unitary"};
  } catch (const BadRow&) {
    // An angle may have no value there.
  }
}

}  // namespace qferry::test
