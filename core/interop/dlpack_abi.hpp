// DLPack's binary interface, version 1. It is declared here because the dlpack.h of stable Linux
// releases has no versioned tensors; the tests compare it with a current one.
#pragma once

#include <cstdint>

#include "qferry/dlpack.hpp"

namespace qferry::detail::abi {

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};
inline constexpr Version version{1, 0};

inline constexpr std::int32_t cpu_type = 1;
inline constexpr std::int32_t managed_type = 13;
/// The CPU's, or pinned by either vendor.
constexpr bool is_host_type(std::int32_t type) { return type == 1 || type == 3 || type == 11; }

enum class TypeCode : std::uint8_t {
  integer = 0,
  natural = 1,
  floating = 2,
  brain_floating = 4,
  complex = 5,
  boolean = 6,
};

struct ElementType {
  TypeCode code;
  std::uint8_t bits;
  std::uint16_t lanes;
};

struct Tensor {
  void* data;
  dlpack::DeviceId device;
  std::int32_t rank;
  ElementType type;
  std::int64_t* axes;
  std::int64_t* strides;
  std::uint64_t byte_offset;
};

struct Legacy {
  Tensor tensor;
  void* context;
  void (*deleter)(DLManagedTensor*);
};

inline constexpr std::uint64_t read_only_flag = 1;
inline constexpr std::uint64_t copied_flag = 2;

struct Versioned {
  Version version;
  void* context;
  void (*deleter)(DLManagedTensorVersioned*);
  std::uint64_t flags;
  Tensor tensor;
};

inline Legacy& view_of(DLManagedTensor* tensor) { return *reinterpret_cast<Legacy*>(tensor); }
inline Versioned& view_of(DLManagedTensorVersioned* tensor) {
  return *reinterpret_cast<Versioned*>(tensor);
}

/// For either kind of tensor, whose deleter may be null.
template <class Managed>
void dispose(Managed* tensor) {
  if (view_of(tensor).deleter != nullptr) view_of(tensor).deleter(tensor);
}

/// What a Python type offers as `__dlpack_c_exchange_api__`, from version 1.3 on. The functions
/// return 0, or set a Python exception.
struct ExchangeTable {
  Version version;
  const ExchangeTable* older;
  void* allocate;
  int (*take)(void* object, DLManagedTensorVersioned** tensor);
  void* give;
  void* peek;
  int (*current_stream)(std::int32_t type, std::int32_t index, void** handle);
};

}  // namespace qferry::detail::abi
