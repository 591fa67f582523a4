#include "qferry/encode.hpp"

#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/selftest/checks.hpp"
#include "qferry/copy.hpp"
#include "qferry/error.hpp"
#include "qferry/gradient.hpp"

namespace qferry::selftest {
namespace {

using detail::concat;
using detail::Internals;

/// New memory, whose columns are its runs.
View column_major(const Stream& stream, Shape shape, DType dtype) {
  const Array memory{stream, {shape.cols, shape.rows}, dtype};
  return Internals::make<View>(detail::transposed(Internals::state(memory)));
}

Table samples_for(const Encoding& encoding, int qubits) {
  const std::int64_t rows = qubits < 8 ? 70 : 3;
  if (!encoding.takes_index()) return Table::random({rows, width_of(encoding, qubits)});
  Table indices{{rows, 1}};
  for (std::int64_t row = 0; row < rows; ++row)
    indices.at(row, 0) = static_cast<double>(row * 4099 % (1 << qubits));
  return indices;
}

void check_states(const Stream& stream, const Encoding& encoding, int qubits) {
  const Table samples = samples_for(encoding, qubits);
  const Numbers expected = numbers_in(encode(Stream{Device::cpu()}, samples, encoding, {qubits}));
  for (const DType real : precisions_on(stream.device())) {
    const Array rows = samples.to(stream, real);
    const Array states = encode(stream, rows, encoding, {qubits});
    require_close(states, expected, concat(qubits, " qubits"));

    const View columns = column_major(stream, rows.shape(), real);
    const View into = column_major(stream, states.shape(), states.dtype());
    copy_into(stream, rows, columns).wait();
    encode_into(stream, columns, into, encoding).wait();
    require_close(Array{stream, into}, expected, concat(qubits, " qubits, column-major"));
  }
}

void check_gradients(const Stream& stream, const Encoding& encoding, int qubits) {
  const Stream cpu{Device::cpu()};
  const Table samples = samples_for(encoding, qubits);
  Table angles = Table::random({samples.shape.rows + 1, qubits});
  --angles.shape.rows;  // so that they differ from the samples
  const auto gradients = [&](const Stream& on, DType real) {
    const Array cotangents = encode(on, angles.to(on, real), Phase{});
    return encode_vjp(on, samples.to(on, real), cotangents, encoding);
  };
  const Numbers expected = numbers_in(gradients(cpu, DType::float64));
  for (const DType real : precisions_on(stream.device()))
    require_close(gradients(stream, real), expected, concat("the gradient at ", qubits, " qubits"));
}

void check_bad_row(Device device) {
  Table samples = Table::random({100, 5});
  samples.at(61, 2) = samples.at(90, 0) = std::numeric_limits<double>::infinity();
  try {
    encode(Stream{device}, samples, Angle{}).wait();
  } catch (const BadRow& error) {
    if (error.row() == 61) return;
  }
  throw Error{"row 61 holds an infinity, and was not reported"};
}

}  // namespace

void add_encode_checks(Checks& checks, Device device) {
  const std::array<Encoding, 7> encodings{Amplitude{},
                                          Angle{},
                                          Basis{},
                                          PennyLaneAngle{},
                                          Iqp{},
                                          QiskitZz{},
                                          QiskitPauli{{"Y", "XZ"}, 1}};
  for (const Encoding& encoding : encodings) {
    const auto run = [=] {
      const Stream stream{device};
      // A state within a wave, within a block, and across blocks.
      for (const int qubits : {3, 10, 14}) {
        check_states(stream, encoding, qubits);
        if (!encoding.takes_index()) check_gradients(stream, encoding, qubits);
      }
    };
    checks.push_back({concat("encoding ", encoding.name()), run});
  }
  checks.push_back({"bad rows", [=] { check_bad_row(device); }});
}

}  // namespace qferry::selftest
