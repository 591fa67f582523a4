#include "tests/formats/fuzz/exercise.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "core/base/text.hpp"
#include "core/formats/source.hpp"
#include "core/runtime/convert.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"

namespace qferry::test {
namespace {

using detail::concat;

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content) {
    if (write(descriptor_, content.data(), content.size()) < 0)
      throw std::runtime_error{"no memory file"};
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] std::string path() const { return concat("/proc/self/fd/", descriptor_); }

 private:
  int descriptor_ = memfd_create("table", 0);
};

void append_row(std::string& text, const detail::ViewState& rows, std::int64_t row) {
  const detail::ViewState source = detail::slice_rows(rows, row, 1);
  std::string bytes(detail::dense_bytes(source.shape, source.dtype), '\0');
  detail::convert(detail::row_major_view(bytes.data(), source.dtype, source.shape), source);
  text += bytes;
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
    const auto reader = detail::open_file(file.path(), request);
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
  const MemoryFile file{content};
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

}  // namespace qferry::test
