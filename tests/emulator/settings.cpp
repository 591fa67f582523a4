#include "tests/emulator/settings.hpp"

#include <cstdlib>
#include <iostream>
#include <random>

namespace emulator {

const Settings& settings() {
  static const Settings* const chosen = [] {
    auto* read = new Settings;
    if (const char* seed = std::getenv("QFERRY_EMULATOR_SEED")) read->seed = std::stoull(seed);
    if (const char* count = std::getenv("QFERRY_EMULATOR_RESIDENT_BLOCKS"))
      read->resident_blocks = std::stoul(count);
    read->has_pools = std::getenv("QFERRY_EMULATOR_NO_POOLS") == nullptr;
    if (const char* place = std::getenv("QFERRY_EMULATOR_OMIT_BARRIER")) {
      const std::string text = place;
      read->omitted_file = text.substr(0, text.rfind(':'));
      read->omitted_line = std::stoi(text.substr(text.rfind(':') + 1));
    }
    return read;
  }();
  return *chosen;
}

std::uint64_t random_bits() {
  static std::mt19937_64 random{settings().seed};
  return random();
}

void fail(std::string_view why) {
  std::cerr << "emulated GPU: " << why << '\n';
  std::abort();
}

}  // namespace emulator
