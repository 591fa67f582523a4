#include "cli/encode_command.hpp"

#include <algorithm>
#include <iostream>

#include "cli/preview.hpp"
#include "cli/progress.hpp"
#include "cli/table_errors.hpp"
#include "core/encode/qubits.hpp"
#include "core/encode/screen.hpp"
#include "core/io/npy.hpp"
#include "core/memory/layout.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/text.hpp"
#include "qferry/qferry.hpp"

namespace qferry::cli {
namespace {

using detail::concat;
using detail::counted;
using detail::Internals;

// The device holds this much output at a time, or one state if that is more.
constexpr std::size_t batch_bytes = std::size_t{256} << 20;

detail::ViewState samples_of(const detail::Table& table, const Encoding& encoding) {
  detail::ViewState samples = Internals::state(ConstView{table.values});
  if (table.is_vector && encoding.name() == Encoding{Basis{}}.name()) {
    samples.shape = {samples.shape.cols, 1};  // a list of indices, not one long sample
    samples.strides = {1, 1};
  }
  return samples;
}

void encode_table(const EncodeRequest& request, const detail::Table& table) {
  const Stream stream{Device::open(request.device)};
  const Encoding encoding = Encoding::named(request.encoding);
  const detail::ViewState samples = samples_of(table, encoding);
  const int qubits =
      detail::resolve_qubits(encoding, Internals::make<ConstView>(samples), request.qubits);
  const Shape shape{samples.shape.rows, std::int64_t{1} << qubits};
  const std::size_t state_bytes = detail::dense_bytes({1, shape.cols}, request.dtype);
  const auto batch_rows =
      static_cast<std::int64_t>(std::max<std::size_t>(1, batch_bytes / state_bytes));
  if (shape.rows > batch_rows) detail::screen_rows(samples, encoding, qubits);

  const auto batch_at = [&](std::int64_t first) {
    const auto rows = detail::slice_rows(samples, first, std::min(batch_rows, shape.rows - first));
    Array batch =
        encode(stream, Internals::make<ConstView>(rows), encoding, {qubits, request.dtype});
    batch.wait();
    return batch;
  };
  const std::string summary =
      concat(detail::describe(shape, request.dtype), " (", encoding.name(), ", ",
             counted(qubits, "qubit"), ") on ", stream.device().name());

  if (request.output.empty()) {
    Preview preview{qubits};
    for (std::int64_t first = 0; first < shape.rows && !preview.is_full(); first += batch_rows)
      preview.add(batch_at(first));
    std::cout << summary << '\n' << preview.text() << "\nAdd -o STATES.npy to save the states.\n";
    return;
  }

  std::optional<detail::NpyWriter> writer;
  Progress progress{shape.rows};
  for (std::int64_t first = 0; first < shape.rows; first += batch_rows) {
    const Array batch = batch_at(first);
    // Only now, so that bad input sends not even a header down a pipe.
    if (!writer) writer.emplace(request.output, shape, request.dtype);
    writer->append(batch);
    progress.show(first + batch.shape().rows);
  }
  writer.value().commit();
  progress.clear();
  // Not on standard output, which may be the file itself.
  std::cerr << "Wrote " << request.output << ": " << summary << '\n';
}

}  // namespace

void run_encode(const EncodeRequest& request) {
  const detail::Table table = detail::load_table(request.input, request.table);
  blaming_table(request.input, table, [&] { encode_table(request, table); });
}

}  // namespace qferry::cli
