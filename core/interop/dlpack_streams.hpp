// DLPack's numbers for streams, which differ between vendors.
#pragma once

#include "core/base/text.hpp"
#include "core/hal/device.hpp"
#include "qferry/dlpack.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

inline constexpr std::intptr_t unordered_number = -1;
inline constexpr std::intptr_t per_thread_number = 2;

inline std::intptr_t legacy_number(hal::StreamNumbers numbers) {
  return numbers == hal::StreamNumbers::default_is_zero ? 0 : 1;
}

/// `borrowed` for a handle, and unset for no stream. Throws InvalidArgument for a forbidden number.
inline std::optional<StreamKind> kind_of_number(const hal::DeviceFacts& device,
                                                dlpack::StreamNumber number) {
  const hal::StreamNumbers numbers = device.dlpack.streams;
  if (numbers == hal::StreamNumbers::none) {
    if (!number) return std::nullopt;
    throw InvalidArgument{concat(device.name, " takes no stream number, not ", *number)};
  }
  if (number == unordered_number) return std::nullopt;
  if (!number || number == legacy_number(numbers)) return StreamKind::legacy_default;
  if (number > per_thread_number) return StreamKind::borrowed;
  if (number == per_thread_number && numbers == hal::StreamNumbers::defaults_are_one_and_two) {
    return StreamKind::per_thread_default;
  }
  throw InvalidArgument{concat("DLPack forbids the stream number ", *number, " on ", device.name,
                               ", whose default stream is ", legacy_number(numbers))};
}

}  // namespace qferry::detail
