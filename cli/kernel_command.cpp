#include "cli/kernel_command.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cli/kernel_pictures.hpp"
#include "cli/progress.hpp"
#include "cli/remarks.hpp"
#include "cli/row_share.hpp"
#include "cli/shared_npy.hpp"
#include "core/base/text.hpp"
#include "core/encode/validate.hpp"
#include "core/formats/npy/reader.hpp"
#include "core/formats/table/columns.hpp"
#include "core/linalg/fidelity_plan.hpp"
#include "core/pipeline/row_stream.hpp"
#include "core/pipeline/whole.hpp"
#include "core/runtime/transfer.hpp"
#include "qferry/qferry.hpp"

namespace qferry::cli {
namespace {

using detail::FidelityPlan;
using detail::Internals;
using detail::ViewState;

constexpr std::size_t default_budget = std::size_t{1} << 30;

/// What one rank compares: its own rows of the input, with all of `y`.
struct Samples {
  std::vector<detail::WholeTable> tables;
  ViewState x = {};
  std::optional<ViewState> y = std::nullopt;
  std::int64_t first_row = 0;
  std::int64_t all_rows = 0;
};

Samples read_samples(const KernelRequest& request, const Encoding& encoding, Communicator& comm) {
  const detail::ReadRequest reading{.table = request.samples.table,
                                    .vector_is_column = encoding.takes_index()};
  Samples samples;
  const auto read_all = [&](const std::string& path) {
    const detail::Source source = *Internals::state(TableSource{path});
    if (comm.size() > 1) require_file(source);
    const auto& table =
        samples.tables.emplace_back(detail::read_whole(source, detail::renewed(reading)));
    if (comm.rank() != 0) return;
    print_remarks(source.name, table.layout.notes);
    print_remarks(source.name, detail::remarks_on(table.rows.progress));
  };

  const bool has_other = !request.against.empty();
  if (comm.size() > 1 && has_other) {
    const RowShare share = share_rows(comm, request.samples.input, reading);
    detail::together(comm, [&] {
      samples.tables.push_back(
          detail::read_whole(share.source, detail::renewed(reading), share.shard));
    });
    print_shared_remarks(comm, share, samples.tables.front().rows.progress);
    samples.x = samples.tables.front().rows.samples;
    samples.first_row = share.first;
    samples.all_rows = share.total;
  } else {
    detail::together(comm, [&] { read_all(request.samples.input); });
    const ViewState& all = samples.tables.front().rows.samples;
    const auto [first, end] = detail::rows_of_shard(all.shape.rows, {comm.rank(), comm.size()});
    samples.x = detail::slice_rows(all, first, end - first);
    samples.first_row = first;
    samples.all_rows = all.shape.rows;
  }
  detail::together(comm, [&] {
    if (has_other) read_all(request.against);
    const detail::TableLayout& layout = samples.tables.front().layout;
    if (!has_other && layout.is_vector) {
      throw InvalidArgument{detail::named(request.samples.input, detail::one_sample_complaint)};
    }
    if (reading.table.columns.empty())
      detail::require_same_columns(layout.names, samples.tables.back().layout.names);
  });
  if (has_other || comm.size() > 1) samples.y = samples.tables.back().rows.samples;
  return samples;
}

/// Small tiles cost little, and let the progress bar move.
FidelityPlan plan_for(Device device, const ViewState& x, const std::optional<ViewState>& y,
                      const Encoding& encoding, const EncodeRequest& request) {
  const auto within = [&](std::optional<std::size_t> budget) {
    return FidelityPlan{device,
                        Internals::make<ConstView>(x),
                        y ? std::optional{Internals::make<ConstView>(*y)} : std::nullopt,
                        encoding,
                        {request.qubits, request.dtype, budget}};
  };
  if (request.memory) return within(request.memory);
  return within(std::max(default_budget, within(std::nullopt).min_workspace_bytes()));
}

Array work_out(const Stream& stream, const FidelityPlan& plan, const ViewState& x,
               const std::optional<ViewState>& y, bool shows_progress) {
  Array kernel{stream, plan.shape(), plan.dtype()};
  Progress bar{"Comparing"};
  const auto show = [&](double share) {
    if (!shows_progress || isatty(STDERR_FILENO) == 0) return;
    stream.sync();
    bar.show({static_cast<std::int64_t>(share * static_cast<double>(x.shape.rows)), share});
  };
  detail::Operation op{stream, "qferry::fidelity_kernel"};
  const auto read = [&](const ViewState& view) {
    return op.read(Internals::make<ConstView>(view), "samples");
  };
  plan.queue(op,
             {read(x), y ? std::optional<ViewState>{read(*y)} : std::nullopt,
              op.write(kernel, "fidelities")},
             show);
  op.finish().wait();
  return kernel;
}

/// A rank's rows are compared with all as if those were others, which rounds the diagonal.
void set_diagonal(const Array& rows, std::int64_t first_row) {
  ViewState diagonal = detail::slice_columns(Internals::state(rows), first_row, 1);
  ++diagonal.strides.row;
  const auto fill = [&]<class Real>(Real one) {
    const std::vector<Real> ones(diagonal.shape.rows, one);
    copy_into(rows.stream(), host_view(ones.data(), diagonal.shape),
              Internals::make<View>(diagonal))
        .wait();
  };
  rows.dtype() == DType::float32 ? fill(1.0F) : fill(1.0);
}

/// Opened before the work, so that a wrong path or a full disk is known at once.
class KernelFile {
 public:
  KernelFile(Communicator& comm, const std::string& path, Shape whole, DType dtype,
             const Samples& samples)
      : comm_{comm} {
    if (comm.size() == 1) {
      own_.emplace(path, whole.rows, whole.cols, dtype);
    } else {
      shared_.emplace(comm, path, whole, dtype, samples.first_row, samples.x.shape.rows);
    }
  }

  void write(const Array& rows) {
    if (own_) {
      own_->append(rows);
      return own_->commit();
    }
    detail::together(comm_, [&] {
      detail::download_in_pieces(Internals::state(rows),
                                 [&](auto piece) { shared_.value().append(piece); });
    });
    shared_.value().commit();
  }

 private:
  Communicator& comm_;
  std::optional<detail::NpyWriter> own_;
  std::optional<SharedNpy> shared_;
};

void compare(const KernelRequest& request, Communicator& comm) {
  const EncodeRequest& options = request.samples;
  const Device device = open_for_rank(comm, options.device);
  const Encoding encoding = Encoding::named(options.encoding, options.settings);
  const Samples samples = read_samples(request, encoding, comm);
  std::optional<FidelityPlan> planned;
  detail::together(comm,
                   [&] { planned = plan_for(device, samples.x, samples.y, encoding, options); });
  const FidelityPlan& plan = planned.value();
  const Shape whole{samples.all_rows, plan.shape().cols};
  std::string summary =
      detail::concat(detail::describe(whole, plan.dtype()), " (", encoding.name(), ", ",
                     detail::counted(plan.qubits(), "qubit"), ") on ", device.name());
  if (comm.size() > 1) summary += " and " + detail::counted(comm.size() - 1, "more rank");
  if (options.only_estimates) {
    std::cout << "Fidelities: " << summary << ", "
              << detail::readable_bytes(detail::dense_bytes(whole, plan.dtype()))
              << "\nWorkspace: " << detail::readable_bytes(plan.workspace_bytes()) << '\n';
    return;
  }
  for (const detail::WholeTable& table : samples.tables) {
    detail::together(comm, [&] {
      table.rows.origins.blaming(
          [&] { detail::validate_rows(table.rows.samples, encoding, plan.qubits()); });
    });
  }

  if (!request.names_encoding && comm.rank() == 0) {
    print_remarks(
        "", {detail::concat("using the ", encoding.name(), " encoding; name one with --encoding")});
  }
  std::optional<KernelFile> file;
  if (!options.output.empty()) file.emplace(comm, options.output, whole, plan.dtype(), samples);
  const bool plots = !request.plot.empty();
  std::optional<detail::OutputFile> picture;
  if (plots) on_first_rank(comm, [&] { picture.emplace(request.plot, 0); });
  std::optional<Array> rows;
  detail::together(comm, [&] {
    rows = work_out(Stream{device}, plan, samples.x, samples.y, comm.rank() == 0);
    if (comm.size() > 1 && request.against.empty()) set_diagonal(*rows, samples.first_row);
  });
  // Neither file takes its name before both are written.
  const std::string key =
      plots ? plot_kernel(comm, rows.value(), samples.first_row, whole, picture) : "";
  if (file) file->write(rows.value());
  if (file && comm.rank() == 0) std::cerr << "Wrote " << options.output << ": " << summary << '\n';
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
  on_first_rank(comm, [&] { compare(request, detail::alone()); });
}

}  // namespace qferry::cli
