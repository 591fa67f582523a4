#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "cli/encode_command.hpp"
#include "cli/grid_command.hpp"
#include "cli/kernel_command.hpp"
#include "cli/outputs.hpp"
#include "cli/selftest_command.hpp"
#include "qferry/qferry.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

/// CLI11 would read 010 as octal, and -1 as a huge index.
template <class Number>
Number whole_number(const std::string& option, const std::string& text) {
  if (const auto number = text::parse_whole<Number>(text)) return *number;
  throw CLI::ValidationError{
      option, text + (std::is_signed_v<Number> ? " is not a whole number"
                                               : " is not a whole number from 0 up")};
}

template <class Number, class Target>
void add_number_option(CLI::App& command, const std::string& name, Target& target,
                       const std::string& help) {
  command
      .add_option_function<std::string>(
          name,
          [&target, name](const std::string& text) { target = whole_number<Number>(name, text); },
          help)
      ->type_name("N");
}

/// `choose` is given the position of the word.
CLI::Option* add_choice(CLI::App& command, const std::string& name,
                        const std::vector<std::string>& words, const std::string& help,
                        const std::function<void(std::size_t)>& choose) {
  const auto take = [=](const std::string& word) {
    choose(std::ranges::find(words, word) - words.begin());
  };
  return command.add_option_function<std::string>(name, take, help)->check(CLI::IsMember{words});
}

/// Such as 512M or 2GiB.
std::size_t byte_count(const std::string& option, const std::string& text) {
  const std::size_t unit = std::min(text.find_first_not_of("0123456789."), text.size());
  const double amount = text::parse_whole<double>(text.substr(0, unit)).value_or(0);
  const std::size_t power =
      unit == text.size()
          ? 0
          : std::string_view{"BKMGT"}.find(static_cast<char>(std::toupper(text[unit])));
  const std::string rest = text.substr(std::min(unit + 1, text.size()));
  const bool is_unit = power < 5 && (rest.empty() || rest == "B" || rest == "b" || rest == "iB");
  const double bytes = is_unit ? std::ldexp(amount, 10 * static_cast<int>(power)) : 0;
  if (bytes < 1 || bytes > 0x1p60)
    throw CLI::ValidationError{option, text + " is not a size such as 512M or 2G"};
  return static_cast<std::size_t>(bytes);
}

CLI::Option* add_file_option(CLI::App& command, const std::string& option, std::string& file,
                             const std::string& help) {
  return command.add_option(option, file, help)->check([](const std::string& name) {
    return name.empty() ? "the file name is empty" : "";
  });
}

CLI::Option* add_output_option(CLI::App& command, std::string& output, const std::string& help) {
  return add_file_option(command, "-o,--output", output, help);
}

void add_device_option(CLI::App& command, std::string& device) {
  command
      .add_option("--device", device,
                  "auto, a name that 'qferry devices' lists, or check:0 for the ordering checker")
      ->capture_default_str();
}

void check_device(const std::string& name) {
  try {
    static_cast<void>(Device::open(name));
  } catch (const InvalidArgument& error) {
    throw CLI::ValidationError{"--device", error.what()};
  } catch (const DeviceError&) {
    // The job meets it again, and can tell the other ranks.
  }
}

// One word a flag, so that a list cannot swallow the file that follows it.
void add_table_options(CLI::App& command, TableOptions& table) {
  command
      .add_option("--columns", table.columns, "Read only these: names or positions from 0, as a,b")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--exclude", table.exclude, "Leave these columns out")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_choice(command, "--nulls", {"error", "zero", "drop"},
             "What becomes of a row that lacks a value",
             [&](std::size_t chosen) { table.nulls = static_cast<Nulls>(chosen); })
      ->default_str("error");
  add_choice(command, "--header", {"yes", "no"},
             "Whether CSV starts with names, where that is unclear",
             [&](std::size_t chosen) { table.header = chosen == 0; });
  add_choice(command, "--decimal", {".", ","}, "The decimal mark of CSV, where that is unclear",
             [&](std::size_t chosen) { table.decimal = chosen == 0 ? '.' : ','; });
}

std::map<std::string, std::string> settings_of(const std::vector<std::string>& texts) {
  std::map<std::string, std::string> settings;
  for (const std::string& text : texts) {
    const std::size_t sign = text.find('=');
    if (sign == std::string::npos) throw CLI::ValidationError{"--set", text + " is not NAME=VALUE"};
    if (!settings.emplace(text.substr(0, sign), text.substr(sign + 1)).second) {
      throw CLI::ValidationError{"--set", text.substr(0, sign) + " is set twice"};
    }
  }
  return settings;
}

Encoding checked_encoding(const CLI::App& command, EncodeRequest& request) {
  request.names_encoding = command.count("--encoding") > 0;
  if (!request.circuit.empty() && !request.names_encoding && !request.settings.empty())
    throw CLI::RequiresError{"--set with --circuit", "--encoding"};
  try {
    return Encoding::named(request.encoding, request.settings);
  } catch (const InvalidArgument& error) {
    throw CLI::ValidationError{"--set", error.what()};
  }
}

void require_new_name(const char* option, const std::string& output,
                      const std::vector<std::string>& inputs) {
  if (const auto clash = clash_with_inputs(output, inputs))
    throw CLI::ValidationError{option, *clash};
}

std::string list_of_encodings() {
  std::ostringstream text;
  text << "Encodings, and their options for --set:\n" << std::left;
  for (const EncodingInfo& encoding : Encoding::table()) {
    text << "  " << std::setw(18) << encoding.name << encoding.summary << '\n';
    for (const EncodingOption& option : encoding.options) {
      text << std::setw(22) << "" << option.name;
      if (option.default_value) text << '=' << to_string(*option.default_value);
      if (!option.choices.empty()) text << " (" << text::comma_separated(option.choices) << ')';
      text << (option.type == OptionType::tuples ? " (tuples such as 0-1,1-2)\n" : "\n");
    }
  }
  return text.str();
}

/// Those of every command that encodes a table.
void add_sample_options(CLI::App* command, EncodeRequest& request) {
  const auto names = Encoding::names();
  command->footer(list_of_encodings);
  command
      ->add_option("INPUT", request.input,
                   "A .npy, CSV, Parquet or Arrow file, a folder of them, or - for standard input")
      ->required();
  add_output_option(*command, request.output, "The .npy file to write; without it, show a preview");
  command->add_option("--encoding", request.encoding, "How a row becomes a state; see below")
      ->check(CLI::IsMember{std::vector<std::string>{names.begin(), names.end()}}.description(""))
      ->capture_default_str();
  command
      ->add_option_function<std::vector<std::string>>(
          "--set",
          [&](const std::vector<std::string>& texts) { request.settings = settings_of(texts); },
          "An option of the encoding, such as reps=2, entanglement=linear or paulis=Z,XY")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  CLI::Option* circuit =
      add_file_option(*command, "--circuit", request.circuit,
                      "Your own gates, in OpenQASM; they follow the encoding, if you name one");
  add_file_option(*command, "--weights", request.weights,
                  "A .npy or CSV file of the circuit's weights")
      ->needs(circuit);
  command
      ->add_option("--features", request.features,
                   "The name of the circuit's inputs that a row fills")
      ->needs(circuit)
      ->capture_default_str();
  command
      ->add_option_function<std::string>(
          "--qubits",
          [&](const std::string& text) {
            request.qubits = text::parse_whole<int>(text);  // CLI11 would read 010 as octal
            if (request.qubits.value_or(0) < 1)
              throw CLI::ValidationError{"--qubits", text + " is not a count from 1 up"};
          },
          "By default the fewest that hold a row; a basis index needs it")
      ->type_name("N");
  add_device_option(*command, request.device);
  add_table_options(*command, request.table);
  command
      ->add_option_function<std::string>(
          "--memory",
          [&](const std::string& text) { request.memory = byte_count("--memory", text); },
          "The budget on the host, and again on a GPU; by default 1G, or what one state needs")
      ->type_name("SIZE");
  command->add_flag("--estimate", request.only_estimates,
                    "Print the memory that it would take, and stop");
}

/// For encode and measure. `types` are those of single and of double precision.
void add_row_command(CLI::App* command, const std::vector<std::string>& types,
                     EncodeRequest& request, Job& job) {
  add_sample_options(command, request);
  add_choice(*command, "--dtype", types, "The precision", [&](std::size_t chosen) {
    request.dtype = chosen == 0 ? DType::complex64 : DType::complex128;
  })->default_str(types.front());
  command->callback([&, command] {
    const Encoding encoding = checked_encoding(*command, request);
    require_new_name("--output", request.output, {request.input, request.circuit, request.weights});
    if (encoding.takes_index() && !request.qubits && request.circuit.empty()) {
      throw CLI::RequiresError{"--encoding " + request.encoding,
                               "--qubits, or --set bit_order=little|big for rows of bits"};
    }
    check_device(request.device);
    job = [request](Communicator& comm) { run_encode(request, comm); };
  });
}

void add_measure_command(CLI::App& app, EncodeRequest& request, Job& job) {
  CLI::App* command =
      app.add_subcommand("measure", "Work out expectation values in each row's state");
  add_row_command(command, {"float32", "float64"}, request, job);
  command
      ->add_option("--observable", request.observables,
                   "Such as 'Z0 Z1' or '0.5 X0 - Z2'; each gives a column")
      ->required()
      ->allow_extra_args(false);
}

void add_kernel_command(CLI::App& app, KernelRequest& request, Job& job) {
  CLI::App* command =
      app.add_subcommand("kernel", "Work out the fidelity of each pair of rows' states");
  add_sample_options(command, request.samples);
  add_choice(*command, "--dtype", {"float32", "float64", "complex64", "complex128"},
             "The precision of the matrix, or of the states behind it",
             [&](std::size_t chosen) {
               request.samples.dtype = chosen % 2 == 0 ? DType::float32 : DType::float64;
             })
      ->default_str("float32");
  add_file_option(*command, "--against", request.against,
                  "The table for the matrix's columns, read like INPUT; by default INPUT itself");
  add_file_option(*command, "--plot", request.plot, "A .png file to draw the matrix in");
  command->callback([&, command] {
    checked_encoding(*command, request.samples);
    const std::vector inputs{request.samples.input, request.against, request.samples.circuit,
                             request.samples.weights};
    require_new_name("--output", request.samples.output, inputs);
    require_new_name("--plot", request.plot, inputs);
    if (is_same_output(request.plot, request.samples.output))
      throw CLI::ValidationError{"--plot", "it names the same file as --output"};
    check_device(request.samples.device);
    job = [request](Communicator& comm) { run_kernel(request, comm); };
  });
}

void add_grid_output_options(CLI::App& command, GridRequest& request) {
  add_output_option(command, request.output, "The .nvdb file to write")->required();
  add_choice(
      command, "--codec", {"none", "zip", "blosc"}, "How to compress the grids",
      [&](std::size_t chosen) {
        request.codec = std::array{GridCodec::none, GridCodec::zip, GridCodec::blosc}.at(chosen);
      })
      ->default_str("none");
}

/// One number for all axes, or three.
CLI::Option* add_per_axis_option(CLI::App& command, const std::string& name,
                                 grid::PerAxis<double>& target, const std::string& help) {
  const auto take = [&target, name](const std::string& given) {
    std::vector<double> numbers;
    for (const std::string& part : CLI::detail::split(given + ' ', ','))
      numbers.push_back(text::parse_whole<double>(CLI::detail::trim_copy(part)).value_or(NAN));
    const bool are_finite = std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); });
    if (!are_finite || (numbers.size() != 1 && numbers.size() != 3))
      throw CLI::ValidationError{name, given + " is not a number such as 0.05, or three as x,y,z"};
    target = {numbers.front(), numbers[numbers.size() / 2], numbers.back()};
  };
  return command.add_option_function<std::string>(name, take, help)->type_name("X[,Y,Z]");
}

void add_grid_build_command(CLI::App& parent, GridRequest& request, Job& job) {
  CLI::App* command = parent.add_subcommand("build", "Make a grid of the voxels that hold points");
  command->add_option("POINTS", request.files, "A table of x, y, z for each grid")->required();
  add_per_axis_option(*command, "--voxel-size", request.frame.voxel_size, "In the points' units")
      ->required();
  add_per_axis_option(*command, "--origin", request.frame.origin,
                      "The centre of voxel 0,0,0, by default 0");
  add_grid_output_options(*command, request);
  add_table_options(*command, request.table);
  add_device_option(*command, request.device);
  command->callback([&] {
    if (std::ranges::min(request.frame.voxel_size) <= 0)
      throw CLI::ValidationError{"--voxel-size", "a size is more than 0"};
    require_new_name("--output", request.output, request.files);
    check_device(request.device);
    job = [request] { run_grid_build(request); };
  });
}

void add_grid_commands(CLI::App& app, GridRequest& request, Job& job) {
  CLI::App* grid = app.add_subcommand("grid", "Work with the NanoVDB grids in .nvdb files");
  grid->require_subcommand(0, 1)->callback([grid] {
    if (!grid->get_subcommands().empty()) return;
    throw CLI::ValidationError{"grid",
                               "give a subcommand: build, info, merge, select, sample or slice"};
  });
  const auto add = [&](const char* name, const char* help, void (*run)(const GridRequest&)) {
    CLI::App* command = grid->add_subcommand(name, help);
    if (run == run_grid_merge) {
      command->add_option("FILE", request.files, "The .nvdb files, in order")->required();
    } else {
      command
          ->add_option_function<std::string>(
              "FILE", [&](const std::string& file) { request.files = {file}; }, "A .nvdb file")
          ->required();
    }
    command->add_flag("--repair", request.reading.repair,
                      "Recompute checksums in place of checking them");
    add_number_option<std::size_t>(
        *command, "--max-bytes", request.reading.max_bytes,
        "Refuse a file that unpacks to more; by default the free memory");
    const bool reads_values = run == run_grid_sample || run == run_grid_slice;
    if (reads_values) {
      add_number_option<std::size_t>(*command, "--grid", request.grid, "Which grid, by default 0");
      add_device_option(*command, request.device);
    }
    command->callback([&, run, reads_values] {
      // A merge holds all the grids of the file that it replaces.
      if (run != run_grid_merge)
        require_new_name("--output", request.output, {request.files.front(), request.points});
      if (reads_values) check_device(request.device);
      job = [request, run] { run(request); };
    });
    return command;
  };

  add_grid_build_command(*grid, request, job);
  add("info", "Check a file, and list its grids", run_grid_info)
      ->add_flag("--json", request.as_json, "Print a list with an object for each grid");
  add_grid_output_options(*add("merge", "Put the grids of several files into one", run_grid_merge),
                          request);

  CLI::App* select = add("select", "Copy some of a file's grids", run_grid_select);
  select
      ->add_option_function<std::vector<std::string>>(
          "INDEX",
          [&](const std::vector<std::string>& texts) {
            auto& indices = request.reading.indices.emplace();
            for (const std::string& text : texts)
              indices.push_back(whole_number<std::size_t>("INDEX", text));
          },
          "The grids, counted from 0, in the order to write them")
      ->required();
  add_grid_output_options(*select, request);

  CLI::App* sample = add("sample", "Interpolate a grid at points of the world", run_grid_sample);
  sample->add_option("POINTS", request.points, "A table of x, y, z")->required();
  add_output_option(*sample, request.output, "The .npy file to write")->required();
  add_table_options(*sample, request.table);

  CLI::App* slice = add("slice", "Draw a plane through a grid", run_grid_slice);
  add_output_option(*slice, request.output, "The .png file to write")->required();
  slice->add_option("--axis", request.axis, "The axis that the plane cuts")
      ->check(CLI::IsMember{{"x", "y", "z"}})
      ->capture_default_str();
  add_number_option<std::int32_t>(*slice, "--at", request.at,
                                  "The plane's voxel index, by default the middle one");
}

void add_selftest_command(CLI::App& app, SelftestRequest& request, Job& job) {
  CLI::App* command =
      app.add_subcommand("selftest", "Check every kernel family on a device, and time some");
  add_device_option(*command, request.device);
  command->add_flag("--json", request.as_json, "Print the report as one object");
  command->callback([&] {
    check_device(request.device);
    job = [request] { run_selftest(request); };
  });
}

}  // namespace

Job parse_arguments(int argc, char** argv, const OwnJob& list_devices) {
  CLI::App app{"qferry carries data onto any GPU and encodes it as quantum states.", "qferry"};
  app.set_version_flag("--version", "qferry " QFERRY_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return text::printable(error.what()) + "\nRun with --help for more information.\n";
  });
  Job job = Usage{exit_usage, {}};
  app.add_subcommand("devices", "List the devices of this machine")->callback([&] {
    job = list_devices;
  });
  EncodeRequest encode;
  add_row_command(app.add_subcommand("encode", "Encode each row of a table as a quantum state"),
                  {"complex64", "complex128"}, encode, job);
  add_measure_command(app, encode, job);
  KernelRequest kernel;
  add_kernel_command(app, kernel, job);
  GridRequest grid;
  add_grid_commands(app, grid, job);
  SelftestRequest selftest;
  add_selftest_command(app, selftest, job);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream text;
    const bool is_wrong = app.exit(error, text, text) != 0;
    const bool is_shared = app.got_subcommand("encode") || app.got_subcommand("measure") ||
                           app.got_subcommand("kernel");
    return Usage{is_wrong ? exit_usage : 0, text.str(), is_wrong && is_shared};
  }
  if (auto* usage = std::get_if<Usage>(&job)) usage->text = app.help();
  return job;
}

}  // namespace qferry::cli
