#include <exception>

#include "core/base/cancel.hpp"
#include "core/base/shared_library.hpp"
#include "core/interop/lead_limit.hpp"
#include "core/runtime/buffer.hpp"
#include "core/runtime/frameworks.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/binding.hpp"
#include "qferry/error.hpp"

namespace qferry::binding {

using detail::Internals;

struct Interrupted final : detail::Status {
  void check() const override {
    throw InvalidArgument{"the call that wrote this array was interrupted, and left it half done"};
  }
  [[nodiscard]] std::optional<bool> has_failed() const override { return true; }
};

/// While it lives, a `poll` that throws as this thread waits ends the CPU work that it has queued.
class Interruption {
 public:
  explicit Interruption(const Poll& poll)
      : scope_{std::make_shared<std::atomic<bool>>(), [this, &poll] { run(poll); }} {}

  /// If it has thrown: waits for `output`'s writer, marks that as spoilt, and throws.
  void throw_if_raised(const detail::ViewState& output) const {
    if (!raised_) return;
    detail::WriteLog& writes = output.buffer->writes();
    const auto written = writes.latest();
    written->await_end();
    writes.note(output, std::make_shared<detail::CompletionState>(detail::CompletionState{
                            written->end, std::make_shared<Interrupted>()}));
    std::rethrow_exception(raised_);
  }

 private:
  void run(const Poll& poll) noexcept {
    if (raised_) return;
    try {
      const detail::CancelScope of_handlers{nullptr};  // which may call qferry themselves
      poll();
    } catch (const std::exception&) {
      raised_ = std::current_exception();
      *scope_.flag() = true;
    }
  }

  std::exception_ptr raised_;
  detail::CancelScope scope_;
};

namespace {

/// Makes foreign memory an array of ours whose uses are ordered on `home`. Its owner stays in the
/// view, so each call holds it for as long as that call needs it.
void order_on(const Stream& home, detail::ViewState& foreign) {
  foreign.buffer = std::make_shared<detail::Buffer>(home, nullptr, nullptr);
}

}  // namespace

struct Call::State {
  State(const Stream& on, const Request& request, Poll on_wait)
      : stream{on},
        waits{request.wait},
        is_asynchronous{request.is_asynchronous},
        poll{std::move(on_wait)} {}

  Stream stream;
  bool waits;
  bool is_asynchronous;
  Poll poll;
  bool must_end = false;
  /// Other libraries' memory on a GPU, which the work keeps from being reused.
  std::vector<detail::Footprint> held;
  std::optional<Interruption> interruption;
  std::optional<detail::Fence> producers;
};

Call::Call(const Stream& stream, const Request& request, Tensors tensors, Poll poll)
    : state_{std::make_unique<State>(stream, request, std::move(poll))} {
  State& call = *state_;
  for (const Tensor* tensor : tensors) {
    call.must_end |= tensor != nullptr && tensor->is_on_gpu() && tensor->is_exposed;
  }
  call.must_end &= !request.is_asynchronous;
  if (call.poll && stream.device().is_cpu()) call.interruption.emplace(call.poll);
  if (call.waits || call.must_end) detail::refuse_capture(stream, "waiting");
  for (const Tensor* tensor : tensors) {
    if (tensor == nullptr) continue;
    const detail::ViewState& view = tensor->state_;
    // Its home does not wait for the write, which would hold up all other work on the CPU.
    if (!view.device && view.buffer) tensor->await_write();
    if (!call.waits && tensor->is_on_gpu() && detail::has_owner(view))
      call.held.push_back(detail::footprint(view));
    if (!tensor->producer || tensor->producer == stream) continue;
    if (!call.producers) call.producers.emplace(stream);
    call.producers->join(*tensor->producer, nullptr);
  }
}

Call::~Call() = default;

const Stream& Call::stream() const { return state_->stream; }

View Call::view(const Tensor& input) const {
  detail::ViewState view = input.state_;
  // A GPU takes host memory, but no array of the CPU device's.
  if (view.device && !input.is_on_gpu() && !stream().device().is_cpu()) {
    view.device.reset();
    view.owner = view.buffer;
  }
  // Without its owner, an operation is done with host memory on return.
  if (!view.device && (state_->waits || (input.is_exposed && !state_->is_asynchronous)))
    view.owner.reset();
  return Internals::make<View>(std::move(view));
}

ConstView Call::source(const Tensor& input) const {
  if (input.state_.buffer || !input.producer || input.device() == stream().device())
    return view(input);
  detail::validate(input.state_, "values");
  Tensor ordered = input;
  order_on(*input.producer, ordered.state_);
  return view(ordered);
}

Tensor Call::write(Tensor output, const std::function<Completion(const View&)>& write) {
  if (output.is_read_only) throw InvalidArgument{"the output is read-only"};
  detail::ViewState& memory = output.state_;
  if (memory.device && !memory.buffer) {
    // Operations trust what has a buffer.
    detail::check_for_kernel(memory, stream(), "outputs");
    order_on(output.may_run_on_producer ? *output.producer : stream(), memory);
  }
  const Completion written = write(view(output));
  if (!memory.buffer) {
    order_on(own_stream(Device::cpu()), memory);
    output.is_exposed = true;  // if it is ours, through the host's arrays that share it
    memory.buffer->writes().note(memory, Internals::state(written));
  }
  return finish(std::move(output));
}

Tensor Call::finish(Tensor result) {
  State& call = *state_;
  if (call.producers) call.producers->close();
  const auto written = result.buffer().writes().latest();
  if (!written) return result;
  if (call.interruption) {
    if (call.waits) written->await_end();
    call.interruption->throw_if_raised(result.state_);
  }
  if (call.waits) {
    result.wait(call.poll);
  } else if (call.must_end) {
    written->await_end();
  } else if (const Event* end = std::get_if<Event>(&written->end)) {
    for (const detail::Footprint memory : call.held) detail::limit_lead(call.stream, *end, memory);
  }
  return result;
}

void sync(const Event& event, const Poll& poll) {
  while (poll && !Internals::state(event)->sync_for(detail::cancel_poll_interval)) poll();
  event.sync();
}

void sync(const Stream& stream, const Poll& poll) {
  detail::refuse_capture(stream, "waiting for the stream");
  sync(stream.record(), poll);
  stream.sync();
}

void set_frameworks(Frameworks frameworks) { detail::frameworks() = frameworks; }

void prefer_library_folder(const std::string& folder) { detail::prefer_library_folder(folder); }

}  // namespace qferry::binding
