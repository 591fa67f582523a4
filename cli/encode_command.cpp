#include "cli/encode_command.hpp"

#include <iomanip>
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

/// The states, or the values of a measurement.
struct Results {
  Results(const LoadEstimate& plan, std::int64_t observables)
      : are_values{observables > 0},
        cols{are_values ? observables : std::int64_t{1} << plan.qubits},
        dtype{!are_values                      ? plan.dtype
              : plan.dtype == DType::complex64 ? DType::float32
                                               : DType::float64} {}

  bool are_values;
  std::int64_t cols;
  DType dtype;
};

void print_estimate(const LoadEstimate& plan, const Results& results, const std::string& method,
                    Device device) {
  const Shape shape{plan.rows.value_or(1), results.cols};
  std::cout << (results.are_values ? "Values: " : "States: ")
            << (plan.rows ? "" : "each row gives ") << describe(shape, results.dtype) << ' '
            << method << ", " << readable_bytes(size_of(shape, results.dtype)) << '\n'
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
    drawing += concat("\nrow ", row, ", as probabilities\n",
                      draw_state(encode(stream, rows[row], encoding, {plan.qubits, plan.dtype})));
  }
  return drawing;
}

std::string list_values(const std::vector<ConstView>& rows, Device device, const Encoding& encoding,
                        const EncodeRequest& request, const std::vector<Observable>& observables) {
  const Stream stream{device};
  std::string lines;
  std::vector<double> values(observables.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    expectation_into(stream, rows[row], host_view(std::span{values}), encoding, observables,
                     {request.qubits, request.dtype})
        .wait();
    lines += concat("\nrow ", row, '\n');
    for (std::size_t k = 0; k < values.size(); ++k)
      lines += concat(std::fixed, std::setw(12), values[k], "  ", request.observables[k], '\n');
  }
  return lines;
}

void encode_table(const EncodeRequest& request, Communicator& comm) {
  const Device device = open_for_rank(comm, request.device);
  const Encoding encoding = encoding_of(request, comm);
  const TableSource source{request.input};
  const bool speaks = comm.rank() == 0;
  Progress bar{request.observables.empty() ? "Encoding" : "Measuring"};
  TableEncodeOptions options{request.table, {request.qubits, request.dtype}, request.memory};
  for (const std::string& sum : request.observables)
    options.observables.push_back(Observable::parse(sum));
  if (speaks) options.table.watcher = [&](const LoadProgress& progress) { bar.show(progress); };
  const auto tell = [&](const std::vector<std::string>& remarks) {
    bar.erase();
    if (speaks) print_remarks(source.name(), remarks);
  };

  FileEncoder encoder{device, source, encoding, options, comm};
  tell(encoder.notes());
  const LoadEstimate& plan = encoder.estimate();
  const std::string method = method_of(encoding, plan.qubits, device, comm);
  const Results results{plan, std::ssize(options.observables)};
  if (request.only_estimates) return print_estimate(plan, results, method, device);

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
      concat(describe({progress.rows, results.cols}, results.dtype), ' ', method, '\n');
  // Not on standard output, which may be the file itself.
  if (writes && speaks) std::cerr << "Wrote " << request.output << ": " << summary;
  if (writes) return;
  const std::string preview =
      results.are_values ? list_values(first_rows, device, encoding, request, options.observables) +
                               "\nAdd -o VALUES.npy to save the values.\n"
                         : draw_states(first_rows, device, encoding, plan) +
                               "\nAdd -o STATES.npy to save the states.\n";
  std::cout << summary << preview;
}

}  // namespace

Encoding encoding_of(const EncodeRequest& request, Communicator& comm) {
  Encoding encoding = Encoding::named(request.encoding, request.settings);
  if (request.circuit.empty()) return encoding;
  comm.together([&] {
    const Circuit circuit =
        Circuit::read_qasm(request.circuit, request.features,
                           request.names_encoding ? std::optional{encoding} : std::nullopt);
    if (request.weights.empty()) {
      if (circuit.weight_count() > 0) {
        throw InvalidArgument{
            concat(request.circuit, " has ", counted(circuit.weight_count(), "input"),
                   " besides the features ", request.features,
                   "; give their values with --weights, or name the features with --features")};
      }
      encoding = circuit;
      return;
    }
    // In whatever shape they were saved.
    const HostArray table = read_table(TableSource{request.weights});
    const auto bytes =
        std::make_shared<std::vector<std::byte>>(size_of(table.shape(), table.dtype()));
    const auto as = [&](Shape shape) {
      return View{bytes->data(), table.dtype(), shape, {shape.cols, 1}, std::nullopt};
    };
    copy_into(Stream{Device::cpu()}, table, as(table.shape())).wait();
    encoding = circuit.bind(as({1, table.shape().rows * table.shape().cols}).owned_by(bytes));
  });
  return encoding;
}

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
