#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/runtime/retirement.hpp"
#include "core/runtime/use_log.hpp"
#include "core/runtime/waits.hpp"
#include "qferry/event.hpp"
#include "qferry/stream.hpp"

namespace qferry::detail {

/// Unlike a std::thread::id, it is never that of an earlier thread.
[[nodiscard]] std::uint64_t thread_number();

/// A user's own code, at work on some memory in the order of a stream.
struct OpenAccess {
  Stream stream;
  hal::Region memory;
  bool writes;
  /// Another library's, which orders itself with any others.
  bool is_export = false;
  /// What other threads use in place of a thread's default stream.
  std::optional<Stream> stream_elsewhere = std::nullopt;
  std::uint64_t thread = thread_number();

  /// Null if the calling thread cannot name it.
  [[nodiscard]] const Stream* stream_here() const;
};

/// The one ordering primitive: a scope in which work is queued on one stream. Memory of another
/// stream is fenced both ways and owners outlive the work, also when the scope ends by exception.
/// During a graph capture it does nothing: the caller keeps the memory for the graph's life.
class Fence {
 public:
  explicit Fence(const Stream& stream);
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence();

  [[nodiscard]] const Stream& stream() const { return stream_; }
  [[nodiscard]] bool is_captured() const { return captured_; }

  /// The scope's work waits for `home` from now, and `home` for the work from close().
  /// `memory` is kept until then, so that it is freed on `home` behind that wait.
  void join(const Stream& home, std::shared_ptr<const void> memory);
  /// The same for memory that has just been allocated, which an earlier join() does not cover.
  void await_allocation(const Stream& home, std::shared_ptr<const void> memory);
  /// Puts the scope's work between what the user has done through `access` and what they do next.
  void interrupt(const std::shared_ptr<const OpenAccess>& access);
  /// The scope's work waits for the work in `uses`, which it replaces there at close().
  void follow(std::shared_ptr<UseLog> uses, Wait why);
  /// Keeps memory that no stream orders until the work has ended.
  void hold(std::shared_ptr<const void> owner);
  /// The same, for something small enough to be released in batches.
  void hold_small(std::shared_ptr<const void> owner);

  /// Makes `side` part of the scope: it starts where the stream is now, and close() waits for it.
  void fork(const Stream& side);
  /// Order among the scope's stream and its sides.
  [[nodiscard]] static Event mark(const Stream& stream);
  /// The same for every stream of a device. Unset if it has waited for them instead.
  [[nodiscard]] static std::optional<Event> mark_all(Device device);
  static void order(const Stream& stream, const Event& after, Wait why);

  /// Makes close() block, for memory that the caller may free on return: until `last_use` or,
  /// without one, until all the work has ended.
  void block_at_close(std::optional<Event> last_use = std::nullopt);

  /// Ends the scope. Gives the end of its work, unless captured.
  std::optional<Event> close();

 private:
  struct Followed {
    std::shared_ptr<UseLog> uses;
    std::vector<Event> awaited;
  };

  Event retire_held();

  Stream stream_;
  bool captured_;
  bool closed_ = false;
  bool holds_large_ = false;
  bool blocks_ = false;
  std::optional<Event> blocks_until_;
  std::vector<Stream> homes_;
  Owners joined_;
  std::vector<Followed> followed_;
  std::vector<Stream> sides_;
  std::vector<std::weak_ptr<const OpenAccess>> interrupted_;
  Owners held_;
};

}  // namespace qferry::detail
