#pragma once

#include <array>
#include <optional>

#include "python/src/interpreter.hpp"
#include "python/src/operand.hpp"
#include "python/src/signals.hpp"
#include "qferry/completion.hpp"

namespace qferry::python {

/// What the caller said of where and how to run.
struct Request {
  std::optional<Device> device;
  std::optional<Stream> stream;
  bool wait = false;
  /// The caller will leave the operands alone until the work has ended, as naming a stream implies.
  bool is_asynchronous = stream.has_value();
};

/// One call from Python. It chooses the stream, lets go of the GIL, and orders the work both ways
/// with the streams of other libraries.
class Call {
 public:
  /// The operands may be null, and outlive the call. `usual` serves if they suggest no stream.
  Call(const Request& request, const Operand* input, const Operand* output = nullptr,
       const std::optional<Stream>& usual = std::nullopt, const Operand* second_input = nullptr);

  [[nodiscard]] const Stream& stream() const { return stream_; }
  /// The input, for a kernel on the stream.
  [[nodiscard]] ConstView input() const;
  [[nodiscard]] ConstView second_input() const;
  /// The input, for a copy from whichever device it is on.
  [[nodiscard]] ConstView source() const;

  /// Has `write(view)` queue the writing of the output, and gives that as an array of ours.
  [[nodiscard]] Operand write_output(const std::function<Completion(const View&)>& write);
  /// Ends the call, and blocks if it must.
  [[nodiscard]] Operand finish(Operand result);

 private:
  [[nodiscard]] View view_of(const Operand& operand) const;

  std::array<const Operand*, 3> operands_;
  Stream stream_;
  std::optional<Stream> host_home_;
  bool waits_;
  bool is_asynchronous_;
  bool must_end_ = false;
  WithoutGil without_gil_;
  std::optional<Interruption> interruption_;
  std::optional<detail::Fence> producers_;
};

}  // namespace qferry::python
