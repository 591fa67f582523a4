#include "cli/kernel_command.hpp"

#include <unistd.h>

#include <algorithm>
#include <iomanip>
#include <iostream>

#include "cli/heat_map.hpp"
#include "cli/progress.hpp"
#include "cli/remarks.hpp"
#include "core/encode/screen.hpp"
#include "core/io/npy.hpp"
#include "core/linalg/fidelity_plan.hpp"
#include "core/memory/transfer.hpp"
#include "core/runtime/text.hpp"
#include "core/table/whole.hpp"
#include "qferry/qferry.hpp"

namespace qferry::cli {
namespace {

using detail::FidelityPlan;
using detail::Internals;
using detail::ViewState;

constexpr std::int64_t most_pixels = 2048;
constexpr std::int64_t previewed_side = 8;
constexpr std::size_t default_budget = std::size_t{1} << 30;

detail::WholeTable read_samples(const std::string& path, const TableOptions& options,
                                const Encoding& encoding) {
  const TableSource table{path};
  const detail::Source& source = *Internals::state(table);
  detail::WholeTable whole = detail::read_whole(
      source, {.table = options, .vector_is_column = detail::recipe_of(encoding).takes_index()});
  print_remarks(source.name, whole.layout.notes);
  print_remarks(source.name, detail::remarks_on(whole.rows.progress));
  return whole;
}

/// Small tiles cost little, and let the progress bar move.
FidelityPlan plan_for(Device device, const ViewState& x, const std::optional<ViewState>& y,
                      const Encoding& encoding, const EncodeRequest& request) {
  const auto within = [&](std::optional<std::size_t> budget) {
    return FidelityPlan{device, x, y, encoding, {request.qubits, request.dtype, budget}};
  };
  if (request.memory) return within(request.memory);
  return within(std::max(default_budget, within(std::nullopt).least_workspace_bytes()));
}

Array work_out(const Stream& stream, const FidelityPlan& plan, const ViewState& x,
               const std::optional<ViewState>& y) {
  Array kernel{stream, plan.shape(), plan.dtype()};
  Progress bar{"Comparing"};
  const auto show = [&](double share) {
    if (isatty(STDERR_FILENO) == 0) return;
    stream.sync();
    bar.show({static_cast<std::int64_t>(share * static_cast<double>(x.shape.rows)), share});
  };
  detail::run_fidelity(stream, plan, {x, y, Internals::state(kernel)}, show)->wait();
  return kernel;
}

/// Calls `use(row, col, value)` for each entry, without a whole copy on the host.
template <class Use>
void for_each_entry(const ViewState& kernel, Use use) {
  std::int64_t row = 0;
  std::int64_t col = 0;
  const auto read = [&]<class Real>(std::span<const std::byte> piece, Real /*zero*/) {
    for (const Real value :
         std::span{reinterpret_cast<const Real*>(piece.data()), piece.size() / sizeof(Real)}) {
      use(row, col, double{value});
      if (++col < kernel.shape.cols) continue;
      col = 0;
      ++row;
    }
  };
  detail::download_in_pieces(kernel, [&](std::span<const std::byte> piece) {
    kernel.dtype == DType::float32 ? read(piece, 0.0F) : read(piece, 0.0);
  });
}

/// A pixel of a large matrix is the mean of a block of entries.
std::string plot(const ViewState& kernel, const std::string& path) {
  const auto blocks = [](std::int64_t count, std::int64_t each) {
    return (count + each - 1) / each;
  };
  const Shape block{blocks(kernel.shape.rows, most_pixels), blocks(kernel.shape.cols, most_pixels)};
  const Shape picture{blocks(kernel.shape.rows, block.rows), blocks(kernel.shape.cols, block.cols)};
  std::vector<double> means(picture.rows * picture.cols);
  std::vector<std::int64_t> counts(means.size());
  for_each_entry(kernel, [&](std::int64_t row, std::int64_t col, double value) {
    const std::int64_t pixel = row / block.rows * picture.cols + col / block.cols;
    means[pixel] += value;
    ++counts[pixel];
  });
  for (std::size_t i = 0; i < means.size(); ++i) means[i] /= static_cast<double>(counts[i]);
  std::string key = write_heat_map(path, means, picture, false);
  if (picture == kernel.shape) return key;
  return detail::concat(key, "; a pixel is the mean of ", block.rows, " x ", block.cols,
                        " entries");
}

void print_corner(const Array& kernel) {
  const auto [rows, cols] = kernel.shape();
  const ViewState corner = detail::slice_columns(
      detail::slice_rows(Internals::state(kernel), 0, std::min(rows, previewed_side)), 0,
      std::min(cols, previewed_side));
  const Array copy{kernel.stream(), Internals::make<ConstView>(corner)};
  std::ostringstream text;
  text << std::fixed << std::setprecision(4);
  for_each_entry(Internals::state(copy), [&](std::int64_t /*row*/, std::int64_t col, double value) {
    text << (col == 0 ? "\n  " : "  ") << value;
    if (col + 1 == corner.shape.cols && kernel.shape().cols > corner.shape.cols) text << "  ...";
  });
  std::cout << text.str() << (rows > corner.shape.rows ? "\n  ...\n" : "\n");
}

}  // namespace

void run_kernel(const KernelRequest& request) {
  const EncodeRequest& options = request.samples;
  const Device device = Device::open(options.device);
  const Encoding encoding = Encoding::named(options.encoding, options.settings);
  std::vector<detail::WholeTable> tables{read_samples(options.input, options.table, encoding)};
  if (!request.against.empty())
    tables.push_back(read_samples(request.against, options.table, encoding));
  detail::require_same_columns(tables.front().layout.names, tables.back().layout.names);
  const ViewState& x = tables.front().rows.samples;
  const auto y = tables.size() > 1 ? std::optional{tables.back().rows.samples} : std::nullopt;
  const FidelityPlan plan = plan_for(device, x, y, encoding, options);
  const std::string summary =
      detail::concat(detail::describe(plan.shape(), plan.dtype()), " (", encoding.name(), ", ",
                     detail::counted(plan.qubits(), "qubit"), ") on ", device.name());
  if (options.only_estimates) {
    std::cout << "Fidelities: " << summary << ", "
              << detail::readable_bytes(detail::dense_bytes(plan.shape(), plan.dtype()))
              << "\nWorkspace: " << detail::readable_bytes(plan.workspace_bytes()) << '\n';
    return;
  }
  for (const detail::WholeTable& table : tables) {
    table.rows.origins.blaming(
        [&] { detail::screen_rows(table.rows.samples, encoding, plan.qubits()); });
  }

  // Before the work, so that a wrong path or a full disk is known at once.
  std::optional<detail::NpyWriter> writer;
  if (!options.output.empty())
    writer.emplace(options.output, plan.shape().rows, plan.shape().cols, plan.dtype());
  if (!request.plot.empty()) static_cast<void>(detail::OutputFile{request.plot, 0});
  const Array kernel = work_out(Stream{device}, plan, x, y);
  if (writer) {
    writer->append(kernel);
    writer->commit();
    std::cerr << "Wrote " << options.output << ": " << summary << '\n';
  }
  if (!request.plot.empty()) {
    const std::string key = plot(Internals::state(kernel), request.plot);
    std::cerr << "Wrote " << request.plot << ": " << key << '\n';
  }
  if (writer || !request.plot.empty()) return;
  std::cout << summary << '\n';
  print_corner(kernel);
  std::cout << "\nAdd -o K.npy to save the matrix, or --plot K.png to draw it.\n";
}

}  // namespace qferry::cli
