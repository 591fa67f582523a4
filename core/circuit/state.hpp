// What lies behind a Circuit.
#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "core/base/renewed_mutex.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/circuit.hpp"

namespace qferry::detail {

struct CircuitSize {
  /// Throws InvalidArgument if that gate is too much.
  [[nodiscard]] CircuitSize with(const Instruction& gate) const;

  int gates = 0;
  /// Their qubits, and their angles' operations and operands.
  std::int64_t parts = 0;
};

struct CircuitParts {
  int qubits;
  std::optional<Encoding> start;
  int features = 0;
  int weights = 0;
  std::vector<Instruction> gates = {};
  CircuitSize size = {};
  /// Tells its symbols, and those of its copies, from others.
  std::uint64_t identity = new_queue_id();

  /// Those promise an accuracy whatever their length, and their angles can only overflow.
  bool is_named_map = false;
  /// How often all the gates run.
  int repeats = 1;
};

class CircuitState : public CircuitParts {
 public:
  explicit CircuitState(CircuitParts parts) : CircuitParts{std::move(parts)} {}

  /// What `make` gave for this key, which is kept while it is among the latest few.
  template <class Make>
  [[nodiscard]] auto compiled(const std::string& key, Make make) const {
    using Result = const std::invoke_result_t<Make>;
    return std::static_pointer_cast<Result>(
        remembered(key, [&] { return std::make_shared<Result>(make()); }));
  }
  /// For the one owner, who is about to change the circuit.
  void forget() { compiled_.clear(); }

 private:
  using Any = std::shared_ptr<const void>;
  Any remembered(const std::string& key, const std::function<Any()>& make) const;

  mutable RenewedMutex mutex_;
  mutable std::list<std::pair<std::string, Any>> compiled_;
};

}  // namespace qferry::detail
