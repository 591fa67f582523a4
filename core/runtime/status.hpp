#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/runtime/backend.hpp"
#include "core/runtime/status_word.hpp"

namespace qferry::detail {

/// The cause that BadRow gives.
[[nodiscard]] std::string describe(backend::Fault fault, int qubits);

class Fence;
class StatusPool;

/// One call's status word, which returns to its pool when the last reader and the work are gone.
class Status {
 public:
  Status(StatusPool& pool, backend::StatusWord word, int qubits,
         std::optional<std::int64_t> rows_of_x, bool recycled)
      : pool_{pool}, word_{word}, qubits_{qubits}, rows_of_x_{rows_of_x}, recycled_{recycled} {}
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;
  ~Status();

  [[nodiscard]] backend::StatusWord word() const { return word_; }
  /// Throws BadRow if the kernel reported one. The work must have ended.
  void check() const;

 private:
  StatusPool& pool_;
  backend::StatusWord word_;
  int qubits_;
  std::optional<std::int64_t> rows_of_x_;
  bool recycled_;
};

class StatusPool {
 public:
  explicit StatusPool(backend::Device& device) : device_{device} {}

  /// A word that is clean for the work queued next in `fence`. A call on two sets of samples
  /// gives `rows_of_x`, and numbers the rows of y after those.
  [[nodiscard]] std::shared_ptr<const Status> take(
      Fence& fence, int qubits, std::optional<std::int64_t> rows_of_x = std::nullopt);

 private:
  friend Status;
  backend::StatusWord pop();

  backend::Device& device_;
  std::mutex mutex_;
  std::vector<backend::StatusWord> free_;
  std::vector<backend::StatusWord> chunks_;  // keeps the never-freed memory reachable
};

}  // namespace qferry::detail
