#include "core/base/text.hpp"

#include <array>
#include <bit>
#include <iomanip>

namespace qferry {

std::size_t detail::character_bytes(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const auto count = static_cast<std::size_t>(std::countl_one(byte(0)));
  if (count == 0) return 1;
  if (count == 1 || count > 4 || count > text.size()) return 0;
  char32_t code = byte(0) & (0x7fU >> count);
  for (std::size_t i = 1; i < count; ++i) {
    if (byte(i) >> 6 != 2) return 0;
    code = code << 6 | (byte(i) & 0x3fU);
  }
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  return code >= least.at(count) && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? count
                                                                                         : 0;
}

std::string text::printable(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::size_t count = detail::character_bytes(text);
    // U+0080 to U+009F are control codes too.
    const bool is_control =
        byte < 0x20 || byte == 0x7f ||
        (count == 2 && byte == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0);
    const bool is_escaped = count == 0 || is_control;
    if (is_escaped) {
      shown += {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
    } else {
      shown += text.substr(0, count);
    }
    text.remove_prefix(is_escaped ? 1 : count);
  }
  return shown;
}

std::string text::readable_bytes(std::size_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return concat(std::fixed, std::setprecision(1), amount, ' ', units.at(unit));
}

}  // namespace qferry
