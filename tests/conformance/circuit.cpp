// The second input is the weights, so they too come in every layout and kind of memory.
#include <numbers>

#include "tests/circuit/oracle.hpp"
#include "tests/conformance/entry.hpp"

namespace qferry::test {
namespace {

const oracle::Twin& conformance_circuit() {
  static const oracle::Twin twin = [] {
    std::mt19937_64 random{1};
    oracle::Twin made{3, 2, 3};
    made.add_random_gates(random, 12, false);
    return made;
  }();
  return twin;
}

/// A row's results, from its state.
using Results = std::function<std::vector<double>(const oracle::Vector&)>;

/// Of samples and weights, and then of any cotangents.
auto circuit_inputs(std::int64_t cotangents) {
  return [=](std::mt19937_64& random, std::int64_t rows, DType dtype) {
    Inputs in{random_values(random, {rows, 2}, dtype), random_values(random, {1, 3}, dtype)};
    if (cotangents > 0) in.push_back(random_values(random, {rows, cotangents}, dtype));
    return in;
  };
}

Encoding bound_circuit(const Views& in) { return conformance_circuit().circuit.bind(in[1]); }

oracle::Vector state_of_row(const Inputs& in, std::int64_t row) {
  return conformance_circuit().state(in[0].real_row(row), in[1].real_row(0));
}

/// Its values, its gradient in the samples, and that in the weights.
template <class What>
void add_measurement(std::vector<Entry>& entries, const std::string& name, const What& what,
                     std::int64_t count, const Results& results, auto run, auto run_into,
                     auto vjp) {
  entries.push_back(
      {.name = name,
       .inputs = circuit_inputs(0),
       .reference =
           [=](const Inputs& in) {
             return values_of({in[0].shape.rows, count}, in[0].dtype, [&](auto row, auto col) {
               return results(state_of_row(in, row))[col];
             });
           },
       .run = [=](const Stream& stream,
                  const Views& in) { return run(stream, in[0], bound_circuit(in), what, {}); },
       .run_into =
           [=](const Stream& stream, const Views& in, const View& out) {
             return run_into(stream, in[0], out, bound_circuit(in), what, {});
           },
       .can_be_captured = true});
  for (const std::size_t input : {0, 1}) {
    const auto slope = [=](const Inputs& in, std::int64_t row, std::int64_t col) {
      std::array given{in[0].real_row(row), in[1].real_row(0)};
      const auto loss = [&, given](oracle::Numbers moved) mutable {
        given.at(input).assign(moved.begin(), moved.end());
        const auto values = results(conformance_circuit().state(given[0], given[1]));
        double sum = 0;
        for (std::int64_t k = 0; k < count; ++k) sum += values[k] * in[2].row(row)[k].real();
        return sum;
      };
      return oracle::slope(loss, given.at(input), col);
    };
    entries.push_back(
        {.name = name + (input == 0 ? "_vjp" : "_weights_vjp"),
         .inputs = circuit_inputs(count),
         .reference =
             [=](const Inputs& in) {
               return values_of(in[input].shape, in[0].dtype, [&](auto row, auto col) {
                 if (input == 0) return slope(in, row, col);
                 double sum = 0;
                 for (std::int64_t each = 0; each < in[0].shape.rows; ++each)
                   sum += slope(in, each, col);
                 return sum;
               });
             },
         .run_into =
             [=](const Stream& stream, const Views& in, const View& out) {
               return vjp(stream, in[0], in[2], input == 0 ? Gradients{out} : Gradients{{}, out},
                          bound_circuit(in), what, {}, {});
             },
         .can_be_captured = true,
         .tolerance = 100});
  }
}

std::vector<Entry> entries_of_circuits() {
  std::vector<Entry> entries;
  entries.push_back(
      {.name = "encode_circuit",
       .inputs = circuit_inputs(0),
       .reference =
           [](const Inputs& in) {
             return values_of({in[0].shape.rows, 8}, complex_like(in[0].dtype),
                              [&](auto row, auto col) { return state_of_row(in, row)[col]; });
           },
       .run = [](const Stream& stream,
                 const Views& in) { return encode(stream, in[0], bound_circuit(in)); },
       .run_into =
           [](const Stream& stream, const Views& in, const View& out) {
             return encode_into(stream, in[0], out, bound_circuit(in));
           },
       .can_be_captured = true});

  const std::vector<Observable> observables{"Z0", "X1 Y2"};
  const auto values = [=](const oracle::Vector& state) {
    return std::vector{oracle::expectation(state, observables[0]),
                       oracle::expectation(state, observables[1])};
  };
  add_measurement(entries, "expectation", observables, 2, values, expectation, expectation_into,
                  expectation_vjp_into);
  const std::vector measured{2, 0};
  const auto chances = [=](const oracle::Vector& state) {
    return oracle::probabilities(state, measured);
  };
  add_measurement(entries, "probabilities", measured, 4, chances, probabilities, probabilities_into,
                  probabilities_vjp_into);

  // The outcome is certain: the feature's sign chooses the lowest bit.
  Circuit certain{5};
  const Expression x = certain.features(1)[0];
  certain.rx(std::numbers::pi / 2 * (1 + x / abs(x)), 0);
  certain.x(4);
  entries.push_back(
      {.name = "sample",
       .inputs =
           [](auto& random, auto rows, DType dtype) {
             return Inputs{random_values(random, {rows, 1}, dtype)};
           },
       .reference =
           [](const Inputs& in) {
             return values_of({in[0].shape.rows, 3}, DType::int64,
                              [&](auto row, auto) { return in[0].real_row(row)[0] > 0 ? 17 : 16; });
           },
       .run = [=](const Stream& stream,
                  const Views& in) { return sample(stream, in[0], certain, 3, 0); },
       .run_into = [=](const Stream& stream, const Views& in,
                       const View& out) { return sample_into(stream, in[0], out, certain, 0); },
       .can_be_captured = true});
  return entries;
}

const Entries circuit_entries{entries_of_circuits};

}  // namespace
}  // namespace qferry::test
