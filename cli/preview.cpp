#include "cli/preview.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>
#include <complex>
#include <iomanip>
#include <vector>

#include "qferry/output.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

using text::concat;

constexpr std::size_t max_bars = 8;
constexpr double bar_length = 40;

struct Bar {
  std::int64_t index;
  double probability;
};

/// Likeliest first, and none that is impossible.
template <class Real>
std::vector<Bar> likeliest_outcomes(const Array& state) {
  std::vector<Bar> bars;
  std::int64_t index = 0;
  read_in_pieces(state, [&](std::span<const std::byte> piece) {
    const std::span amplitudes{reinterpret_cast<const std::complex<Real>*>(piece.data()),
                               piece.size() / sizeof(std::complex<Real>)};
    for (const std::complex<double> amplitude : amplitudes) {
      const Bar bar{index++,
                    amplitude.real() * amplitude.real() + amplitude.imag() * amplitude.imag()};
      if (bar.probability <= (bars.size() < max_bars ? 0 : bars.back().probability)) continue;
      const auto likelier = [](Bar a, Bar b) { return a.probability > b.probability; };
      bars.insert(std::upper_bound(bars.begin(), bars.end(), bar, likelier), bar);
      if (bars.size() > max_bars) bars.pop_back();
    }
  });
  return bars;
}

std::string draw(const std::vector<Bar>& bars, int qubits) {
  std::string text;
  double rest = 1;
  for (const Bar& bar : bars) {
    const auto length =
        static_cast<std::size_t>(std::lround(bar_length * bar.probability / bars[0].probability));
    const std::string ket = std::bitset<64>(bar.index).to_string().substr(64 - qubits);
    text += concat("  |", ket, ">  ", std::fixed, std::setprecision(4), bar.probability,
                   length > 0 ? "  " : "", std::string(length, '#'), '\n');
    rest -= bar.probability;
  }
  if (rest >= 5e-5) text += concat("  all others: ", std::fixed, std::setprecision(4), rest, '\n');
  return text;
}

}  // namespace

std::string draw_state(const Array& state) {
  const auto find =
      state.dtype() == DType::complex64 ? likeliest_outcomes<float> : likeliest_outcomes<double>;
  return draw(find(state), std::countr_zero(static_cast<std::uint64_t>(state.shape().cols)));
}

}  // namespace qferry::cli
