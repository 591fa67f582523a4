#include "python/src/call.hpp"

#include "core/base/text.hpp"
#include "core/runtime/buffer.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/validate.hpp"
#include "python/src/lead_limit.hpp"
#include "python/src/streams.hpp"
#include "qferry/error.hpp"

namespace qferry::python {
namespace {

using detail::Internals;
using Operands = std::array<const Operand*, 3>;

Device choose_device(const Operands& operands) {
  for (const Operand* operand : operands) {
    if (operand != nullptr && operand->is_on_gpu()) return operand->device();
  }
  return Device::cpu();
}

Stream choose_stream(const Request& request, const Operands& operands,
                     const std::optional<Stream>& usual) {
  if (request.stream) {
    if (request.device && request.device != request.stream->device()) {
      throw InvalidArgument{detail::concat("the stream is on ", request.stream->device().name(),
                                           ", not on ", request.device->name())};
    }
    return *request.stream;
  }
  const Device device = request.device ? *request.device : choose_device(operands);
  const auto is_there = [&](const Operand* operand) {
    return operand != nullptr && operand->device() == device;
  };
  for (const Operand* operand : operands) {
    if (is_there(operand) && operand->may_run_on_producer) return *operand->producer;
  }
  for (const Operand* operand : operands) {
    if (is_there(operand) && operand->view().buffer) return operand->view().buffer->home();
  }
  return usual ? *usual : own_stream(device);
}

std::optional<Stream> home_for_host(const Operand* output) {
  if (output == nullptr || output->view().device) return std::nullopt;
  return own_stream(Device::cpu());
}

}  // namespace

Call::Call(const Request& request, const Operand* input, const Operand* output,
           const std::optional<Stream>& usual, const Operand* second_input)
    : operands_{input, output, second_input},
      stream_{choose_stream(request, operands_, usual)},
      host_home_{home_for_host(output)},
      waits_{request.wait},
      is_asynchronous_{request.is_asynchronous} {
  for (const Operand* operand : operands_) {
    must_end_ |= operand != nullptr && operand->is_on_gpu() && operand->is_exposed;
  }
  must_end_ &= !is_asynchronous_;
  if (stream_.device().is_cpu()) interruption_.emplace();
  if (waits_ || must_end_) detail::refuse_capture(stream_, "waiting");
  for (const Operand* operand : operands_) {
    if (operand == nullptr) continue;
    // Its home does not wait for the write, which would hold up all other work on the CPU.
    if (!operand->view().device && operand->view().buffer) await_write(*operand);
    if (!operand->producer || operand->producer == stream_) continue;
    if (!producers_) producers_.emplace(stream_);
    producers_->join(*operand->producer, nullptr);
  }
}

View Call::view_of(const Operand& operand) const {
  detail::ViewState view = operand.view();
  // The library's GPUs take host memory, but no array of the CPU device's.
  if (view.device && !operand.is_on_gpu() && !stream_.device().is_cpu()) {
    view.device.reset();
    view.owner = view.buffer;
  }
  // Without its owner, the library is done with host memory on return.
  if (!view.device && (waits_ || (operand.is_exposed && !is_asynchronous_))) view.owner.reset();
  return Internals::make<View>(std::move(view));
}

ConstView Call::input() const { return view_of(*operands_[0]); }
ConstView Call::second_input() const { return view_of(*operands_[2]); }

ConstView Call::source() const {
  const Operand& source = *operands_[0];
  if (source.view().buffer || !source.producer || source.device() == stream_.device()) {
    return input();
  }
  detail::validate(source.view(), "values");
  return view_of(with_home(source, *source.producer));
}

Operand Call::write_output(const std::function<Completion(const View&)>& write) {
  Operand output = *operands_[1];
  if (output.view().device && !output.view().buffer) {
    // The library trusts what has a buffer.
    detail::check_for_kernel(output.view(), stream_, "outputs");
    output = with_home(output, output.may_run_on_producer ? *output.producer : stream_);
  }
  const Completion written = write(view_of(output));
  if (!output.view().buffer) {
    output = with_home(output, *host_home_);
    output.is_exposed = true;  // if it is ours, through the NumPy arrays that share it
    output.view().buffer->writes().note(output.view(), Internals::state(written));
  }
  return finish(std::move(output));
}

Operand Call::finish(Operand result) {
  if (producers_) producers_->close();
  const auto written = result.view().buffer->writes().latest();
  if (interruption_) {
    if (waits_) written->await_end();
    interruption_->throw_if_raised(result.view());
  }
  if (waits_) {
    wait_or_signal(result.view());
  } else if (must_end_) {
    written->await_end();
  } else if (const Event* end = std::get_if<Event>(&written->end)) {
    for (const Operand* operand : operands_) {
      if (operand == nullptr || !operand->is_on_gpu() || !detail::has_owner(operand->view()))
        continue;
      limit_lead(stream_, *end, *operand);
    }
  }
  return result;
}

}  // namespace qferry::python
