#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/checker/line.hpp"
#include "core/base/region.hpp"

namespace qferry::hal::checker {

struct Use {
  Region memory;
  bool writes;
};

/// The uses of memory that the host has not waited for. They are kept by address, and so outlive
/// the block that they were made of.
class History {
 public:
  /// Describes an earlier use that conflicts with `use` and that `before` does not cover.
  /// `operation` is named in the description.
  [[nodiscard]] std::optional<std::string> find_race(const Use& use, const Clock& before,
                                                     const std::string& operation);
  /// `before` includes `point`.
  void add(const Use& use, const char* name, const Point& point, const Clock& before);
  /// For memory that goes back to the system, and may return as anything.
  void forget(const Region& memory);

 private:
  struct Span {
    explicit Span(const Region& region);
    [[nodiscard]] bool meets(const Span& other) const {
      return begin < other.end && other.begin < end;
    }
    std::uintptr_t begin;
    std::uintptr_t end;
  };
  struct Entry {
    Span span;
    Use use;
    const char* name;
    Point point;
  };

  std::vector<Entry> entries_;
};

}  // namespace qferry::hal::checker
