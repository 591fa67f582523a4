#include "tests/emulator/sort.hpp"

#include <cstring>
#include <map>
#include <numeric>

#include "tests/emulator/machine.hpp"

namespace emulator {
namespace {

/// The workspace is overwritten, so that whatever else lies there is lost.
Error run_with(void* workspace, std::size_t& bytes, std::size_t needed, Queue* stream,
               const std::function<void()>& work) {
  Call call;
  if (workspace == nullptr) {
    bytes = needed;
    return Call::answer();
  }
  if (bytes < needed) return Call::answer(EMULATED(ErrorInvalidValue));
  call.enqueue_once(call.own_queue(stream), "library", [=] {
    std::memset(workspace, 0xff, needed);
    work();
  });
  return Call::answer();
}

}  // namespace

Error sort_pairs(void* workspace, std::size_t& bytes, const std::uint64_t* keys,
                 std::uint64_t* sorted_keys, const std::uint32_t* values,
                 std::uint32_t* sorted_values, int count, int begin_bit, int end_bit,
                 Queue* stream) {
  if (begin_bit != 0 || end_bit < 1 || end_bit > 64) fail("the bits to sort by are not the lowest");
  return run_with(workspace, bytes, 12 * std::size_t(count) + end_bit, stream, [=] {
    std::multimap<std::uint64_t, int> order;  // equal keys keep theirs
    for (int i = 0; i < count; ++i) order.emplace(keys[i] << (64 - end_bit), i);
    int at = 0;
    for (const auto& [bits, from] : order) {
      sorted_keys[at] = keys[from];
      sorted_values[at++] = values[from];
    }
  });
}

Error inclusive_sum(void* workspace, std::size_t& bytes, const std::uint32_t* terms,
                    std::uint32_t* sums, int count, Queue* stream) {
  return run_with(workspace, bytes, 100 + count, stream,
                  [=] { std::partial_sum(terms, terms + count, sums); });
}

}  // namespace emulator
