#include "cli/outputs.hpp"

#include <filesystem>

#include "qferry/io.hpp"

namespace qferry::cli {
namespace {

namespace fs = std::filesystem;

/// Also behind a link to a file that is yet to be written.
fs::path real_output(const std::string& name) {
  std::error_code unknown;
  fs::path path = fs::absolute(name == "-" ? "/dev/stdout" : name, unknown);
  if (fs::is_symlink(path, unknown) && !fs::exists(path, unknown))
    path = path.parent_path() / fs::read_symlink(path, unknown);
  const fs::path real = fs::weakly_canonical(path, unknown);
  return unknown ? path : real;
}

bool is_same_file(const fs::path& input, const fs::path& output) {
  std::error_code unknown;
  return fs::is_regular_file(input, unknown) && fs::equivalent(input, output, unknown);
}

}  // namespace

std::optional<std::string> clash_with_inputs(const std::string& output,
                                             const std::vector<std::string>& inputs) {
  if (output.empty()) return std::nullopt;
  const fs::path target = real_output(output);
  for (const std::string& input : inputs) {
    std::error_code unknown;
    if (is_same_file(input == "-" ? "/dev/stdin" : input, target))
      return "it would replace the input " + (input == "-" ? output : input);
    if (fs::is_directory(input, unknown) && would_join_table(input, target))
      return "it would be a part of the input " + input + "; write outside that folder";
  }
  return std::nullopt;
}

bool is_same_output(const std::string& first, const std::string& second) {
  if (first.empty() || second.empty()) return false;
  const fs::path path = real_output(first);
  return path == real_output(second) && path != "/dev/null";
}

}  // namespace qferry::cli
