#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "core/io/npy.hpp"
#include "core/memory/layout.hpp"
#include "core/memory/transfer.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/text.hpp"
#include "core/runtime/trace.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

[[noreturn]] void fail_spool() {
  const std::error_code cause{errno, std::generic_category()};
  throw FileError{concat("cannot keep the output in a temporary file until its rows are counted: ",
                         cause.message(), "; write to a file, or set TMPDIR"),
                  cause};
}

/// std::tmpfile() would ignore TMPDIR.
std::FILE* open_spool() {
  std::error_code unknown;
  std::string name = std::filesystem::temp_directory_path(unknown) / ".qferry-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) fail_spool();
  unlink(name.c_str());
  std::FILE* spool = fdopen(descriptor, "w+b");
  if (spool == nullptr) fail_spool();
  return spool;
}

}  // namespace

NpyWriter::NpyWriter(const std::filesystem::path& path, std::optional<std::int64_t> rows,
                     std::int64_t cols, DType dtype, bool as_vector)
    : shape_{rows.value_or(0), cols},
      dtype_{dtype},
      as_vector_{as_vector},
      is_counted_{rows.has_value()},
      file_{path, dense_bytes(shape_, dtype)},
      spool_{is_counted_ || file_.can_rewrite() ? nullptr : open_spool(), std::fclose} {
  const std::string start = preamble();
  if (!spool_) file_.write(std::as_bytes(std::span{start}));
}

void NpyWriter::append(std::span<const std::byte> values) {
  written_ += values.size();
  if (!spool_) return file_.write(values);
  if (std::fwrite(values.data(), 1, values.size(), spool_.get()) < values.size()) fail_spool();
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
  if (std::fseek(spool_.get(), 0, SEEK_SET) != 0) fail_spool();
  file_.write(std::as_bytes(std::span{start}));
  std::vector<std::byte> block(std::size_t{1} << 20);
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), spool_.get())) {
    file_.write({block.data(), count});
  }
  if (std::ferror(spool_.get()) != 0) fail_spool();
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
