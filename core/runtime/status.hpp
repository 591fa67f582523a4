#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/hal/device.hpp"
#include "core/hal/status_word.hpp"

namespace qferry::detail {

/// The cause that BadRow gives.
[[nodiscard]] std::string describe(hal::Fault fault, int qubits);

class Fence;
class StatusPool;

/// What some work has found wrong with its rows.
class Status {
 public:
  Status() = default;
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;
  virtual ~Status() = default;

  /// Throws what a kernel reported. The work must have ended.
  virtual void check() const = 0;
  /// Whether check() will throw. Unset until the work is known to have ended.
  [[nodiscard]] virtual std::optional<bool> has_failed() const { return std::nullopt; }
};

/// One that checks each in turn. Any may be null, and so is the result if none can throw.
[[nodiscard]] std::shared_ptr<const Status> joined(
    const std::vector<std::shared_ptr<const Status>>& statuses);

/// One call's status word, which returns to its pool when the last reader and the work are gone.
class KernelStatus final : public Status {
 public:
  KernelStatus(StatusPool& pool, hal::StatusWord word, int qubits,
               std::optional<std::int64_t> rows_of_x, bool recycled)
      : pool_{pool}, word_{word}, qubits_{qubits}, rows_of_x_{rows_of_x}, recycled_{recycled} {}
  KernelStatus(const KernelStatus&) = delete;
  KernelStatus& operator=(const KernelStatus&) = delete;
  ~KernelStatus() override;

  [[nodiscard]] hal::StatusWord word() const { return word_; }
  void check() const override;
  [[nodiscard]] std::optional<bool> has_failed() const override;

 private:
  friend StatusPool;

  StatusPool& pool_;
  hal::StatusWord word_;
  int qubits_;
  std::optional<std::int64_t> rows_of_x_;
  bool recycled_;
  std::atomic<bool> has_ended_ = false;
};

class StatusPool {
 public:
  explicit StatusPool(hal::Device& device) : device_{device} {}

  /// A word that is clean for the work queued next in `fence`. A call on two sets of samples
  /// gives `rows_of_x`, and numbers the rows of y after those.
  [[nodiscard]] std::shared_ptr<const KernelStatus> take(
      Fence& fence, int qubits, std::optional<std::int64_t> rows_of_x = std::nullopt);

 private:
  friend KernelStatus;
  hal::StatusWord pop();

  hal::Device& device_;
  std::mutex mutex_;
  std::vector<hal::StatusWord> free_;
  std::vector<hal::StatusWord> chunks_;  // keeps the never-freed memory reachable
};

}  // namespace qferry::detail
