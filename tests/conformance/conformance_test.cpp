// What every operation of the table must do, on every device.
#include <algorithm>
#include <deque>

#include "tests/conformance/placed.hpp"
#include "tests/support/graph.hpp"

namespace qferry::test {
namespace {

constexpr std::int64_t batch = 7;
constexpr std::array memories{Memory::host, Memory::device, Memory::array};

std::string describe(Memory memory, Layout layout) {
  constexpr std::array layouts{"row-major", "column-major", "gapped", "reversed"};
  if (memory == Memory::array) return "an Array";
  return std::string{layouts.at(static_cast<std::size_t>(layout))} +
         (memory == Memory::host ? " host memory" : " device memory");
}

class Conformance : public testing::TestWithParam<std::tuple<std::size_t, Device>> {
 protected:
  Views place(const Inputs& inputs, Memory memory, Layout layout) {
    Views views;
    for (const Values& input : inputs)
      views.push_back(placed.emplace_back(stream, input, memory, layout).view());
    return views;
  }

  /// Holds wrong values, so that a call which writes nothing is seen.
  Placed& new_output(const Values& like, Memory memory, Layout layout) {
    const Values wrong = values_of(like.shape, like.dtype, [](auto...) { return 99; });
    return placed.emplace_back(stream, wrong, memory, layout);
  }

  void expect_close(const Values& actual, const Values& expected) const {
    double size = 1;
    for (const Complex128 value : expected.values) size = std::max(size, std::abs(value));
    const double bound = size * entry.tolerance * (is_double(expected.dtype) ? 1e-13 : 3e-6);
    for (std::int64_t i = 0; i < std::ssize(expected.values); ++i) {
      ASSERT_LE(std::abs(actual.values.at(i) - expected.values[i]), bound)
          << "row " << i / expected.shape.cols << ", column " << i % expected.shape.cols << " is "
          << actual.values[i] << ", not " << expected.values[i];
    }
  }

  /// Runs each form of the call, and sees that the inputs stay as they were.
  void expect_right(const Inputs& inputs, Memory memory, Layout layout, Memory output_memory,
                    Layout output_layout) {
    SCOPED_TRACE(testing::Message{} << inputs.front().dtype << ", " << describe(memory, layout)
                                    << " to " << describe(output_memory, output_layout));
    if (HasFailure()) return;  // the first tells enough
    const Values expected = entry.reference(inputs);
    const Views views = place(inputs, memory, layout);
    if (entry.run) {
      const Array result = entry.run(stream, views);
      ASSERT_EQ(result.shape(), expected.shape);
      ASSERT_EQ(result.dtype(), expected.dtype);
      Placed& copy = new_output(expected, Memory::host, Layout::row_major);
      copy_into(stream, result, copy.view()).wait();
      expect_close(copy.read(), expected);
    }
    if (entry.run_into) {
      Placed& output = new_output(expected, output_memory, output_layout);
      entry.run_into(stream, views, output.view()).wait();
      expect_close(output.read(), expected);
    }
    for (std::size_t i = 0; i < inputs.size(); ++i)
      EXPECT_EQ(placed[i].read().values, inputs[i].values);
    placed.clear();
  }

  /// Through a copy on another stream and one to the host.
  void expect_error(const Views& views, const Values& like, const std::string& text) {
    std::vector<Array> results;
    if (entry.run) results.push_back(entry.run(stream, views));
    if (entry.run_into) {
      EXPECT_ERROR(
          entry.run_into(stream, views, new_output(like, Memory::host, Layout::row_major).view())
              .wait(),
          InvalidArgument, text);
      static_cast<void>(
          entry.run_into(stream, views, results.emplace_back(stream, like.shape, like.dtype)));
    }
    for (const Array& result : results) {
      const Array copy = result.to(Stream{device}).to(Stream{Device::cpu()});
      EXPECT_ERROR(copy.wait(), InvalidArgument, text);
      EXPECT_ERROR(result.wait(), InvalidArgument, text);
    }
  }

  CheckerWatch watch;
  const Entry& entry = conformance_table().at(std::get<0>(GetParam()));
  Device device = std::get<1>(GetParam());
  Stream stream{device};
  std::mt19937_64 random{20260101};
  std::deque<Placed> placed;
};

TEST_P(Conformance, AgreesWithTheReferenceInEveryTypeLayoutAndMemory) {
  for (const DType dtype : entry.types) {
    for (const Memory memory : memories) {
      for (int layout = 0; layout < (memory == Memory::array ? 1 : 4); ++layout) {
        // The output is placed like the inputs, and then in any other way.
        const Inputs inputs = entry.inputs(random, batch, dtype);
        const auto same = static_cast<Layout>(layout);
        expect_right(inputs, memory, same, memory, same);
        expect_right(inputs, memory, same, memories.at(random() % 3),
                     static_cast<Layout>(random() % 4));
      }
    }
  }
}

TEST_P(Conformance, TakesBatchesOfNoneAndOfOne) {
  for (const Memory memory : memories) {
    for (const std::int64_t count : {0, 1}) {
      expect_right(entry.inputs(random, count, entry.types.front()), memory, Layout::row_major,
                   memory, Layout::row_major);
    }
  }
}

TEST_P(Conformance, WorksOnAThreadsDefaultStream) {
  stream = Stream::per_thread_default(device);
  for (const Memory memory : memories) {
    expect_right(entry.inputs(random, batch, entry.types.front()), memory, Layout::with_gaps,
                 memory, Layout::row_major);
  }
}

TEST_P(Conformance, CarriesABadRowThroughCopies) {
  const auto real = std::ranges::find(entry.types, DType::float64);
  if (real == entry.types.end()) GTEST_SKIP() << "it takes only integers, which cannot be bad";
  Inputs inputs = entry.inputs(random, batch, *real);
  const Values like = entry.reference(inputs);

  // An input that another call has spoilt: the gradient of a row of zeros.
  Rows<double> spoiling{inputs.front().shape, std::vector(inputs.front().values.size(), 1.0)};
  std::fill_n(&spoiling.at(5, 0), spoiling.shape.cols, 0);
  const Array states = encode(stream, spoiling, Amplitude{});
  Views views = place(inputs, Memory::array, Layout::row_major);
  views.front() = encode_vjp(stream, spoiling, states, Amplitude{});
  expect_error(views, like, "row 5: all values are zero");

  if (entry.bad_row == nullptr) return;
  std::fill_n(&inputs.front().at(3, 0), inputs.front().shape.cols, NAN);
  for (const Memory memory : memories)
    expect_error(place(inputs, memory, Layout::row_major), like, entry.bad_row);
}

TEST_P(Conformance, GoesIntoAGraphIfPromisedAndElseRefuses) {
  if (!is_gpu(device)) GTEST_SKIP() << "only a GPU has graphs";
  const DType dtype = entry.types.front();
  const Inputs first = entry.inputs(random, batch, dtype);
  const Views views = place(first, Memory::array, Layout::row_major);
  Placed& output = new_output(entry.reference(first), Memory::array, Layout::row_major);
  stream.sync();

  const auto replay = capture_graph(stream, [&] {
    if (entry.run) {
      EXPECT_ERROR(entry.run(stream, views), InvalidArgument, "cannot be captured");
    }
    if (entry.can_be_captured) {
      static_cast<void>(entry.run_into(stream, views, output.view()));
    } else if (entry.run_into) {
      EXPECT_ERROR(entry.run_into(stream, views, output.view()), InvalidArgument,
                   "cannot be captured");
    }
  });
  if (!entry.can_be_captured) return;
  const Inputs later = entry.inputs(random, batch, dtype);
  const Views fresh = place(later, Memory::host, Layout::row_major);
  for (std::size_t i = 0; i < fresh.size(); ++i)
    copy_into(stream, fresh[i], placed[i].view()).wait();
  replay();
  expect_close(output.read(), entry.reference(later));
}

std::string name_of_case(const testing::TestParamInfo<Conformance::ParamType>& info) {
  const auto& [index, device] = info.param;
  return conformance_table().at(index).name + '_' + name_after_device({device, 0});
}

INSTANTIATE_TEST_SUITE_P(On, Conformance,
                         testing::Combine(testing::Range<std::size_t>(0,
                                                                      conformance_table().size()),
                                          testing::ValuesIn(tested_devices())),
                         name_of_case);

}  // namespace
}  // namespace qferry::test
