#include <algorithm>

#include "core/formats/io/spool.hpp"
#include "core/formats/npy/file.hpp"
#include "core/formats/npy/header.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/transfer.hpp"
#include "qferry/communicator.hpp"
#include "qferry/error.hpp"
#include "qferry/io.hpp"

namespace qferry {
namespace detail {
namespace {

class OwnNpy final : public NpyFile {
 public:
  OwnNpy(const std::filesystem::path& path, const NpyLayout& layout)
      : shape_{layout.rows.value_or(0), layout.cols},
        dtype_{layout.dtype},
        as_vector_{layout.as_vector},
        is_counted_{layout.rows.has_value()},
        file_{path, dense_bytes(shape_, dtype_)} {
    if (!is_counted_ && !file_.can_rewrite())
      spool_.emplace(0, "the output, until its rows are counted,");
    const std::string start = preamble();
    if (!spool_) file_.write(std::as_bytes(std::span{start}));
  }

  void append(std::span<const std::byte> values) override {
    written_ += values.size();
    spool_ ? spool_->append(values) : file_.write(values);
  }

  void commit() override {
    if (is_counted_) {
      if (written_ != dense_bytes(shape_, dtype_))
        throw InvalidArgument{"the input changed while it was being read"};
      return file_.commit();
    }
    if (written_ % dense_bytes({1, shape_.cols}, dtype_) != 0)
      throw InvalidArgument{"the last row is cut short"};
    shape_.rows = static_cast<std::int64_t>(written_ / dense_bytes({1, shape_.cols}, dtype_));
    const std::string start = preamble();
    if (!spool_) {
      file_.rewrite_start(std::as_bytes(std::span{start}));
      return file_.commit();
    }
    file_.write(std::as_bytes(std::span{start}));
    std::vector<std::byte> block(std::size_t{1} << 20);
    for (std::size_t done = 0; done < written_; done += block.size()) {
      block.resize(std::min(block.size(), written_ - done));
      spool_->read_at(done, block);
      file_.write(block);
    }
    file_.commit();
  }

 private:
  [[nodiscard]] std::string preamble() const { return npy_preamble(shape_, dtype_, as_vector_); }

  Shape shape_;
  DType dtype_;
  bool as_vector_;
  bool is_counted_;
  std::size_t written_ = 0;
  OutputFile file_;
  /// Holds the values for a pipe, until the header's count of rows is known.
  std::optional<Spool> spool_;
};

const NpyLayout& checked_layout(const NpyLayout& layout) {
  if ((layout.as_vector && layout.cols != 1) || (!layout.rows && layout.cols < 1))
    throw InvalidArgument{concat("such a .npy file cannot have ", counted(layout.cols, "column"))};
  return layout;
}

}  // namespace
}  // namespace detail

NpyWriter::NpyWriter(const std::filesystem::path& path, const NpyLayout& layout)
    : NpyWriter{path, layout, Communicator::alone(), 0, layout.rows.value_or(0)} {}

NpyWriter::NpyWriter(const std::filesystem::path& path, const NpyLayout& layout, Communicator& comm,
                     std::int64_t first_row, std::int64_t rows)
    : layout_{detail::checked_layout(layout)},
      file_{comm.size() > 1 ? detail::open_shared_npy(path, layout, comm, first_row, rows)
                            : std::make_unique<detail::OwnNpy>(path, layout)} {}

NpyWriter::~NpyWriter() = default;

void NpyWriter::append(std::span<const std::byte> values) { file_->append(values); }

void NpyWriter::append(const Array& rows) {
  if (rows.shape().cols != layout_.cols || rows.dtype() != layout_.dtype) {
    throw InvalidArgument{
        detail::concat("cannot put ", detail::describe(rows.shape(), rows.dtype()),
                       " in a file with rows of ", layout_.cols, ' ', name_of(layout_.dtype))};
  }
  read_in_pieces(rows, [this](std::span<const std::byte> bytes) { append(bytes); });
}

void NpyWriter::commit() { file_->commit(); }

void read_in_pieces(const Array& array,
                    const std::function<void(std::span<const std::byte>)>& use) {
  array.wait();
  detail::download_in_pieces(detail::Internals::state(array), use);
}

void write_npy(const std::filesystem::path& path, const Array& array) {
  const detail::Trace trace{"qferry::write_npy"};
  NpyWriter writer{path, {array.shape().rows, array.shape().cols, array.dtype()}};
  writer.append(array);
  writer.commit();
}

}  // namespace qferry
