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
  GridStorage grid = GridStorage::read(Stream{Device::open(request.device)}, file, reading);
  const GridType type = grid.info(0).type;
  const bool is_real =
      type == GridType::float32 || type == GridType::float64 || type == GridType::vec3f;
  const bool samples = !request.points.empty();
  if (is_real || (type == GridType::int32 && !samples)) return grid;
  throw InvalidArgument{text::concat(
      file, ": grid ", request.grid, " holds ", name_of(type), ", but only float, double",
      samples ? " and Vec3f grids can be sampled" : ", Vec3f and int32 grids can be drawn")};
}

void run_grid_sample(const GridRequest& request) {
  const GridStorage grid = read_chosen_grid(request);
  const TableSource source{request.points};
  const Table points{source, request.table, TableUse::points};
  print_table_remarks(source, points);
  const Array values = grid.sample(grid.stream(), 0, points.values());
  points.blaming([&] { values.wait(); });
  const auto [rows, cols] = values.shape();
  NpyWriter writer{request.output, {rows, cols, values.dtype(), cols == 1}};
  writer.append(values);
  writer.commit();
  std::cerr << "Wrote " << request.output << ": " << name_of(grid.info(0).type) << " values at "
            << text::counted(rows, "point") << " on " << grid.device().name() << '\n';
}

}  // namespace qferry::cli
