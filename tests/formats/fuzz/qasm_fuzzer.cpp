#include <cstddef>

#include "tests/formats/fuzz/exercise.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  qferry::test::exercise_qasm({data, size});
  return 0;
}
