// A state is made in runs: a table of the lowest qubits, times one factor for all the others.
#include <array>

#include "backends/common/encode/product_maps.hpp"
#include "backends/cpu/encode/sincos.hpp"
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/hal/encode.hpp"

namespace qferry::hal::cpu {
namespace {

constexpr int run_qubits = 4;
constexpr int run_length = 1 << run_qubits;
constexpr int segment_qubits = 14;

template <class Real>
using Run = std::array<Complex<Real>, run_length>;
template <class Real>
using Qubits = std::array<Qubit<Real>, max_qubits>;

template <class Real>
void read_qubits(const EncodeArgs& args, ProductMap map, std::int64_t row, Qubits<Real>& qubits) {
  using Numbers = std::array<double, max_qubits + sincos_batch>;
  Numbers values;
  Numbers sines;
  Numbers cosines;
  read_row(args.samples, row, values.data());
  if (map.kind != ProductKind::basis) {
    Numbers angles;
    for (int k = 0; k < args.qubits; ++k) angles[k] = map.scale * values[k];
    std::fill_n(angles.begin() + args.qubits, sincos_batch, 0.0);
    sines_and_cosines(angles.data(), args.qubits, sines.data(), cosines.data());
  }
  visit_map(map, [&](auto known) {
    for (int k = 0; k < args.qubits; ++k) {
      qubits[k] = qubit_state<Real>(
          known, values[column_of_qubit(known, k)], k, args.qubits,
          [&](double /*angle*/) {
            return Complex<double>{cosines[k], sines[k]};
          },
          [&](Fault fault) { report(args.status, row, fault); });
    }
  });
  // Qubits that a short state lacks stay |0>, so that every table has its full size.
  for (int k = args.qubits; k < 2 * run_qubits; ++k) qubits[k] = {{{1, 0}, {0, 0}}};
}

/// The tensor product of four qubits.
template <class Real>
Run<Real> table_of(const Qubit<Real>* qubits) {
  std::array<Complex<Real>, 4> low;
  scale(&low[0], qubits[0].amplitude, 2, qubits[1].amplitude[0]);
  scale(&low[2], qubits[0].amplitude, 2, qubits[1].amplitude[1]);
  Run<Real> table;
  for (std::size_t i = 0; i < 4; ++i) {
    scale(&table[4 * i], low.data(), 4, qubits[2].amplitude[i & 1] * qubits[3].amplitude[i >> 1]);
  }
  return table;
}

template <class Real>
void write_segment(const EncodeArgs& args, ProductMap map, const States<Real>& states,
                   std::int64_t row, std::int64_t first_col) {
  Qubits<Real> qubits;
  read_qubits(args, map, row, qubits);
  const Run<Real> low = table_of(qubits.data());
  if (args.qubits <= run_qubits) return states.write(row, 0, low.data(), args.states.cols);
  const Run<Real> middle = table_of(qubits.data() + run_qubits);

  const std::int64_t end = first_col + (std::int64_t{1} << std::min(args.qubits, segment_qubits));
  for (std::int64_t col = first_col; col < end;) {
    Complex<Real> high{1, 0};
    for (int k = 2 * run_qubits; k < args.qubits; ++k)
      high = high * qubits[k].amplitude[col >> k & 1];
    Run<Real> factors;
    scale(factors.data(), middle.data(), run_length, high);
    for (int i = 0; i < run_length && col < end; ++i, col += run_length) {
      Run<Real> run;
      scale(run.data(), low.data(), run_length, factors[i]);
      states.write(row, col, run.data(), run_length);
    }
  }
}

void product(const EncodeProduct& args) {
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    const States<Real> states{args.states, true};
    for_each_segment(args.states.rows, args.qubits, std::min(args.qubits, segment_qubits),
                     [&](std::int64_t row, std::int64_t first_col) {
                       write_segment(args, args.map, states, row, first_col);
                     });
  });
}

const Registration product_kernels{product};

}  // namespace

}  // namespace qferry::hal::cpu
