#include "cli/encode_command.hpp"

#include <iostream>

#include "cli/preview.hpp"
#include "cli/progress.hpp"
#include "cli/remarks.hpp"
#include "qferry/qferry.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

using text::concat;
using text::counted;
using text::describe;
using text::readable_bytes;

Shape state_shape(const LoadEstimate& plan, std::int64_t rows) {
  return {rows, std::int64_t{1} << plan.qubits};
}

void print_estimate(const LoadEstimate& plan, const std::string& method, Device device) {
  const Shape shape = state_shape(plan, plan.rows.value_or(1));
  std::cout << "States: " << (plan.rows ? "" : "each row gives ") << describe(shape, plan.dtype)
            << ' ' << method << ", " << readable_bytes(size_of(shape, plan.dtype)) << '\n'
            << "Batches: up to " << counted(plan.batch_size, "row") << '\n'
            << "Host memory: up to " << readable_bytes(plan.host_bytes) << '\n';
  if (!device.is_cpu())
    std::cout << "Device memory: up to " << readable_bytes(plan.device_bytes) << '\n';
}

std::string draw_states(const std::vector<ConstView>& rows, Device device, const Encoding& encoding,
                        const LoadEstimate& plan) {
  const Stream stream{device};
  std::string drawing;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    drawing += concat("\nrow ", row, '\n',
                      draw_state(encode(stream, rows[row], encoding, {plan.qubits, plan.dtype})));
  }
  return drawing;
}

void encode_table(const EncodeRequest& request, Communicator& comm) {
  const Device device = open_for_rank(comm, request.device);
  const Encoding encoding = Encoding::named(request.encoding, request.settings);
  const TableSource source{request.input};
  const bool speaks = comm.rank() == 0;
  Progress bar{"Encoding"};
  TableEncodeOptions options{request.table, {request.qubits, request.dtype}, request.memory};
  if (speaks) options.table.watcher = [&](const LoadProgress& progress) { bar.show(progress); };
  const auto tell = [&](const std::vector<std::string>& remarks) {
    bar.erase();
    if (speaks) print_remarks(source.name(), remarks);
  };

  FileEncoder encoder{device, source, encoding, options, comm};
  tell(encoder.notes());
  const LoadEstimate& plan = encoder.estimate();
  const std::string method = method_of(encoding, plan.qubits, device, comm);
  if (request.only_estimates) return print_estimate(plan, method, device);

  // Not encoded until every row has passed, since a state may be huge.
  std::vector<ConstView> first_rows;
  const auto keep_first = [&](const ConstView& rows) {
    for (std::int64_t row = 0; row < rows.shape().rows && first_rows.size() < previewed_states;
         ++row)
      first_rows.push_back(rows.rows(row, 1));
  };
  const bool writes = !request.output.empty();
  const LoadProgress progress =
      writes ? encoder.write(request.output) : encoder.validate(keep_first);
  tell(remarks_on(progress));
  const std::string summary =
      concat(describe(state_shape(plan, progress.rows), plan.dtype), ' ', method, '\n');
  // Not on standard output, which may be the file itself.
  if (writes && speaks) std::cerr << "Wrote " << request.output << ": " << summary;
  if (writes) return;
  const std::string drawing = draw_states(first_rows, device, encoding, plan);
  std::cout << summary << drawing << "\nAdd -o STATES.npy to save the states.\n";
}

}  // namespace

std::string method_of(const Encoding& encoding, int qubits, Device device,
                      const Communicator& comm) {
  return concat('(', encoding.name(), ", ", counted(qubits, "qubit"), ") on ", device.name(),
                comm.size() > 1 ? " and " + counted(comm.size() - 1, "more rank") : "");
}

void run_encode(const EncodeRequest& request, Communicator& comm) {
  if (!request.output.empty() && !request.only_estimates) return encode_table(request, comm);
  on_first_rank(comm, [&] { encode_table(request, Communicator::alone()); });
}

}  // namespace qferry::cli
