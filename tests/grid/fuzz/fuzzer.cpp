// Feeds the .nvdb reader, and then every kernel, with what libFuzzer makes up.
#include "tests/grid/fuzz/exercise.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static_cast<void>(qferry::test::exercise(std::as_bytes(std::span{data, size})));
  return 0;
}
