#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "qferry/output.hpp"
#include "qferry/view.hpp"

namespace qferry::cli {

using Colour = std::array<std::uint8_t, 3>;

/// Whether the build found libpng.
[[nodiscard]] bool can_write_png();

/// The first row is on top. Throws FileError.
void write_png(OutputFile& file, std::span<const Colour> pixels, Shape shape);

}  // namespace qferry::cli
