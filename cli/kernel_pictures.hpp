// A matrix of fidelities, for people to look at.
#pragma once

#include "cli/ranks.hpp"
#include "qferry/array.hpp"
#include "qferry/output.hpp"

namespace qferry::cli {

/// The first rank draws the whole matrix, of which each has the `rows` from `first_row` on.
/// A pixel of a large one is the mean of a block of entries. Only the first rank has a `file`, and
/// is given the key to the colours.
[[nodiscard]] std::string plot_kernel(Communicator& comm, const Array& rows, std::int64_t first_row,
                                      Shape whole, std::optional<OutputFile>& file);

void print_corner(const Array& kernel);

}  // namespace qferry::cli
