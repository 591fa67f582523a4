#include "cli/command.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "qferry/error.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

/// A lone dash is standard input, and -1 is a number.
bool is_option(const std::string& word) {
  return word.size() > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9');
}

/// The name and the value of --name=value, -n=value or -nvalue.
std::pair<std::string, std::optional<std::string>> split_option(const std::string& word) {
  const bool is_long = word[1] == '-';
  const std::size_t end = is_long ? word.find('=') : 2;
  if (end >= word.size()) return {word, std::nullopt};
  return {word.substr(0, end), word.substr(word[end] == '=' ? end + 1 : end)};
}

void hand_over(const Option& option) {
  if (option.is_required && option.given.empty()) throw UsageError{option.name + " is required"};
  if (!option.repeats && !option.value.empty() && option.given.size() > 1)
    throw UsageError{option.name + " is given more than once"};
  try {
    for (const std::string& value : option.given) option.take(value);
  } catch (const InvalidArgument& error) {
    throw UsageError{option.name, error.what()};
  }
}

}  // namespace

Command& Command::choose(std::span<char*>& words) {
  Command* chosen = this;
  for (; !words.empty(); words = words.subspan(1)) {
    const auto next = std::ranges::find(chosen->commands_, words.front(), &Command::last_word);
    if (next == chosen->commands_.end()) break;
    chosen = &*next;
  }
  return *chosen;
}

Option& Command::option_for(const std::string& name) {
  for (Option& option : options_) {
    if (option.name == name || option.short_name == name) return option;
  }
  throw UsageError{text::concat(name_, " has no option ", name)};
}

bool Command::is_own_option(const std::string& word) const {
  return is_option(word) && std::ranges::any_of(options_, [&](const Option& option) {
           return option.name == split_option(word).first || option.short_name == word;
         });
}

Option& Command::next_by_place(const std::string& word) {
  for (Option& option : options_) {
    if (!is_option(option.name) && (option.given.empty() || option.repeats)) return option;
  }
  if (commands_.empty()) {
    throw UsageError{text::concat("'", word, "' is one argument too many",
                                  is_own_option("-o") ? "; an output goes after -o" : "")};
  }
  if (std::ranges::find(commands_, word, &Command::last_word) != commands_.end())
    throw UsageError{text::concat("'", word, "' must come right after '", name_, "'")};
  throw UsageError{text::concat(name_, " has no subcommand '", word, "'")};
}

bool Command::read(std::span<char*> words) {
  const auto options_end = std::ranges::find(words, std::string{"--"});
  const auto asks_for_help = [](std::string_view word) { return word == "-h" || word == "--help"; };
  if (std::any_of(words.begin(), options_end, asks_for_help)) return false;
  if (!commands_.empty() && !words.empty() && words.front() == std::string{"help"}) return false;

  for (auto at = words.begin(); at != words.end(); ++at) {
    if (at == options_end) continue;
    if (at > options_end || !is_option(*at)) {
      next_by_place(*at).given.emplace_back(*at);
      continue;
    }
    auto [name, value] = split_option(*at);
    if ((*at)[1] != '-' && is_own_option(text::concat('-', *at)))
      throw UsageError{text::concat("write -", *at, ", with two dashes")};
    Option& option = option_for(name);
    if (option.value.empty() && value) throw UsageError{name + " takes no value"};
    if (!option.value.empty() && !value) {
      ++at;
      // An empty variable in a script must not make the next option a file's name.
      if (at == options_end || is_own_option(*at)) throw UsageError{name + " needs a value"};
      value = *at;
    }
    option.given.push_back(value.value_or(""));
  }
  std::ranges::for_each(options_, hand_over);
  return true;
}

bool Command::was_given(const std::string& option) const {
  return !std::ranges::find(options_, option, &Option::name)->given.empty();
}

std::string Command::help() const {
  std::ostringstream usage;
  std::ostringstream list;
  const auto add_line = [&](const std::string& head, const std::string& help) {
    list << "  " << std::left << std::setw(28) << head << "  " << help << '\n';
  };
  for (const Command& command : commands_) add_line(command.last_word(), command.summary_);
  for (const Option& option : options_) {
    std::string head = option.name;
    if (is_option(head) && !option.value.empty()) head += ' ' + option.value;
    if (option.is_required) usage << ' ' << head << (option.repeats ? "..." : "");
    add_line(option.short_name.empty() ? head : option.short_name + ", " + head, option.help);
  }
  add_line("-h, --help", "Print this help");
  return text::concat(summary_, "\n\nUsage: ", name_, usage.str(),
                      commands_.empty() ? " [OPTIONS]" : " SUBCOMMAND", "\n\n", list.str(),
                      footer ? '\n' + footer() : "");
}

}  // namespace qferry::cli
