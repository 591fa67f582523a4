#include "tests/conformance/entry.hpp"

namespace qferry::test {
namespace {

std::vector<Entry> entries_of_copies() {
  const Entry copy{
      .name = "copy",
      .inputs =
          [](auto& random, auto rows, DType dtype) {
            return Inputs{random_values(random, {rows, 5}, dtype)};
          },
      .reference = [](const Inputs& in) { return in[0]; },
      .run =
          [](const Stream& stream, const Views& in) {
            return Array{stream, in[0]};
          },
      .run_into = [](const Stream& stream, const Views& in,
                     const View& out) { return copy_into(stream, in[0], out); },
      .types = {DType::float32, DType::float64, DType::uint8, DType::complex64, DType::complex128},
      .bad_row = nullptr,
      .tolerance = 0};

  Entry gathering = copy;
  gathering.name = "gather";
  gathering.run_into = nullptr;
  gathering.run = [](const Stream& stream, const Views& in) {
    const std::int64_t rows = in[0].shape().rows;
    return gather(stream, std::array{Array{stream, in[0].rows(0, rows / 2)},
                                     Array{stream, in[0].rows(rows / 2, rows - rows / 2)}});
  };
  return {copy, gathering};
}

const Entries runtime_entries{entries_of_copies};

}  // namespace
}  // namespace qferry::test
