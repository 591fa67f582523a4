// The arguments of encode, measure and kernel.
#include <algorithm>
#include <iomanip>
#include <sstream>

#include "cli/arguments.hpp"
#include "cli/encode_command.hpp"
#include "cli/kernel_command.hpp"
#include "cli/options.hpp"
#include "cli/outputs.hpp"

namespace qferry::cli {
namespace {

void add_setting(std::map<std::string, std::string>& settings, const std::string& text) {
  const std::size_t sign = text.find('=');
  if (sign == std::string::npos) throw InvalidArgument{text + " is not NAME=VALUE"};
  if (!settings.emplace(text.substr(0, sign), text.substr(sign + 1)).second)
    throw InvalidArgument{text.substr(0, sign) + " is set twice"};
}

Encoding checked_encoding(const Command& command, EncodeRequest& request) {
  for (const std::string option : {"--weights", "--features"}) {
    if (command.was_given(option) && request.circuit.empty())
      throw UsageError{option + " requires --circuit"};
  }
  request.names_encoding = command.was_given("--encoding");
  if (!request.circuit.empty() && !request.names_encoding && !request.settings.empty())
    throw UsageError{"--set with --circuit requires --encoding"};
  try {
    return Encoding::named(request.encoding, request.settings);
  } catch (const InvalidArgument& error) {
    throw UsageError{"--set", error.what()};
  }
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

void add_sample_options(Command& command, EncodeRequest& request) {
  using Text = const std::string&;
  command.is_shared = true;
  command.footer = list_of_encodings;
  command
      .add(file_option("INPUT", request.input,
                       "A .npy, CSV, Parquet or Arrow file, a folder of them, or - for standard "
                       "input"))
      .is_required = true;
  command.add(output_option(request.output, "The .npy file to write; without it, show a preview"));
  const auto known = Encoding::names();
  const std::vector<std::string> names{known.begin(), known.end()};
  command
      .add(choice("--encoding", names, "How a row becomes a state, by default amplitude; see below",
                  [&request, names](std::size_t chosen) { request.encoding = names[chosen]; }))
      .value = "NAME";
  command
      .add({"--set", "NAME=VALUE",
            "An option of the encoding, such as reps=2, entanglement=linear or paulis=Z,XY",
            [&](Text text) { add_setting(request.settings, text); }})
      .repeats = true;
  command.add(
      file_option("--circuit", request.circuit,
                  "Your own gates, in OpenQASM; they follow the encoding, if you name one"));
  command.add(
      file_option("--weights", request.weights, "A .npy or CSV file of the circuit's weights"));
  command.add({"--features", "NAME", "The circuit's inputs that a row fills, by default x",
               [&](Text name) { request.features = name; }});
  command.add({"--qubits", "N", "By default the fewest that hold a row; a basis index needs it",
               [&](Text text) {
                 request.qubits = text::parse_whole<int>(text);
                 if (request.qubits.value_or(0) < 1)
                   throw InvalidArgument{text + " is not a count from 1 up"};
               }});
  command.add(device_option(request.device));
  add_table_options(command, request.table);
  command.add({"--memory", "SIZE",
               "The budget on the host, and again on a GPU; by default 1G, or what one state needs",
               [&](Text text) { request.memory = byte_count(text); }});
  command.add(
      flag("--estimate", request.only_estimates, "Print the memory that it would take, and stop"));
}

/// For encode and measure. `types` are those of single and of double precision.
void add_row_command(Command& command, const std::vector<std::string>& types,
                     const std::shared_ptr<EncodeRequest>& request, Job& job) {
  add_sample_options(command, *request);
  command.add(choice("--dtype", types, "The precision, by default single", [=](std::size_t chosen) {
    request->dtype = chosen == 0 ? DType::complex64 : DType::complex128;
  }));
  command.finish = [&, request] {
    const Encoding encoding = checked_encoding(command, *request);
    require_new_name("--output", request->output,
                     {request->input, request->circuit, request->weights});
    require_format("--output", request->output, ".npy");
    if (encoding.takes_index() && !request->qubits && request->circuit.empty()) {
      throw UsageError{"--encoding " + request->encoding +
                       " requires --qubits, or --set bit_order=little|big for rows of bits"};
    }
    job = [request](Communicator& comm) { run_encode(*request, comm); };
  };
}

void add_measure_command(Command& command, Job& job) {
  const auto request = std::make_shared<EncodeRequest>();
  add_row_command(command, {"float32", "float64"}, request, job);
  command.add({.name = "--observable",
               .value = "WORDS",
               .help = "Such as 'Z0 Z1' or '0.5 X0 - Z2'; each gives a column",
               .take = [=](const std::string& text) { request->observables.push_back(text); },
               .is_required = true,
               .repeats = true});
}

void add_kernel_command(Command& command, Job& job) {
  const auto request = std::make_shared<KernelRequest>();
  EncodeRequest& samples = request->samples;
  add_sample_options(command, samples);
  command.add(choice("--dtype", {"float32", "float64", "complex64", "complex128"},
                     "The precision of the matrix or of its states, by default single",
                     [&](std::size_t chosen) {
                       samples.dtype = chosen % 2 == 0 ? DType::float32 : DType::float64;
                     }));
  command.add(
      file_option("--against", request->against,
                  "The table for the matrix's columns, read like INPUT; by default INPUT itself"));
  command.add(file_option("--plot", request->plot, "A .png file to draw the matrix in"));
  command.finish = [&, request] {
    checked_encoding(command, samples);
    const std::vector inputs{samples.input, request->against, samples.circuit, samples.weights};
    require_new_name("--output", samples.output, inputs);
    require_new_name("--plot", request->plot, inputs);
    if (is_same_output(request->plot, samples.output))
      throw UsageError{"--plot", "it names the same file as --output"};
    require_format("--output", samples.output, ".npy");
    require_format("--plot", request->plot, ".png");
    if (!request->plot.empty()) require_pictures("--plot");
    job = [request](Communicator& comm) { run_kernel(*request, comm); };
  };
}

}  // namespace

void add_table_commands(Command& root, Job& job) {
  add_row_command(root.add_command("encode", "Encode each row of a table as a quantum state"),
                  {"complex64", "complex128"}, std::make_shared<EncodeRequest>(), job);
  add_measure_command(
      root.add_command("measure", "Work out expectation values in each row's state"), job);
  add_kernel_command(
      root.add_command("kernel", "Work out the fidelity of each pair of rows' states"), job);
}

}  // namespace qferry::cli
