#include <algorithm>

#include "core/formats/npy/reader.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/transfer.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {

NpyWriter::NpyWriter(const std::filesystem::path& path, std::optional<std::int64_t> rows,
                     std::int64_t cols, DType dtype, bool as_vector)
    : shape_{rows.value_or(0), cols},
      dtype_{dtype},
      as_vector_{as_vector},
      is_counted_{rows.has_value()},
      file_{path, dense_bytes(shape_, dtype)} {
  if (!is_counted_ && !file_.can_rewrite())
    spool_.emplace(0, "the output, until its rows are counted,");
  const std::string start = preamble();
  if (!spool_) file_.write(std::as_bytes(std::span{start}));
}

void NpyWriter::append(std::span<const std::byte> values) {
  written_ += values.size();
  spool_ ? spool_->append(values) : file_.write(values);
}

void NpyWriter::append(const Array& rows) {
  rows.wait();
  download_in_pieces(Internals::state(rows),
                     [this](std::span<const std::byte> bytes) { append(bytes); });
}

void NpyWriter::commit() {
  if (is_counted_) {
    if (written_ != dense_bytes(shape_, dtype_))
      throw InvalidArgument{"the input changed while it was being read"};
    return file_.commit();
  }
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

}  // namespace detail

void write_npy(const std::filesystem::path& path, const Array& array) {
  const detail::Trace trace{"qferry::write_npy"};
  detail::NpyWriter writer{path, array.shape().rows, array.shape().cols, array.dtype()};
  writer.append(array);
  writer.commit();
}

}  // namespace qferry
