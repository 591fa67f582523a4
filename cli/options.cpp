#include "cli/options.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <sstream>

#include "cli/outputs.hpp"
#include "cli/png_file.hpp"
#include "qferry/device.hpp"

namespace qferry::cli {
namespace {

Option column_list(const std::string& name, std::vector<std::string>& columns,
                   const std::string& help) {
  const auto take = [&columns](const std::string& text) {
    std::vector<std::string> parts = comma_parts(text);
    std::erase(parts, "");
    if (parts.empty()) throw InvalidArgument{"it names no column"};
    columns.insert(columns.end(), parts.begin(), parts.end());
  };
  return {.name = name, .value = "A,B", .help = help, .take = take, .repeats = true};
}

}  // namespace

Option flag(const std::string& name, bool& target, const std::string& help) {
  return {name, "", help, [&target](const std::string& /*none*/) { target = true; }};
}

Option file_option(const std::string& name, std::string& file, const std::string& help) {
  return {name, "FILE", help, [&file](const std::string& text) {
            if (text.empty()) throw InvalidArgument{"the file name is empty"};
            file = text;
          }};
}

Option output_option(std::string& file, const std::string& help) {
  Option option = file_option("--output", file, help);
  option.short_name = "-o";
  return option;
}

Option choice(const std::string& name, const std::vector<std::string>& words,
              const std::string& help, const std::function<void(std::size_t)>& choose) {
  std::string all;
  for (const std::string& word : words) all += (all.empty() ? "" : "|") + word;
  return {name, all, help, [=](const std::string& word) {
            const auto found = std::ranges::find(words, word);
            if (found == words.end()) throw InvalidArgument{word + " is not one of " + all};
            choose(found - words.begin());
          }};
}

Option device_option(std::string& device) {
  return {"--device", "NAME",
          "auto (the default), a name that 'qferry devices' lists, or check:0 for the checker",
          [&device](const std::string& name) {
            device = name;
            try {
              static_cast<void>(Device::open(name));
            } catch (const DeviceError&) {
              // The job meets it again, and can tell the other ranks.
            }
          }};
}

void add_table_options(Command& command, TableOptions& table) {
  command.add(
      column_list("--columns", table.columns, "Read only these: names or positions from 0"));
  command.add(column_list("--exclude", table.exclude, "Leave these columns out"));
  command.add(choice("--nulls", {"error", "zero", "drop"},
                     "What becomes of a row that lacks a value; by default an error",
                     [&](std::size_t chosen) { table.nulls = static_cast<Nulls>(chosen); }));
  command.add(choice("--header", {"yes", "no"},
                     "Whether CSV starts with names, where that is unclear",
                     [&](std::size_t chosen) { table.header = chosen == 0; }));
  command.add(choice("--decimal", {".", ","}, "The decimal mark of CSV, where that is unclear",
                     [&](std::size_t chosen) { table.decimal = chosen == 0 ? '.' : ','; }));
}

std::size_t byte_count(const std::string& text) {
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
    throw InvalidArgument{text + " is not a size such as 512M or 2G"};
  return static_cast<std::size_t>(bytes);
}

std::vector<std::string> comma_parts(const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream rest{text + ','};
  for (std::string part; std::getline(rest, part, ',');) parts.push_back(part);
  return parts;
}

void require_new_name(const char* option, const std::string& output,
                      const std::vector<std::string>& inputs) {
  if (const auto clash = clash_with_inputs(output, inputs)) throw UsageError{option, *clash};
}

void require_format(const char* option, const std::string& output, std::string_view ending) {
  constexpr std::array known{".arrow", ".csv", ".gz",   ".h5",      ".jpeg", ".jpg", ".json",
                             ".npy",   ".npz", ".nvdb", ".parquet", ".pdf",  ".png", ".pt",
                             ".svg",   ".tsv", ".txt",  ".vdb",     ".xlsx"};
  const std::string own = std::filesystem::path{output}.extension();
  if (own != ending && std::ranges::find(known, own) != known.end())
    throw UsageError{option, text::concat("it writes a ", ending, " file, and no ", own)};
}

void require_pictures(const std::string& option) {
  if (!can_write_png()) {
    throw UsageError{option,
                     "this qferry was built without libpng, so it draws no pictures; install "
                     "libpng-dev or its like, and then build or install qferry again"};
  }
}

}  // namespace qferry::cli
