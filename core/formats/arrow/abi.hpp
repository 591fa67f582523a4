// The three structs of Arrow's C interface, whose layout is frozen. They are declared here so that
// core needs no Arrow library.
#pragma once

#include <cstdint>
#include <utility>

namespace qferry::detail::abi {

struct Schema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t child_count;
  Schema** children;
  Schema* dictionary;
  void (*release)(Schema*);
  void* producer_data;
};

struct Values {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t buffer_count;
  std::int64_t child_count;
  const void** buffers;
  Values** children;
  Values* dictionary;
  void (*release)(Values*);
  void* producer_data;
};

struct BatchStream {
  int (*get_schema)(BatchStream*, Schema*);
  int (*get_next)(BatchStream*, Values*);
  const char* (*get_last_error)(BatchStream*);
  void (*release)(BatchStream*);
  void* producer_data;
};

/// One of the three, for a producer to fill.
template <class Struct>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (held.release != nullptr) held.release(&held);
  }

  Struct held{};
};

}  // namespace qferry::detail::abi
