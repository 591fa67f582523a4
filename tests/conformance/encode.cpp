// Every encoding of the library's table joins by itself, with its default options.
#include <algorithm>

#include "tests/conformance/entry.hpp"

namespace qferry::test {
namespace {

constexpr int qubits = 3;
constexpr std::int64_t amplitudes = 1 << qubits;

std::int64_t full_width(const Encoding& encoding) {
  for (std::int64_t width = amplitudes;; --width) {
    try {
      const ConstView row{nullptr, DType::float64, {1, width}, {}, std::nullopt};
      static_cast<void>(resolved_options(row, encoding, {qubits}));
      return width;
    } catch (const InvalidArgument&) {
      if (width == 1) throw;
    }
  }
}

Values samples_for(const Encoding& encoding, std::mt19937_64& random, std::int64_t rows,
                   DType dtype) {
  Values samples = random_values(random, {rows, full_width(encoding)},
                                 encoding.takes_index() ? DType::int32 : dtype);
  samples.dtype = dtype;
  return samples;
}

oracle::State state_of(const Encoding& encoding, const std::vector<double>& row) {
  return oracle::state(encoding.name(), row, qubits);
}

Entry encoding_entry(const std::string& name, const Encoding& encoding) {
  return {
      .name = "encode_" + name,
      .inputs = [=](auto& random, auto rows,
                    DType dtype) { return Inputs{samples_for(encoding, random, rows, dtype)}; },
      .reference =
          [=](const Inputs& in) {
            return values_of(
                {in[0].shape.rows, amplitudes}, complex_like(in[0].dtype), [&](auto row, auto col) {
                  return static_cast<Complex128>(state_of(encoding, in[0].real_row(row)).at(col));
                });
          },
      .run = [=](const Stream& stream,
                 const Views& in) { return encode(stream, in[0], encoding, {qubits}); },
      .run_into = [=](const Stream& stream, const Views& in,
                      const View& out) { return encode_into(stream, in[0], out, encoding); },
      .types = {DType::float32, DType::float64, DType::uint8, DType::int64},
      .can_be_captured = true};
}

/// By a central difference of the fourth order, whose error is far below the entry's tolerance.
double derivative_of(const Encoding& encoding, std::vector<double> row, std::int64_t col,
                     std::span<const Complex128> cotangents) {
  constexpr double step = 0x1p-15;
  const double middle = row.at(col);
  long double sum = 0;
  for (const auto& [offset, weight] : {std::pair{-2, 1}, {-1, -8}, {1, 8}, {2, -1}}) {
    row.at(col) = middle + offset * step;
    const oracle::State state = state_of(encoding, row);
    for (std::size_t i = 0; i < state.size(); ++i)
      sum += weight * (std::conj(oracle::Amplitude{cotangents[i]}) * state[i]).real();
  }
  return static_cast<double>(sum / (12 * step));
}

Entry gradient_entry(const std::string& name, const Encoding& encoding) {
  return {.name = "vjp_" + name,
          .inputs =
              [=](auto& random, auto rows, DType dtype) {
                return Inputs{samples_for(encoding, random, rows, dtype),
                              random_values(random, {rows, amplitudes}, complex_like(dtype))};
              },
          .reference =
              [=](const Inputs& in) {
                return values_of(in[0].shape, real_like(in[0].dtype), [&](auto row, auto col) {
                  return derivative_of(encoding, in[0].real_row(row), col, in[1].row(row));
                });
              },
          .run = [=](const Stream& stream,
                     const Views& in) { return encode_vjp(stream, in[0], in[1], encoding); },
          .run_into =
              [=](const Stream& stream, const Views& in, const View& out) {
                return encode_vjp_into(stream, in[0], in[1], out, encoding);
              },
          .can_be_captured = true,
          .tolerance = 30};
}

/// Of one table with itself, or of two.
Entry fidelity_entry(const std::string& name, const Encoding& encoding, bool has_y) {
  return {.name = (has_y ? "fidelity_xy_" : "fidelity_") + name,
          .inputs =
              [=](auto& random, auto rows, DType dtype) {
                Inputs in{samples_for(encoding, random, rows, dtype)};
                if (has_y) in.push_back(samples_for(encoding, random, 4, dtype));
                return in;
              },
          .reference =
              [=](const Inputs& in) {
                return values_of(
                    {in[0].shape.rows, in.back().shape.rows}, real_like(in[0].dtype),
                    [&](auto row, auto col) {
                      const oracle::State left = state_of(encoding, in[0].real_row(row));
                      const oracle::State right = state_of(encoding, in.back().real_row(col));
                      oracle::Amplitude overlap = 0;
                      for (std::size_t i = 0; i < left.size(); ++i)
                        overlap += std::conj(left[i]) * right[i];
                      return static_cast<double>(std::norm(overlap));
                    });
              },
          .run =
              [=](const Stream& stream, const Views& in) {
                return has_y ? fidelity_kernel(stream, in[0], in[1], encoding)
                             : fidelity_kernel(stream, in[0], encoding);
              },
          .run_into =
              [=](const Stream& stream, const Views& in, const View& out) {
                return has_y ? fidelity_kernel_into(stream, in[0], in[1], out, encoding)
                             : fidelity_kernel_into(stream, in[0], out, encoding);
              },
          .tolerance = 3};
}

/// Rows of five values, which a complex number fills up.
Entry padded_entry() {
  static constexpr Complex128 pad{0.5, -0.25};
  Entry entry = encoding_entry("amplitude_padded", Amplitude{pad});
  entry.inputs = [](auto& random, auto rows, DType dtype) {
    return Inputs{random_values(random, {rows, 5}, dtype)};
  };
  entry.reference = [](const Inputs& in) {
    return values_of({in[0].shape.rows, amplitudes}, complex_like(in[0].dtype),
                     [&](auto row, auto col) {
                       double squares = (amplitudes - 5) * std::norm(pad);
                       for (const Complex128 value : in[0].row(row)) squares += std::norm(value);
                       return (col < 5 ? in[0].row(row)[col] : pad) / std::sqrt(squares);
                     });
  };
  return entry;
}

std::vector<Entry> entries_of_encodings() {
  std::vector<Entry> entries{padded_entry()};
  for (const std::string_view known : Encoding::names()) {
    const Encoding encoding = Encoding::named(known);
    std::string name{known};
    std::ranges::replace(name, '-', '_');
    entries.push_back(encoding_entry(name, encoding));
    if (!encoding.takes_index()) entries.push_back(gradient_entry(name, encoding));
    for (const bool has_y : {false, true}) entries.push_back(fidelity_entry(name, encoding, has_y));
  }
  return entries;
}

const Entries encode_entries{entries_of_encodings};

}  // namespace
}  // namespace qferry::test
