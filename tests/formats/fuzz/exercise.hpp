#pragma once

#include <string_view>

namespace qferry::test {

/// These read `input` as a file, with options that its first byte chooses, in large pieces and in
/// tiny ones. They throw std::logic_error unless both give the same rows, or the same refusal.
void exercise_csv(std::string_view input);
/// The rest of `input` is the header's text up to a newline, and then the values.
void exercise_npy(std::string_view input);

/// Throws std::logic_error unless `input` is refused, or runs and is written as the same circuit.
void exercise_qasm(std::string_view input);

}  // namespace qferry::test
