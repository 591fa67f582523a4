#pragma once

#include "core/encode/recipe.hpp"

namespace qferry::detail {

/// An encoding's options, each given or at its default, and of its declared type.
class Options {
 public:
  /// Throws InvalidArgument, listing the valid ones, for any other option or value.
  Options(const EncodingInfo& encoding, const OptionValues& given);

  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
  [[nodiscard]] std::int64_t integer(std::string_view name) const {
    return get<std::int64_t>(name);
  }
  [[nodiscard]] double real(std::string_view name) const { return get<double>(name); }
  [[nodiscard]] std::complex<double> complex(std::string_view name) const {
    return get<std::complex<double>>(name);
  }
  /// The enumeration lists the option's choices in their order.
  template <class Choice>
  [[nodiscard]] Choice choice(std::string_view name) const {
    return static_cast<Choice>(integer(name));
  }
  [[nodiscard]] const std::vector<std::string>& words(std::string_view name) const {
    return get<std::vector<std::string>>(name);
  }
  /// Tuples, or the pattern that was chosen in their place.
  [[nodiscard]] Entangling tuples(std::string_view name) const;

 private:
  [[nodiscard]] const OptionValue* find(std::string_view name) const;
  template <class Value>
  [[nodiscard]] const Value& get(std::string_view name) const {
    return std::get<Value>(at(name));
  }
  [[nodiscard]] const OptionValue& at(std::string_view name) const;

  std::vector<std::pair<std::string_view, OptionValue>> values_;
};

}  // namespace qferry::detail
