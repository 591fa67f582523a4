#pragma once

#include <memory>

#include "backends/checker/world.hpp"
#include "core/hal/device.hpp"

namespace qferry::hal::checker {

class OwnedLine;

/// No stream waits for a default stream, or a default stream for any other.
class CheckerStream final : public Stream {
 public:
  CheckerStream(int device, StreamKind kind, void* handle);

  /// Throws InvalidArgument for a handle of another device, or of no stream.
  [[nodiscard]] static StreamKind kind_of_handle(int device, void* handle);

  /// Not under the World's lock.
  [[nodiscard]] std::shared_ptr<Line> line() const;

  [[nodiscard]] void* native_handle() const override { return handle_; }
  [[nodiscard]] void* covering_handle() override;
  [[nodiscard]] std::uint64_t identity() override { return line()->queue->number(); }
  [[nodiscard]] bool is_capturing() override { return false; }
  [[nodiscard]] std::shared_ptr<Event> record() override;
  void wait(const std::shared_ptr<Event>& event) override;
  void sync() override { record()->sync(); }
  /// The calling thread stands in for a kernel, so the stream runs up to here, but the clocks
  /// do not count that as a wait by the host.
  void open_access(const Region& memory, bool writes) override;

 private:
  [[nodiscard]] const OwnedLine& of_this_thread() const;

  int device_;
  void* handle_ = nullptr;
  std::shared_ptr<OwnedLine> owned_;
  std::shared_ptr<Line> line_;  // null for the per-thread default stream
};

/// Core gives a device only its own streams.
[[nodiscard]] inline std::shared_ptr<Line> line_of(Stream& stream) {
  return static_cast<CheckerStream&>(stream).line();
}

[[nodiscard]] std::shared_ptr<Event> end_of_all_streams(int device);

/// Throws OrderingError.
void submit(Stream& stream, Operation operation);

}  // namespace qferry::hal::checker
