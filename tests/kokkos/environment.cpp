#include <Kokkos_Core.hpp>

#include "tests/support/support.hpp"

namespace {

/// Not around main(), so that listing the tests needs no GPU.
class KokkosStarted : public testing::Environment {
  void SetUp() override { Kokkos::initialize(); }
  void TearDown() override { Kokkos::finalize(); }
};

[[maybe_unused]] const auto* const started = testing::AddGlobalTestEnvironment(new KokkosStarted);

}  // namespace
