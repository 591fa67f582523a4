#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/runtime/operation.hpp"

namespace qferry::detail {

/// Constant tables in one block, which goes to each device once, when a call first needs it there.
class DeviceTables {
 public:
  template <class T>
  struct Table {
    [[nodiscard]] const T* in(const hal::Region& block) const {
      return reinterpret_cast<const T*>(block.data + offset);
    }
    std::size_t offset = 0;
  };

  DeviceTables();

  /// Before the first on().
  template <class T>
  [[nodiscard]] Table<T> add(const std::vector<T>& values) {
    return {add_bytes(std::as_bytes(std::span{values}))};
  }

  /// The block on the operation's device, which lives until that work has ended.
  [[nodiscard]] hal::Region on(Operation& op) const;

 private:
  struct State;
  std::size_t add_bytes(std::span<const std::byte> bytes);

  std::shared_ptr<State> state_;
};

}  // namespace qferry::detail
