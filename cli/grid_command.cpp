#include "cli/grid_command.hpp"

#include <iostream>

#include "cli/remarks.hpp"
#include "qferry/error.hpp"
#include "qferry/output.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

void write_grids(const GridRequest& request, const GridStorage& grids) {
  grids.write(request.output, request.codec);
  std::cerr << "Wrote " << request.output << ": " << text::counted(grids.size(), "grid") << ", "
            << text::readable_bytes(grids.bytes()) << " unpacked\n";
}

}  // namespace

void run_grid_build(const GridRequest& request) {
  const Stream stream{Device::open(request.device)};
  // One at a time, so that each table keeps its own precision, and only one is in memory.
  std::vector<GridStorage> built;
  for (const std::string& file : request.files) {
    const TableSource source{file};
    const Table points{source, request.table, TableUse::points};
    print_table_remarks(source, points);
    grid::Frame frame = request.frame;
    frame.name = std::filesystem::path{file}.stem();
    points.blaming([&] { built.push_back(grid::from_points(stream, points.values(), {frame})); });
  }
  write_grids(request, built.size() == 1 ? built.front() : GridStorage::merge(stream, built));
}

void run_grid_merge(const GridRequest& request) {
  const Stream stream{Device::cpu()};
  std::vector<GridStorage> sources;
  sources.reserve(request.files.size());
  for (const std::string& file : request.files)
    sources.push_back(GridStorage::read(stream, file, request.reading));
  write_grids(request, GridStorage::merge(stream, sources));
}

void run_grid_select(const GridRequest& request) {
  write_grids(request,
              GridStorage::read(Stream{Device::cpu()}, request.files.front(), request.reading));
}

GridStorage read_chosen_grid(const GridRequest& request) {
  const std::string& file = request.files.front();
  GridReadOptions reading = request.reading;
  reading.indices = std::vector{request.grid};
  return GridStorage::read(Stream{Device::open(request.device)}, file, reading);
}

Array read_chosen_values(const GridRequest& request, const std::function<Array()>& read) {
  try {
    return read();
  } catch (const InvalidArgument& error) {
    // The grid was read alone, so the library knows it as grid 0.
    constexpr std::string_view own_name = "grid 0";
    const std::string_view cause = error.what();
    if (!cause.starts_with(own_name)) throw;
    throw InvalidArgument{text::concat(request.files.front(), ": grid ", request.grid,
                                       cause.substr(own_name.size()))};
  }
}

void run_grid_sample(const GridRequest& request) {
  const GridStorage grid = read_chosen_grid(request);
  const TableSource source{request.points};
  const Table points{source, request.table, TableUse::points};
  print_table_remarks(source, points);
  const Array values =
      read_chosen_values(request, [&] { return grid.sample(grid.stream(), 0, points.values()); });
  points.blaming([&] { values.wait(); });
  const auto [rows, cols] = values.shape();
  NpyWriter writer{request.output, {rows, cols, values.dtype(), cols == 1}};
  writer.append(values);
  writer.commit();
  std::cerr << "Wrote " << request.output << ": " << name_of(grid.info(0).type) << " values at "
            << text::counted(rows, "point") << " on " << grid.device().name() << '\n';
}

}  // namespace qferry::cli
