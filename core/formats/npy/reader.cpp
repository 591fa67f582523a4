#include <algorithm>
#include <cstring>

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/formats/npy/reader.hpp"
#include "core/formats/table/columns.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

Shape shape_as_table(const NpyHeader& header, bool vector_is_column) {
  const bool has_rows = header.axes.size() > (vector_is_column ? 0 : 1);
  Shape shape{has_rows ? header.axes[0] : 1, 1};
  for (std::size_t axis = has_rows ? 1 : 0; axis < header.axes.size(); ++axis) {
    if (__builtin_mul_overflow(shape.cols, header.axes[axis], &shape.cols)) {
      throw InvalidArgument{"the size of the array overflows"};
    }
  }
  if (shape.cols == 0)
    throw InvalidArgument{concat("the array is empty: ", describe(shape, header.dtype))};
  static_cast<void>(dense_bytes(shape, header.dtype));
  require_row_fits(shape.cols);
  return shape;
}

/// Which column of a file in Fortran order holds a row's `column`, counted in C order.
std::int64_t fortran_column(const std::vector<std::int64_t>& axes, std::int64_t column) {
  std::int64_t stored = 0;
  for (std::size_t axis = axes.size() - 1; axis > 0; --axis) {
    stored = stored * axes[axis] + column % axes[axis];
    column /= axes[axis];
  }
  return stored;
}

template <std::size_t Size>
void swap_bytes(std::byte* values, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += Size) std::reverse(values + at, values + at + Size);
}

/// In place, into this machine's byte order, and from long doubles to doubles.
void make_native(const NpyHeader& header, std::byte* values, std::size_t bytes) {
  const std::size_t size = header.element_bytes / (is_complex(header.dtype) ? 2 : 1);
  if (header.big_endian && size > 1) {
    (size == 2   ? swap_bytes<2>
     : size == 4 ? swap_bytes<4>
     : size == 8 ? swap_bytes<8>
                 : swap_bytes<16>)(values, bytes);
  }
  for (std::size_t i = 0; size > sizeof(double) && i < bytes / size; ++i) {
    long double wide = 0;
    std::memcpy(&wide, values + i * size, sizeof wide);
    const auto narrow = static_cast<double>(wide);
    std::memcpy(values + i * sizeof narrow, &narrow, sizeof narrow);
  }
}

class NpyReader final : public Reader {
 public:
  NpyReader(std::unique_ptr<InputFile> file, const ReadRequest& request)
      : file_{std::move(file)},
        header_{read_npy_header(*file_)},
        shape_{shape_as_table(header_, request.vector_is_column)},
        row_bytes_{static_cast<std::size_t>(shape_.cols) * header_.element_bytes},
        columns_{header_.dtype, shape_.cols, request, layout},
        blocks_{request.blocks},
        part_rows_{request.rows_per_piece(row_bytes_)} {
    layout.is_vector = header_.axes.size() < 2 && !request.vector_is_column;
    layout.rows = shape_.rows;
    layout.may_lack_values = false;
    header_.fortran_order &= header_.axes.size() > 1 && shape_.cols > 1;
    // Each column costs a read, which should not be tiny.
    if (header_.fortran_order) part_rows_ = std::max<std::int64_t>(part_rows_, 64);
    layout.working_bytes =
        2 * row_bytes_ * static_cast<std::size_t>(std::min(part_rows_, shape_.rows));
    if (const auto present = file_->bytes_left()) {
      if (*present < bytes_of(shape_.rows))
        throw InvalidArgument{concat("row ", whole_rows(*present), ": ", truncation(*present))};
      layout.part_rows = even_parts(shape_.rows, part_rows_);
      layout.can_index = !header_.fortran_order;
    } else if (header_.fortran_order) {
      throw InvalidArgument{
          "an array in Fortran order is read from a plain file, not from a pipe or a packed one"};
    }
  }

  std::optional<Part> part(std::size_t index) override {
    const std::int64_t first = static_cast<std::int64_t>(index) * part_rows_;
    const std::int64_t count = std::min(part_rows_, shape_.rows - first);
    if (count <= 0 || is_cut_short_) return std::nullopt;
    if (leaves_unread_)
      return Part{[=, this](const Emit& emit) { emit(unread_rows_at(first, count)); }, first};
    if (file_->bytes_left())
      return Part{[=, this](const Emit& emit) { emit(rows_at(first, count)); }, first};
    const auto block = blocks_->take(bytes_of(count));
    const std::size_t present = file_->read(block.get(), bytes_of(count));
    is_cut_short_ = present < bytes_of(count);
    if (first + count == shape_.rows) static_cast<void>(file_->peek(1));  // a checksum may follow
    const auto decode = [=, this](const Emit& emit) {
      Chunk chunk = chunk_in(block, static_cast<std::int64_t>(present / row_bytes_));
      if (chunk.rows() < count) chunk.fault = truncation(bytes_of(first) + present);
      emit(std::move(chunk));
    };
    return Part{decode, first};
  }

  Chunk take(std::span<const std::int64_t> rows) const override {
    const auto block = blocks_->take(bytes_of(std::ssize(rows)));
    parallel_for_throwing(
        std::ssize(rows), rows_per_take_grain(row_bytes_), [&](std::int64_t i, std::int64_t end) {
          for (; i < end; ++i)
            file_->read_at(bytes_of(rows[i]), block.get() + bytes_of(i), row_bytes_);
        });
    return chunk_in(block, std::ssize(rows));
  }

  void allow_unread_chunks() override {
    leaves_unread_ = layout.can_index && columns_.are_all_samples() && !header_.big_endian &&
                     header_.element_bytes == size_of(header_.dtype);
  }

 private:
  [[nodiscard]] std::size_t bytes_of(std::int64_t rows) const {
    return static_cast<std::size_t>(rows) * row_bytes_;
  }

  [[nodiscard]] std::size_t whole_rows(std::size_t present) const {
    if (!header_.fortran_order) return present / row_bytes_;
    const std::size_t elements = present / header_.element_bytes;
    return elements - std::min<std::size_t>(elements, shape_.rows * (shape_.cols - 1));
  }

  [[nodiscard]] std::string truncation(std::size_t present) const {
    return concat("the file is truncated; ", describe(shape_, header_.dtype), " takes ",
                  bytes_of(shape_.rows), " bytes, and ", present, " are there");
  }

  [[nodiscard]] Chunk unread_rows_at(std::int64_t start, std::int64_t rows) const {
    Chunk chunk{row_major_view(nullptr, header_.dtype, {rows, shape_.cols})};
    chunk.read_rows = [=, this](std::int64_t first, std::int64_t count, void* target) {
      file_->read_at(bytes_of(start + first), target, bytes_of(count));
      file_->require_unchanged();
    };
    return chunk;
  }

  [[nodiscard]] Chunk rows_at(std::int64_t first, std::int64_t count) const {
    const std::size_t size = header_.element_bytes;
    const auto block = blocks_->take(bytes_of(count));
    if (!header_.fortran_order || (count == shape_.rows && header_.axes.size() == 2)) {
      file_->read_at(bytes_of(first), block.get(), bytes_of(count));
      return chunk_in(block, count);
    }
    for (std::int64_t col = 0; col < shape_.cols; ++col) {
      file_->read_at((fortran_column(header_.axes, col) * shape_.rows + first) * size,
                     block.get() + col * count * size, count * size);
    }
    return chunk_in(block, count);
  }

  [[nodiscard]] Chunk chunk_in(const std::shared_ptr<std::byte>& block, std::int64_t count) const {
    file_->require_unchanged();
    make_native(header_, block.get(), bytes_of(count));
    ViewState rows = row_major_view(block.get(), header_.dtype, {count, shape_.cols});
    if (header_.fortran_order) rows.strides = {1, count};
    rows.owner = block;
    return columns_.chunk_of(rows);
  }

  std::unique_ptr<InputFile> file_;
  NpyHeader header_;
  Shape shape_;
  std::size_t row_bytes_;
  MatrixColumns columns_;
  std::shared_ptr<BlockPool> blocks_;
  std::int64_t part_rows_;
  bool is_cut_short_ = false;
  bool leaves_unread_ = false;
};

}  // namespace

std::unique_ptr<Reader> open_npy(std::unique_ptr<InputFile> file, const ReadRequest& request) {
  return std::make_unique<NpyReader>(std::move(file), request);
}

}  // namespace qferry::detail
