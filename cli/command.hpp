// The grammar of a command line. It needs no library, so that every install has the command.
#pragma once

#include <functional>
#include <list>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace qferry::cli {

struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
  UsageError(const std::string& option, const std::string& cause)
      : runtime_error{option + ": " + cause} {}
};

struct Option {
  /// With dashes, or in capitals for a word that is known by its place.
  std::string name;
  /// How the help shows the value. A flag has none.
  std::string value;
  std::string help;
  /// Is given each value. It may throw InvalidArgument, with the cause alone.
  std::function<void(const std::string&)> take;
  bool is_required = false;
  bool repeats = false;
  std::string short_name = {};
  std::vector<std::string> given = {};
};

class Command {
 public:
  Command(std::string name, std::string summary)
      : name_{std::move(name)}, summary_{std::move(summary)} {}

  Option& add(Option option) { return options_.emplace_back(std::move(option)); }
  Command& add_command(const std::string& name, std::string summary) {
    return commands_.emplace_back(name_ + ' ' + name, std::move(summary));
  }

  /// The command that the first words name, which it takes off `words`.
  [[nodiscard]] Command& choose(std::span<char*>& words);
  /// Hands each option its values. False if the words ask for help. Throws UsageError.
  [[nodiscard]] bool read(std::span<char*> words);
  [[nodiscard]] bool was_given(const std::string& option) const;
  [[nodiscard]] std::string help() const;

  /// Follows a successful read().
  std::function<void()> finish;
  std::function<std::string()> footer;
  /// Under a launcher, the ranks do it together.
  bool is_shared = false;

 private:
  [[nodiscard]] std::string last_word() const { return name_.substr(name_.rfind(' ') + 1); }
  [[nodiscard]] Option& option_for(const std::string& name);
  [[nodiscard]] bool is_own_option(const std::string& word) const;
  [[nodiscard]] Option& next_by_place(const std::string& word);

  std::string name_;
  std::string summary_;
  std::list<Option> options_;
  std::list<Command> commands_;
};

}  // namespace qferry::cli
