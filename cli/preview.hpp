#pragma once

#include <string>

#include "qferry/array.hpp"

namespace qferry::cli {

inline constexpr std::size_t previewed_states = 3;

/// The likeliest outcomes of one finished state, as bars.
[[nodiscard]] std::string draw_state(const Array& state);

}  // namespace qferry::cli
