// Runs of numbered words, for tests that only move memory.
#pragma once

#include <algorithm>
#include <numeric>

#include "tests/support/support.hpp"

namespace qferry::test {

using Word = std::uint32_t;

/// In words: one staging slot, and enough pieces to go round all the slots of a lane.
inline constexpr std::size_t few = 1000;
inline constexpr std::size_t many = (std::size_t{5} << 18) + 77;

/// Pageable memory whose views hold its owner.
class HostWords {
 public:
  /// first, first + 1, ...
  HostWords(std::size_t count, Word first) : values_{std::make_shared<std::vector<Word>>(count)} {
    std::iota(values_->begin(), values_->end(), first);
  }

  [[nodiscard]] std::span<Word> span() const { return *values_; }
  [[nodiscard]] View bare() const { return host_view(span()); }
  [[nodiscard]] std::weak_ptr<void> watch() const { return values_; }
  operator View() const { return bare().owned_by(values_); }
  operator ConstView() const { return bare().owned_by(values_); }

 private:
  std::shared_ptr<std::vector<Word>> values_;
};

inline testing::AssertionResult counts_from(std::span<const Word> words, Word first) {
  if (words.empty()) return testing::AssertionFailure() << "there are no words";
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] != static_cast<Word>(first + i)) {
      return testing::AssertionFailure()
             << "word " << i << " is " << words[i] << ", not " << first + i;
    }
  }
  return testing::AssertionSuccess();
}

inline testing::AssertionResult counts_from(const Array& array, Word first) {
  const HostArray host = array.to_host();
  return counts_from(host.values<Word>(), first);
}

/// Has arrived when it returns.
inline Array words_on(const Stream& stream, std::size_t count, Word first) {
  Array array{stream, HostWords{count, first}};
  array.wait();
  return array;
}

inline void queue_copy(const Stream& stream, const ConstView& source, const View& target) {
  static_cast<void>(copy_into(stream, source, target));
}

}  // namespace qferry::test
