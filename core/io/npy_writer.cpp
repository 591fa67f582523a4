#include "core/io/npy.hpp"
#include "core/memory/layout.hpp"
#include "core/memory/transfer.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/trace.hpp"

namespace qferry {

detail::NpyWriter::NpyWriter(const std::filesystem::path& path, Shape shape, DType dtype,
                             bool as_vector)
    : file_{path, dense_bytes(shape, dtype)} {
  const std::string preamble = npy_preamble(shape, dtype, as_vector);
  file_.write(std::as_bytes(std::span{preamble}));
}

void detail::NpyWriter::append(const Array& rows) {
  rows.wait();
  download_in_pieces(Internals::state(rows), [this](auto bytes) { file_.write(bytes); });
}

void write_npy(const std::filesystem::path& path, const Array& array) {
  const detail::Trace trace{"qferry::write_npy"};
  detail::NpyWriter writer{path, array.shape(), array.dtype()};
  writer.append(array);
  writer.commit();
}

}  // namespace qferry
