// A kernel is one struct of arguments, with a `name` for messages and a function `declare(Uses&)`.
// Core has checked the arguments, and launches no kernel that has nothing to do. A kernel allocates
// no device memory. It makes a bad row NaN, and reports it.
#pragma once

#include <cstdint>
#include <typeinfo>
#include <unordered_map>
#include <vector>

#include "core/base/region.hpp"
#include "core/hal/span.hpp"
#include "core/hal/status_word.hpp"
#include "qferry/dtype.hpp"

namespace qferry::hal {

/// Strides count elements. `data` is aligned for one real number, and maybe no more.
struct Matrix {
  void* data;
  DType dtype;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t row_stride;
  std::int64_t col_stride;
};

/// Each matrix starts `stride` elements after the last.
struct Batch {
  Matrix first;
  std::int64_t count;
  std::int64_t stride;
};

/// The device memory that a kernel touches, from which the ordering checker finds races.
struct Uses {
  /// These take a Matrix, a Batch, a Span or a Region. What is also written counts as written.
  template <class... Memory>
  Uses& reads(const Memory&... memory) {
    (add(read, memory), ...);
    return *this;
  }
  template <class... Memory>
  Uses& writes(const Memory&... memory) {
    (add(written, memory), ...);
    return *this;
  }
  void reports(StatusWord word) { status = Region::of_bytes(word.worst, sizeof *word.worst); }

  std::vector<Region> read;
  std::vector<Region> written;
  Region status = {};

 private:
  static void add(std::vector<Region>& regions, const Region& region);
  static void add(std::vector<Region>& regions, const Matrix& matrix);
  static void add(std::vector<Region>& regions, const Batch& batch);
  template <class T>
  static void add(std::vector<Region>& regions, Span<T> values) {
    if (values.size() > 0) add(regions, Region::of_bytes(values.data(), values.size() * sizeof(T)));
  }
};

/// Refers to the arguments of any kernel, for the length of one launch.
struct Kernel {
  template <class Args>
  explicit Kernel(const Args& given)
      : type{&typeid(Args)},
        name{Args::name},
        args{&given},
        declare{[](const void* own, Uses& uses) { static_cast<const Args*>(own)->declare(uses); }} {
  }

  const std::type_info* type;
  const char* name;
  const void* args;
  void (*declare)(const void* args, Uses& uses);
};

[[noreturn]] void refuse_missing_kernel(const Kernel& kernel);

/// A backend's code for each type of kernel. Its source files fill it as the library is loaded.
template <class Code>
struct KernelTable : std::unordered_map<const std::type_info*, Code> {
  /// Throws DeviceError if the backend lacks it.
  [[nodiscard]] const Code& code_for(const Kernel& kernel) const {
    const auto found = this->find(kernel.type);
    if (found == this->end()) refuse_missing_kernel(kernel);
    return found->second;
  }
};

}  // namespace qferry::hal
