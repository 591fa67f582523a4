#pragma once

#include "core/circuit/simulator.hpp"
#include "core/encode/plan.hpp"

namespace qferry::detail {

/// A circuit's weights on the operation's device: one row, or one for each of `rows` samples.
class Weights {
 public:
  /// Throws InvalidArgument.
  Weights(Operation& op, const BoundCircuit& circuit, std::int64_t rows);

  [[nodiscard]] bool are_shared() const { return values_.shape.rows == 1; }
  [[nodiscard]] hal::Parameters with(const ViewState& samples, std::int64_t first,
                                     std::int64_t rows) const;

 private:
  int features_;
  ViewState values_;
};

/// Makes states within one operation: those of the named encoding, and then any circuit's gates.
class Encoder {
 public:
  /// For samples of `rows`, of which it is given at most `rows_at_once` at a time.
  Encoder(Operation& op, const EncodePlan& plan, std::int64_t rows, std::int64_t rows_at_once,
          DType dtype);
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  ~Encoder() = default;

  /// Of the samples from `first` on, which the status already counts from.
  void launch(const ViewState& samples, std::int64_t first, hal::Matrix states,
              hal::StatusWord status);

  /// The scratch memory that it takes for each row. Throws InvalidArgument.
  [[nodiscard]] static std::size_t row_bytes(const EncodePlan& plan, DType dtype);

 private:
  Operation& op_;
  const EncodePlan& plan_;
  Workspace workspace_;
  std::shared_ptr<const Program> program_;
  std::optional<Weights> weights_;
  std::optional<Simulator> simulator_;
};

}  // namespace qferry::detail
