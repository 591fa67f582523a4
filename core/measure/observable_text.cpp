#include <algorithm>
#include <charconv>

#include "core/base/text.hpp"
#include "qferry/error.hpp"
#include "qferry/measure.hpp"

namespace qferry {

Observable Observable::parse(std::string_view sum) {
  std::string_view rest = sum;
  const auto skip = [&](std::string_view letters) {
    rest.remove_prefix(std::min(rest.find_first_not_of(letters), rest.size()));
  };
  std::vector<Term> terms;
  do {
    double sign = 1;
    for (skip(" +"); rest.starts_with('-'); skip(" +")) {
      sign = -sign;
      rest.remove_prefix(1);
    }
    double weight = 1;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), weight);
    const bool has_number = error == std::errc{};
    rest.remove_prefix(end - rest.data());
    skip(" ");
    const bool multiplies = has_number && rest.starts_with('*');
    rest.remove_prefix(multiplies ? 1 : 0);
    skip(" ");
    const std::string_view word = rest.substr(0, rest.find_first_of("+-"));
    if (error == std::errc::result_out_of_range || (word.empty() && (multiplies || !has_number))) {
      throw InvalidArgument{text::concat('\'', sum.substr(0, 60),
                                         "' is no observable; write one like '0.5 Z0 - X1 Y2'")};
    }
    rest.remove_prefix(word.size());
    terms.emplace_back(word.substr(0, word.find_last_not_of(' ') + 1), sign * weight);
  } while (!rest.empty());
  return Observable{std::move(terms)};
}

}  // namespace qferry
