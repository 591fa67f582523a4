// For bindings to other languages, such as qferry's own for Python. Their arrays have any number of
// axes, belong to libraries with streams of their own, and name those streams by number.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "qferry/api.hpp"
#include "qferry/completion.hpp"
#include "qferry/dlpack.hpp"
#include "qferry/matrices.hpp"

namespace qferry::binding {

using Axes = std::span<const std::int64_t>;

/// Called now and then while a thread waits, as for Ctrl-C. What it throws ends the wait.
using Poll = std::function<void()>;

/// "(3, 4)".
[[nodiscard]] QFERRY_API std::string to_string(Axes axes);

/// An array of qferry's, which has a stream that orders it, or one of another library's. As a
/// matrix, fewer than two axes are its one row, and those after the first are its columns.
class QFERRY_API Tensor {
 public:
  /// The memory at the view's first element, with its type, device and owner. Empty `strides` are
  /// row-major. Throws InvalidArgument if the axes of a row do not step evenly through it, or lead
  /// out of a view of qferry's own memory.
  Tensor(const ConstView& memory, Axes axes, Axes strides = {});
  /// Uninitialised host memory. Throws OutOfMemory.
  [[nodiscard]] static Tensor on_host(DType dtype, Axes axes);
  /// `owner` keeps the tensor alive. Throws as dlpack::import_input does.
  Tensor(DLManagedTensorVersioned* tensor, const std::shared_ptr<const void>& owner);
  Tensor(DLManagedTensor* tensor, const std::shared_ptr<const void>& owner);

  [[nodiscard]] const std::vector<std::int64_t>& axes() const { return axes_; }
  /// In elements.
  [[nodiscard]] std::vector<std::int64_t> strides() const;
  [[nodiscard]] Shape shape() const { return state_.shape; }
  [[nodiscard]] DType dtype() const { return state_.dtype; }
  /// The CPU for host memory.
  [[nodiscard]] Device device() const { return state_.device.value_or(Device::cpu()); }
  [[nodiscard]] bool is_on_gpu() const { return state_.device && !state_.device->is_cpu(); }
  [[nodiscard]] std::uintptr_t address() const {
    return reinterpret_cast<std::uintptr_t>(state_.data);
  }
  /// Unset for another library's.
  [[nodiscard]] std::optional<Stream> stream() const;
  /// For reading on the host, so it waits until one of ours has been written.
  /// Throws InvalidArgument if it is on a GPU.
  [[nodiscard]] ConstView host_view() const;

  /// Along the first axis, which goes if there is no `count`. Throws InvalidArgument.
  [[nodiscard]] Tensor rows(std::int64_t first, std::optional<std::int64_t> count,
                            std::int64_t step) const;
  [[nodiscard]] Tensor as_matrix() const;

  // The rest is for one of qferry's, and else throws InvalidArgument.

  /// As Array::wait().
  void wait(const Poll& poll) const;
  /// For an output whose owner has moved its values to another address.
  [[nodiscard]] Tensor moved_by(std::intptr_t bytes) const;
  /// As dlpack::export_tensor. `is_copy` tells the consumer that it alone has the memory.
  [[nodiscard]] DLManagedTensorVersioned* export_tensor(const std::optional<Stream>& consumer,
                                                        bool is_copy) const;
  [[nodiscard]] DLManagedTensor* export_legacy_tensor(const std::optional<Stream>& consumer,
                                                      bool is_copy) const;

  bool is_read_only = false;
  /// The memory is ready in the order of this stream, which then waits for our work on it.
  std::optional<Stream> producer;
  /// Whether that is its owner's current stream, and will outlive the arrays that we make on it.
  bool may_run_on_producer = false;
  /// Whether its owner may next use it in a way that no stream of ours can hold back.
  bool is_exposed = false;

 private:
  friend detail::Internals;
  friend class Call;
  Tensor(detail::ViewState view, Axes axes, Axes strides);
  [[nodiscard]] detail::Buffer& buffer() const;
  void await_write() const;
  void prepare_export(bool is_ordered) const;

  detail::ViewState state_;
  std::vector<std::int64_t> axes_;
};

/// `view` is of a tensor with these `axes`, of which the last two make a matrix, or the last a
/// column. The caller has checked that those before space the matrices evenly.
[[nodiscard]] QFERRY_API Matrices as_matrices(const View& view, Axes axes,
                                              bool has_vectors = false);

/// What a caller has said of where and how to run.
struct Request {
  std::optional<Device> device = std::nullopt;
  std::optional<Stream> stream = std::nullopt;
  bool wait = false;
  /// It will leave the tensors alone until the work has ended, as naming a stream implies.
  bool is_asynchronous = stream.has_value();
};

/// Any may be null. They outlive the call.
struct Tensors : std::span<const Tensor* const> {
  Tensors(std::initializer_list<const Tensor*> some) : span{some.begin(), some.size()} {}
  explicit Tensors(const std::vector<const Tensor*>& many) : span{many} {}
};

/// One call on tensors. It orders the work both ways with the streams of their libraries, and
/// blocks where only that keeps them safe.
class QFERRY_API Call {
 public:
  /// `tensors` are all that it reads and writes. If `poll` throws, work on the CPU ends early, and
  /// finish() throws that.
  Call(const Stream& stream, const Request& request, Tensors tensors, Poll poll);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  [[nodiscard]] const Stream& stream() const;
  /// For an operation on the stream.
  [[nodiscard]] View view(const Tensor& input) const;
  /// For a copy from whichever device it is on.
  [[nodiscard]] ConstView source(const Tensor& input) const;

  /// Has `write(view)` queue the writing of `output`, and finishes with that as one of ours.
  [[nodiscard]] Tensor write(Tensor output, const std::function<Completion(const View&)>& write);
  /// Ends the call, with a `result` that it has written.
  [[nodiscard]] Tensor finish(Tensor result);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// As their own sync().
QFERRY_API void sync(const Event& event, const Poll& poll);
QFERRY_API void sync(const Stream& stream, const Poll& poll);

// Streams by number. Each number gives the same Stream every time, which spares qferry from
// ordering a stream with itself. One thread at a time may call these, as under Python's GIL.

/// Keeps a stream's handle alive. One of each `kind` is held, since any may be the true owner.
struct StreamOwner {
  const void* kind = nullptr;
  std::function<std::shared_ptr<const void>()> share = nullptr;
};

/// A new stream, which stays alive if its handle is borrowed later.
[[nodiscard]] QFERRY_API Stream new_stream(Device device);
/// The stream for work that has no other.
[[nodiscard]] QFERRY_API Stream own_stream(Device device);
/// `number` is a handle, or DLPack's number for a default stream, or 0 for the legacy one.
[[nodiscard]] QFERRY_API Stream borrow_stream(Device device, std::intptr_t number,
                                              const StreamOwner& owner = {});
/// As dlpack::stream_of.
[[nodiscard]] QFERRY_API std::optional<Stream> stream_of(Device device, dlpack::StreamNumber number,
                                                         const StreamOwner& owner = {});
/// The request's, or else that of the first tensor which suggests one, or else `usual` or our own.
/// Throws InvalidArgument if the request contradicts itself.
[[nodiscard]] QFERRY_API Stream choose_stream(const Request& request, Tensors tensors,
                                              const std::optional<Stream>& usual = std::nullopt);

/// Ends the work on this thread's own CPU stream, so that a child can use its arrays.
QFERRY_API void settle_before_fork();

/// The other libraries that use a GPU in this process. Any thread may call these.
struct Frameworks {
  /// Has them give the memory that they keep idle back to the driver.
  void (*release_caches)(Device) = nullptr;
  /// Whether one of them may be capturing a graph, on whichever stream.
  bool (*may_be_capturing)(Device) = nullptr;
};
/// Once, before any other call.
QFERRY_API void set_frameworks(Frameworks frameworks);

/// BLAS and the other libraries that qferry loads are looked for here before the system's path.
QFERRY_API void prefer_library_folder(const std::string& folder);

}  // namespace qferry::binding
