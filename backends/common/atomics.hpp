// Relaxed atomics, for the kernels that are written once for the CPU and the GPU.
#pragma once

#include <atomic>
#include <cstdint>

#include "backends/common/each_item.hpp"

namespace qferry::hal {

#if defined(__CUDACC__) || defined(__HIP__)

template <class T>
QFERRY_KERNEL_INLINE T atomic_load(T& word) {
  return *static_cast<volatile T*>(&word);
}
/// These give what the word held.
template <class T>
QFERRY_KERNEL_INLINE T atomic_add(T& word, std::type_identity_t<T> value) {
  return atomicAdd(&word, value);
}
QFERRY_KERNEL_INLINE std::uint32_t atomic_replace(std::uint32_t& word, std::uint32_t expected,
                                                  std::uint32_t value) {
  return atomicCAS(&word, expected, value);
}

// These look first, since most find nothing to change, and a read does not queue as an atomic does.
QFERRY_KERNEL_INLINE void atomic_or(std::uint64_t& word, std::uint64_t bits) {
  if ((atomic_load(word) & bits) == bits) return;
  atomicOr(reinterpret_cast<unsigned long long*>(&word), static_cast<unsigned long long>(bits));
}
template <class T>
QFERRY_KERNEL_INLINE void atomic_max(T& word, std::type_identity_t<T> value) {
  if (atomic_load(word) < value) atomicMax(&word, value);
}
template <class T>
QFERRY_KERNEL_INLINE void atomic_min(T& word, std::type_identity_t<T> value) {
  if (atomic_load(word) > value) atomicMin(&word, value);
}

#else

template <class T>
T atomic_load(T& word) {
  return std::atomic_ref{word}.load(std::memory_order_relaxed);
}
template <class T>
T atomic_add(T& word, std::type_identity_t<T> value) {
  return std::atomic_ref{word}.fetch_add(value, std::memory_order_relaxed);
}
template <class T>
T atomic_replace(T& word, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  std::atomic_ref{word}.compare_exchange_strong(expected, value, std::memory_order_relaxed);
  return expected;
}

inline void atomic_or(std::uint64_t& word, std::uint64_t bits) {
  if ((atomic_load(word) & bits) == bits) return;
  std::atomic_ref{word}.fetch_or(bits, std::memory_order_relaxed);
}
template <class T>
void atomic_max(T& word, std::type_identity_t<T> value) {
  for (T seen = atomic_load(word); seen < value;) seen = atomic_replace(word, seen, value);
}
template <class T>
void atomic_min(T& word, std::type_identity_t<T> value) {
  for (T seen = atomic_load(word); seen > value;) seen = atomic_replace(word, seen, value);
}

#endif

}  // namespace qferry::hal
