// The kinds of option that several commands have.
#pragma once

#include "cli/command.hpp"
#include "qferry/error.hpp"
#include "qferry/table.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {

template <class Number>
Number whole_number(const std::string& text) {
  if (const auto number = text::parse_whole<Number>(text)) return *number;
  throw InvalidArgument{text + (std::is_signed_v<Number> ? " is not a whole number"
                                                         : " is not a whole number from 0 up")};
}

template <class Number, class Target>
[[nodiscard]] Option number_option(const std::string& name, Target& target,
                                   const std::string& help) {
  return {name, "N", help,
          [&target](const std::string& text) { target = whole_number<Number>(text); }};
}

[[nodiscard]] Option flag(const std::string& name, bool& target, const std::string& help);
[[nodiscard]] Option file_option(const std::string& name, std::string& file,
                                 const std::string& help);
[[nodiscard]] Option output_option(std::string& file, const std::string& help);
/// `choose` is given the position of the word.
[[nodiscard]] Option choice(const std::string& name, const std::vector<std::string>& words,
                            const std::string& help,
                            const std::function<void(std::size_t)>& choose);
[[nodiscard]] Option device_option(std::string& device);
void add_table_options(Command& command, TableOptions& table);

/// Such as 512M or 2GiB.
[[nodiscard]] std::size_t byte_count(const std::string& text);
/// The parts between commas, also empty ones.
[[nodiscard]] std::vector<std::string> comma_parts(const std::string& text);

// These throw UsageError.
void require_new_name(const char* option, const std::string& output,
                      const std::vector<std::string>& inputs);
/// Refuses a name that promises another format than that of `ending`.
void require_format(const char* option, const std::string& output, std::string_view ending);
void require_pictures(const std::string& option);

}  // namespace qferry::cli
