// The field numbers are those of Message.fbs and File.fbs in Arrow's format.
#include "core/formats/arrow/ipc_sizes.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace qferry::detail {
namespace {

/// Zero outside the bytes.
template <class T>
T number_at(StoredBytes bytes, std::uint64_t offset) {
  return offset <= bytes.size() && sizeof(T) <= bytes.size() - offset
             ? bytes.subspan(offset).load<T>()
             : 0;
}

/// A table of FlatBuffers, in which a field that is absent reads as zero.
class FlatTable {
 public:
  FlatTable(StoredBytes bytes, std::uint64_t start) : bytes_{bytes}, start_{start} {}

  /// Where a field lies, or 0.
  [[nodiscard]] std::uint64_t place_of(unsigned field) const {
    const std::uint64_t index = start_ - number_at<std::int32_t>(bytes_, start_);
    const std::uint64_t slot = 4 + 2 * std::uint64_t{field};
    const auto offset = number_at<std::uint16_t>(bytes_, index + slot);
    return slot < number_at<std::uint16_t>(bytes_, index) && offset != 0 ? start_ + offset : 0;
  }
  template <class T>
  [[nodiscard]] T number(unsigned field) const {
    return place_of(field) == 0 ? 0 : number_at<T>(bytes_, place_of(field));
  }
  [[nodiscard]] FlatTable table(unsigned field) const { return {bytes_, target_of(field)}; }

  /// The first eight bytes of each struct in a vector.
  [[nodiscard]] std::vector<std::uint64_t> leading_numbers(unsigned field,
                                                           std::size_t struct_bytes) const {
    const std::uint64_t start = target_of(field);
    const std::size_t count = place_of(field) == 0 ? 0 : number_at<std::uint32_t>(bytes_, start);
    std::vector<std::uint64_t> numbers(std::min(count, bytes_.size() / struct_bytes));
    for (std::size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = number_at<std::uint64_t>(bytes_, start + 4 + i * struct_bytes);
    return numbers;
  }

 private:
  [[nodiscard]] std::uint64_t target_of(unsigned field) const {
    return place_of(field) + number<std::uint32_t>(field);
  }

  StoredBytes bytes_;
  std::uint64_t start_;
};

/// Holds a copy of some FlatBuffers, since each field would be a read of the file.
class FlatRoot {
 public:
  FlatRoot(StoredBytes file, std::uint64_t offset, std::uint64_t bytes)
      : copy_(offset <= file.size() && bytes <= file.size() - offset ? bytes : 0) {
    if (!copy_.empty()) file.subspan(offset).copy_to(copy_.data(), copy_.size());
  }
  [[nodiscard]] FlatTable table() const {
    const StoredBytes bytes{copy_};
    return {bytes, number_at<std::uint32_t>(bytes, 0)};
  }

 private:
  std::vector<std::byte> copy_;
};

class BatchSizes {
 public:
  explicit BatchSizes(StoredBytes file) : file_{file} {}

  /// Gives the offset of the next message, or 0 if there is none at `offset`.
  std::uint64_t add_message(std::uint64_t offset) {
    constexpr std::uint8_t dictionary_batch = 2;
    constexpr std::uint8_t record_batch = 3;
    if (number_at<std::uint32_t>(file_, offset) == 0xFFFFFFFF) offset += 4;
    const auto metadata_bytes = number_at<std::uint32_t>(file_, offset);
    const FlatRoot root{file_, offset + 4, metadata_bytes};
    const FlatTable message = root.table();
    const std::uint64_t body = offset + 4 + metadata_bytes;
    const auto body_bytes = std::min<std::uint64_t>(message.number<std::uint64_t>(3), file_.size());
    const auto kind = message.number<std::uint8_t>(1);
    if (kind == dictionary_batch) {
      const std::size_t bytes = unpacked(message.table(2).table(1), body, body_bytes);
      dictionaries_ = std::max(dictionaries_, bytes);
    }
    if (kind == record_batch)
      largest_ = std::max(largest_, unpacked(message.table(2), body, body_bytes));
    return kind == 0 ? 0 : body + body_bytes;
  }

  [[nodiscard]] std::size_t total() const { return largest_ + dictionaries_; }

 private:
  static constexpr std::size_t endless = std::size_t{1} << 50;

  /// Each compressed buffer starts with its true length, or with -1 if it is stored as it is.
  [[nodiscard]] std::size_t unpacked(const FlatTable& batch, std::uint64_t body,
                                     std::size_t stored) const {
    if (batch.place_of(3) == 0) return stored;
    const std::vector<std::uint64_t> offsets = batch.leading_numbers(2, 16);
    std::size_t bytes = stored;
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      const bool is_empty = offsets[i] == (i + 1 < offsets.size() ? offsets[i + 1] : stored);
      const auto length = is_empty ? 0 : number_at<std::int64_t>(file_, body + offsets[i]);
      bytes = std::min(endless, bytes + std::max<std::int64_t>(0, length));
    }
    return bytes;
  }

  StoredBytes file_;
  std::size_t largest_ = 0;
  std::size_t dictionaries_ = 0;
};

}  // namespace

std::size_t largest_ipc_batch(StoredBytes file, bool has_footer) {
  BatchSizes sizes{file};
  if (!has_footer) {
    for (std::uint64_t at = sizes.add_message(0); at != 0;) at = sizes.add_message(at);
    return sizes.total();
  }
  const std::uint64_t footer_end = file.size() - 10;  // its length and the magic follow it
  const auto footer_bytes = number_at<std::uint32_t>(file, footer_end);
  const FlatRoot footer{file, footer_end - footer_bytes, footer_bytes};
  for (const unsigned blocks : {2, 3}) {
    for (const std::uint64_t at : footer.table().leading_numbers(blocks, 24)) sizes.add_message(at);
  }
  return sizes.total();
}

}  // namespace qferry::detail
