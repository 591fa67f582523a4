#pragma once

#include <functional>
#include <vector>

#include "core/hal/linalg.hpp"

namespace qferry::hal::cpu {

/// A task with the memory that it uses, which only the checker looks at.
struct DeclaredTask {
  const char* name;
  std::vector<Batch> read;
  std::vector<Batch> written;
  std::function<void()> run;
  const StatusWord* status = nullptr;
};

using Submit = std::function<void(Stream&, DeclaredTask)>;

inline Batch one(const Matrix& matrix) { return {matrix, 1, 0}; }

}  // namespace qferry::hal::cpu
