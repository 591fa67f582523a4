// The encodings straight from their definitions, in long double. Shares no code with the library.
#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace oracle {

using Amplitude = std::complex<long double>;
using State = std::vector<Amplitude>;

void hadamard_on_all(State& state);
State normalised(State values, int qubits);
/// With the default options.
State state(std::string_view encoding, std::span<const double> row, int qubits);
/// One amplitude of angle, basis, phase or iqp-z.
Amplitude product_amplitude(std::string_view encoding, std::span<const double> row,
                            std::int64_t index);

}  // namespace oracle
