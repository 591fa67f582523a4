// What the environment asks of the emulator. CONTRIBUTING.md lists the variables.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace emulator {

struct Settings {
  [[nodiscard]] bool omits_barrier(std::string_view file, int line) const {
    return line == omitted_line && file.ends_with(omitted_file);
  }

  std::uint64_t seed = 1;
  std::size_t resident_blocks = 3;
  bool has_pools = true;
  std::string omitted_file;
  int omitted_line = 0;
};

[[nodiscard]] const Settings& settings();
/// From the seed. For the thread that runs the queued work.
[[nodiscard]] std::uint64_t random_bits();
/// For what a real GPU might let pass, or answer with a wrong result. Ends the process.
[[noreturn]] void fail(std::string_view why);

}  // namespace emulator
