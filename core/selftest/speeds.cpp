#include <algorithm>
#include <chrono>

#include "core/base/text.hpp"
#include "core/selftest/checks.hpp"
#include "qferry/copy.hpp"
#include "qferry/encode.hpp"

namespace qferry {
namespace {

constexpr int timed_qubits = 12;
constexpr std::int64_t timed_length = std::int64_t{1} << timed_qubits;
/// Past this, a larger batch would tell no more.
constexpr double long_enough_seconds = 0.003;

/// The best of a few rounds, whose calls are queued back to back.
double seconds_of(const std::function<Completion()>& call) {
  constexpr int calls = 4;
  call().wait();
  double best = std::numeric_limits<double>::max();
  for (int round = 0; round < 3; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 1; i < calls; ++i) static_cast<void>(call());
    call().wait();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count() / calls);
  }
  return best;
}

SelfSpeed time_batch(const Stream& stream, const Encoding& encoding, std::int64_t rows) {
  const std::int64_t width = selftest::width_of(encoding, timed_qubits);
  const Array some = selftest::Table::random({std::min<std::int64_t>(rows, 256), width})
                         .to(stream, DType::float32);
  const Array samples{stream, {rows, width}, DType::float32};
  for (std::int64_t first = 0; first < rows; first += some.shape().rows)
    static_cast<void>(copy_into(stream, some, View{samples}.rows(first, some.shape().rows)));
  const Array states{stream, {rows, timed_length}, DType::complex64};
  const Array copy{stream, states.shape(), states.dtype()};

  const double seconds = seconds_of([&] { return encode_into(stream, samples, states, encoding); });
  const double copying = seconds_of([&] { return copy_into(stream, states, copy); });
  const auto written = static_cast<double>(size_of(states.shape(), states.dtype()));
  const double bytes = written + static_cast<double>(size_of(samples.shape(), samples.dtype()));
  return {detail::concat(encoding.name(), ", ", rows, " rows of ", timed_qubits, " qubits"), bytes,
          seconds, copying * bytes / (2 * written)};
}

}  // namespace

std::vector<SelfSpeed> self_speeds(Device device) {
  const Stream stream{device};
  const std::size_t max_bytes = std::min(std::size_t{1} << 30, device.free_bytes() / 4);
  std::vector<SelfSpeed> speeds;
  for (const Encoding& encoding : {Encoding{Amplitude{}}, Encoding{Angle{}}, Encoding{Iqp{}}}) {
    std::int64_t rows = 8;
    speeds.push_back(time_batch(stream, encoding, rows));
    while (speeds.back().seconds < long_enough_seconds &&
           size_of({rows *= 4, timed_length}, DType::complex64) <= max_bytes)
      speeds.back() = time_batch(stream, encoding, rows);
  }
  return speeds;
}

}  // namespace qferry
