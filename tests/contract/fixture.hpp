// The promises of docs/ordering.md, on every device. A test is named after the one that it proves:
//  1 a buffer keeps its stream     2 fences both ways            3 drop while queued
//  4 between devices               5 no current device           6 empty memory
//  7 default streams               8 handing memory to the host  9 transfers in flight
// 10 releasing owners             11 no stray waits             12 graph capture
// 13 per-thread streams           14 errors                     15 exit and fork
// 16 bad pointers                 17 good pointers           18 exports wait
// 19 tensors (dlpack_test.cpp)   20 exports are not reused early
#pragma once

#include "tests/support/gate.hpp"
#include "tests/support/support.hpp"
#include "tests/support/watched_memory.hpp"
#include "tests/support/words.hpp"

namespace qferry::test {

/// Two streams, with the kernels, pools and staging warm.
class Contract : public OnEachDevice {
 protected:
  Contract();

  /// What a user's own kernel would do with a pointer from access().
  void zero_as_user(const Stream& on, void* data, std::size_t bytes) const;
  [[nodiscard]] static const void* address_of(const Array& words);

  Stream other{device};
  Rows<double> samples = random_samples(random, "angle", 50, 6);
  Array on_device{stream, samples};
};

}  // namespace qferry::test
