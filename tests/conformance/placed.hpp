#pragma once

#include "tests/conformance/entry.hpp"

namespace qferry::test {

enum class Memory : std::uint8_t { host, device, array };
enum class Layout : std::uint8_t { row_major, column_major, with_gaps, backwards };

/// Values in one layout and kind of memory, among bytes that no call may change. An `array` is
/// qferry's own, and row-major.
class Placed {
 public:
  Placed(const Stream& stream, const Values& values, Memory memory, Layout layout);
  Placed(const Placed&) = delete;
  Placed& operator=(const Placed&) = delete;
  ~Placed() = default;

  [[nodiscard]] View view();
  /// Blocks. Fails the test if a byte between or around the values has changed.
  [[nodiscard]] Values read();

 private:
  [[nodiscard]] std::byte* element(std::int64_t index);

  Stream stream_;
  Values values_;
  Strides strides_;
  std::int64_t origin_ = 0;
  std::vector<std::byte> bytes_;
  std::optional<Array> array_;
  std::optional<DeviceBuffer<std::byte>> block_;
};

}  // namespace qferry::test
