#include "cli/kernel_command.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cli/kernel_pictures.hpp"
#include "cli/progress.hpp"
#include "cli/remarks.hpp"
#include "qferry/qferry.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

/// Small tiles cost little, and let the progress bar move.
constexpr std::size_t default_budget = std::size_t{1} << 30;

/// What one rank compares: its own rows of the input, with all of `y`.
struct Samples {
  std::vector<Table> tables;
  ConstView x;
  std::optional<ConstView> y;
  std::int64_t first_row;
};

Samples read_samples(const KernelRequest& request, const Encoding& encoding, Communicator& comm) {
  std::vector<Table> tables;
  const auto read = [&](const std::string& path, Communicator& readers) {
    const TableSource source{path};
    if (comm.size() > readers.size() && !source.can_reopen()) {
      throw InvalidArgument{
          text::named(source.name(), "several ranks cannot read one pipe; give them a file")};
    }
    const Table& table = tables.emplace_back(
        source, request.samples.table,
        encoding.takes_index() ? TableUse::indices : TableUse::samples, readers);
    if (comm.rank() == 0) print_table_remarks(source, table);
  };

  const bool has_other = !request.against.empty();
  if (has_other) read(request.samples.input, comm);
  comm.together([&] {
    read(has_other ? request.against : request.samples.input, Communicator::alone());
    if (!has_other && tables.front().is_vector())
      throw InvalidArgument{text::named(request.samples.input, text::one_sample_complaint)};
    if (request.samples.table.columns.empty())
      require_same_columns(tables.front().names(), tables.back().names());
  });
  const ConstView all = tables.back().values();
  if (has_other) return {tables, tables.front().values(), all, tables.front().first_row()};
  const auto [first, end] = rows_of_shard(all.shape().rows, {comm.rank(), comm.size()});
  return {tables, all.rows(first, end - first), comm.size() > 1 ? std::optional{all} : std::nullopt,
          first};
}

Array work_out(const Stream& stream, const Samples& samples, const Encoding& encoding,
               FidelityOptions options, bool shows_progress) {
  Progress bar{"Comparing"};
  const auto rows = static_cast<double>(samples.x.shape().rows);
  options.on_progress = [&](double share) {
    if (!shows_progress || isatty(STDERR_FILENO) == 0) return;
    stream.sync();
    bar.show({static_cast<std::int64_t>(share * rows), share});
  };
  Array kernel = samples.y ? fidelity_kernel(stream, samples.x, *samples.y, encoding, options)
                           : fidelity_kernel(stream, samples.x, encoding, options);
  kernel.wait();
  return kernel;
}

/// A rank's rows are compared with all as if those were others, which rounds the diagonal.
void set_diagonal(const Array& rows, std::int64_t first_row) {
  const View diagonal = View{rows}.columns(first_row, rows.shape().rows).diagonal();
  const auto fill = [&]<class Real>(Real one) {
    const std::vector<Real> ones(diagonal.shape().rows, one);
    copy_into(rows.stream(), host_view(ones.data(), diagonal.shape()), diagonal).wait();
  };
  rows.dtype() == DType::float32 ? fill(1.0F) : fill(1.0);
}

void compare(const KernelRequest& request, Communicator& comm) {
  const EncodeRequest& options = request.samples;
  const Device device = open_for_rank(comm, options.device);
  const Encoding encoding = encoding_of(options, comm);
  const Samples samples = read_samples(request, encoding, comm);
  FidelityOptions chosen{options.qubits, options.dtype, options.memory};
  FidelityEstimate plan{};
  comm.together([&] {
    const auto estimate = [&] {
      return estimate_fidelities(device, samples.x, samples.y, encoding, chosen);
    };
    if (!options.memory)
      chosen.memory_budget = std::max(default_budget, estimate().min_workspace_bytes);
    plan = estimate();
  });
  const Shape whole{samples.tables.front().progress().rows, samples.tables.back().progress().rows};
  const std::string summary =
      text::describe(whole, plan.dtype) + ' ' + method_of(encoding, plan.qubits, device, comm);
  if (options.only_estimates) {
    std::cout << "Fidelities: " << summary << ", "
              << text::readable_bytes(size_of(whole, plan.dtype))
              << "\nWorkspace: " << text::readable_bytes(plan.workspace_bytes) << '\n';
    return;
  }
  for (const Table& table : samples.tables)
    comm.together([&] { table.validate(encoding, plan.qubits); });

  if (!options.names_encoding && options.circuit.empty() && comm.rank() == 0) {
    print_remarks(std::string{}, std::vector{text::concat("using the ", encoding.name(),
                                                          " encoding; name one with --encoding")});
  }
  // Opened before the work, so that a wrong path or a full disk is known at once.
  std::optional<NpyWriter> file;
  if (!options.output.empty()) {
    file.emplace(options.output, NpyLayout{whole.rows, whole.cols, plan.dtype}, comm,
                 samples.first_row, samples.x.shape().rows);
  }
  const bool plots = !request.plot.empty();
  std::optional<OutputFile> picture;
  if (plots) on_first_rank(comm, [&] { picture.emplace(request.plot, 0); });
  std::optional<Array> rows;
  comm.together([&] {
    rows = work_out(Stream{device}, samples, encoding, chosen, comm.rank() == 0);
    if (comm.size() > 1 && request.against.empty()) set_diagonal(*rows, samples.first_row);
  });
  // Neither file takes its name before both are written.
  const std::string key =
      plots ? plot_kernel(comm, rows.value(), samples.first_row, whole, picture) : "";
  if (file) {
    comm.together([&] { file->append(rows.value()); });
    file->commit();
    if (comm.rank() == 0) std::cerr << "Wrote " << options.output << ": " << summary << '\n';
  }
  if (plots) {
    on_first_rank(comm, [&] {
      picture.value().commit();
      std::cerr << "Wrote " << request.plot << ": " << key << '\n';
    });
  }
  if (file || plots) return;
  std::cout << summary << '\n';
  print_corner(rows.value());
  std::cout << "\nAdd -o K.npy to save the matrix, or --plot K.png to draw it.\n";
}

}  // namespace

void run_kernel(const KernelRequest& request, Communicator& comm) {
  const bool writes = !request.samples.output.empty() || !request.plot.empty();
  if (writes && !request.samples.only_estimates) return compare(request, comm);
  on_first_rank(comm, [&] { compare(request, Communicator::alone()); });
}

}  // namespace qferry::cli
