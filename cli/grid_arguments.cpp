#include <algorithm>
#include <array>
#include <cmath>

#include "cli/arguments.hpp"
#include "cli/grid_command.hpp"
#include "cli/options.hpp"

namespace qferry::cli {
namespace {

Option grid_files(const std::string& name, GridRequest& request, const std::string& help,
                  bool repeats) {
  return {.name = name,
          .value = "FILE",
          .help = help,
          .take = [&](const std::string& file) { request.files.push_back(file); },
          .is_required = true,
          .repeats = repeats};
}

void add_grid_output_options(Command& command, GridRequest& request) {
  command.add(output_option(request.output, "The .nvdb file to write")).is_required = true;
  command.add(choice(
      "--codec", {"none", "zip", "blosc"}, "How to compress the grids, by default not at all",
      [&](std::size_t chosen) {
        request.codec = std::array{GridCodec::none, GridCodec::zip, GridCodec::blosc}.at(chosen);
      }));
}

/// One number for all axes, or three.
Option per_axis_option(const std::string& name, grid::PerAxis<double>& target,
                       const std::string& help) {
  const auto take = [&target](const std::string& given) {
    std::vector<double> numbers;
    for (std::string part : comma_parts(given)) {
      part.erase(0, part.find_first_not_of(' ')).erase(part.find_last_not_of(' ') + 1);
      numbers.push_back(text::parse_whole<double>(part).value_or(NAN));
    }
    const bool are_finite = std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); });
    if (!are_finite || (numbers.size() != 1 && numbers.size() != 3))
      throw InvalidArgument{given + " is not a number such as 0.05, or three as x,y,z"};
    target = {numbers.front(), numbers[numbers.size() / 2], numbers.back()};
  };
  return {name, "X[,Y,Z]", help, take};
}

void add_build_command(Command& command, const std::shared_ptr<GridRequest>& request, Job& job) {
  command.add(grid_files("POINTS", *request, "A table of x, y, z for each grid", true));
  command.add(per_axis_option("--voxel-size", request->frame.voxel_size, "In the points' units"))
      .is_required = true;
  command.add(per_axis_option("--origin", request->frame.origin,
                              "The centre of voxel 0,0,0, by default 0"));
  add_grid_output_options(command, *request);
  add_table_options(command, request->table);
  command.add(device_option(request->device));
  command.finish = [&job, request] {
    if (std::ranges::min(request->frame.voxel_size) <= 0)
      throw UsageError{"--voxel-size", "a size is more than 0"};
    require_new_name("--output", request->output, request->files);
    require_format("--output", request->output, ".nvdb");
    job = [request] { run_grid_build(*request); };
  };
}

/// For each command that reads grids.
Command& with_reading(Command& command, const std::shared_ptr<GridRequest>& request, Job& job,
                      void (*run)(const GridRequest&)) {
  const bool merges = run == run_grid_merge;
  command.add(
      grid_files("FILE", *request, merges ? "The .nvdb files, in order" : "A .nvdb file", merges));
  command.add(
      flag("--repair", request->reading.repair, "Recompute checksums in place of checking them"));
  command.add({"--max-bytes", "SIZE",
               "Refuse a file that unpacks to more; by default the free memory",
               [=](const std::string& given) {
                 // Any plain count is a limit, also one that no budget could be.
                 const auto plain = text::parse_whole<std::size_t>(given);
                 request->reading.max_bytes = plain ? *plain : byte_count(given);
               }});
  if (run == run_grid_sample || run == run_grid_slice) {
    command.add(number_option<std::size_t>("--grid", request->grid, "Which grid, by default 0"));
    command.add(device_option(request->device));
  }
  command.finish = [=, &job] {
    // A merge holds all the grids of the file that it replaces.
    if (!merges)
      require_new_name("--output", request->output, {request->files.front(), request->points});
    const char* ending = run == run_grid_sample ? ".npy" : ".nvdb";
    require_format("--output", request->output, run == run_grid_slice ? ".png" : ending);
    if (run == run_grid_slice) require_pictures("slice");
    job = [request, run] { run(*request); };
  };
  return command;
}

}  // namespace

void add_grid_commands(Command& root, Job& job) {
  const auto request = std::make_shared<GridRequest>();
  Command& grid = root.add_command("grid", "Work with the NanoVDB grids in .nvdb files");
  grid.finish = [] {
    throw UsageError{"grid", "give a subcommand: build, info, merge, select, sample or slice"};
  };
  const auto add = [&](const char* name, const char* help, auto run) -> Command& {
    return with_reading(grid.add_command(name, help), request, job, run);
  };

  add_build_command(grid.add_command("build", "Make a grid of the voxels that hold points"),
                    request, job);
  add("info", "Check a file, and list its grids", run_grid_info)
      .add(flag("--json", request->as_json, "Print a list with an object for each grid"));
  add_grid_output_options(add("merge", "Put the grids of several files into one", run_grid_merge),
                          *request);

  Command& select = add("select", "Copy some of a file's grids", run_grid_select);
  const auto take_index = [=](const std::string& text) {
    auto& indices = request->reading.indices;
    (indices ? *indices : indices.emplace()).push_back(whole_number<std::size_t>(text));
  };
  select.add({.name = "INDEX",
              .value = "N",
              .help = "The grids, counted from 0, in the order to write them",
              .take = take_index,
              .is_required = true,
              .repeats = true});
  add_grid_output_options(select, *request);

  Command& sample = add("sample", "Interpolate a grid at points of the world", run_grid_sample);
  sample.add(file_option("POINTS", request->points, "A table of x, y, z")).is_required = true;
  sample.add(output_option(request->output, "The .npy file to write")).is_required = true;
  add_table_options(sample, request->table);

  Command& slice = add("slice", "Draw a plane through a grid", run_grid_slice);
  slice.add(output_option(request->output, "The .png file to write")).is_required = true;
  slice.add(choice("--axis", {"x", "y", "z"}, "The axis that the plane cuts, by default z",
                   [=](std::size_t chosen) { request->axis = "xyz"[chosen]; }));
  slice.add(number_option<std::int32_t>("--at", request->at,
                                        "The plane's voxel index, by default the middle one"));
}

}  // namespace qferry::cli
