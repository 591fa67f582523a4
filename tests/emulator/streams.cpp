// The runtime's devices, streams, events, launches and graphs.
#include <cstring>

#include "tests/emulator/machine.hpp"

namespace emulator {
namespace {

constexpr Error during_capture = EMULATED(ErrorStreamCaptureUnsupported);

bool spoils_own_capture(const Queue& queue) {
  return queue.capture != nullptr && (queue.capture->is_spoilt = true);
}

/// HIP reaches an event's stream through a bare pointer, whatever has become of that.
bool may_look_at(Call& call, const Event& event) {
  Call::require_current(event.device);
  if (is_amd && event.stream != nullptr) {
    if (event.stream->is_destroyed) fail("a look at an event whose stream was destroyed");
    if (spoils_own_capture(*event.stream)) return false;
  }
  return !call.spoils_captures();
}

std::uint32_t* pinned_word(Call& call, std::uint32_t* word) {
  const Block* block = call.find(word);
  if (block == nullptr || block->kind != Kind::pinned) fail("a stream's word is not pinned memory");
  return word;
}

}  // namespace

Error write_word(Queue* stream, std::uint32_t* word, std::uint32_t value) {
  Call call;
  Queue& queue = call.own_queue(stream);
  if (is_amd && queue.capture != nullptr) fail("HIP does not capture the writing of a word");
  call.enqueue_once(queue, "",
                    [word = pinned_word(call, word), value] { std::atomic_ref{* word} = value; });
  return Call::answer();
}

Error await_word(Queue* stream, std::uint32_t* word, std::uint32_t value) {
  Call call;
  call.enqueue(call.own_queue(stream), "", [word = pinned_word(call, word), value] {
    return std::atomic_ref{*word} >= value ? Progress::finished : Progress::none;
  });
  return Call::answer();
}

// NOLINTBEGIN(readability-identifier-naming)
inline namespace calls {

Error EMULATED(GetLastError)() { return std::exchange(this_thread_state().last_error, success); }
Error EMULATED(PeekAtLastError)() { return this_thread_state().last_error; }
const char* EMULATED(GetErrorName)(Error /*error*/) { return "emulated"; }
const char* EMULATED(GetErrorString)(Error error) {
  if (error == EMULATED(ErrorNotSupported)) return "not supported";
  return error == during_capture ? "not permitted during a capture" : "a failure";
}

Error EMULATED(RuntimeGetVersion)(int* version) {
  *version = is_amd ? 60'200'000 : 13'000;
  return Call::answer();
}
Error EMULATED(DriverGetVersion)(int* version) { return EMULATED(RuntimeGetVersion)(version); }

Error EMULATED(GetDeviceCount)(int* count) {
  *count = device_count;
  return Call::answer();
}

Error EMULATED(GetDeviceProperties)(Properties* properties, int /*device*/) {
  *properties = {{}, device_bytes, settings().has_pools ? 1 : 0};
  std::string_view{is_amd ? "Emulated AMD GPU" : "Emulated NVIDIA GPU"}.copy(properties->name, 32);
  return Call::answer();
}

Error EMULATED(GetDevice)(int* device) {
  *device = std::max(this_thread_state().device, 0);
  return Call::answer();
}

Error EMULATED(SetDevice)(int device) {
  if (device < 0 || device >= device_count) return Call::answer(EMULATED(ErrorInvalidDevice));
  this_thread_state().device = device;
  return Call::answer();
}

Error EMULATED(DeviceSynchronize)() {
  Call call;
  if (call.spoils_captures(true)) return Call::answer(during_capture);
  call.note(Call::device(), "sync the device");
  call.await(call.mark_device());
  return Call::answer();
}

Error EMULATED(StreamCreate)(Queue** stream) { return EMULATED(StreamCreateWithFlags)(stream, 0); }

Error EMULATED(StreamCreateWithFlags)(Queue** stream, unsigned flags) {
  Call call;
  ++probes().creations;
  *stream = &call.new_queue(flags != EMULATED(StreamNonBlocking));
  return Call::answer();
}

Error EMULATED(StreamDestroy)(Queue* stream) {
  Call call;
  Queue& queue = call.own_queue(stream);
  if (is_amd) call.await(call.mark(queue));
  queue.is_destroyed = true;
  return Call::answer();
}

Error EMULATED(StreamQuery)(Queue* stream) {
  Call call;
  Queue& queue = call.own_queue(stream);
  if (spoils_own_capture(queue) || call.spoils_captures()) return Call::answer(during_capture);
  return Call::answer(call.mark(queue).is_reached() ? success : EMULATED(ErrorNotReady));
}

Error EMULATED(StreamSynchronize)(Queue* stream) {
  Call call;
  Queue& queue = call.own_queue(stream);
  if (spoils_own_capture(queue) || call.spoils_captures()) return Call::answer(during_capture);
  call.await(call.mark(queue));
  return Call::answer();
}

Error EMULATED(StreamWaitEvent)(Queue* stream, Event* event, unsigned /*flags*/) {
  Call call;
  Queue& queue = call.own_queue(stream);
  if (spoils_own_capture(queue)) return Call::answer(during_capture);
  if (is_amd && event->stream != nullptr) {
    if (event->stream->is_destroyed) fail("a wait for an event whose stream was destroyed");
    if (event->stream->capture != nullptr) return Call::answer(during_capture);
    trust_frees(*event->stream, queue);
  }
  call.enqueue(queue, "wait for " + std::to_string(event->device), [mark = event->mark] {
    return mark.is_reached() ? Progress::finished : Progress::none;
  });
  return Call::answer();
}

Error EMULATED(EventCreateWithFlags)(Event** event, unsigned /*flags*/) {
  const Call call;
  ++probes().creations;
  *event = &call.machine.events.emplace_back(Call::device());
  return Call::answer();
}

Error EMULATED(EventRecord)(Event* event, Queue* stream) {
  Call call;
  Call::require_current(event->device);
  Queue& queue = call.own_queue(stream);
  if (queue.capture != nullptr) fail("events in a graph are not emulated");
  call.enqueue_once(queue, "record", [] {});
  *event = {event->device, call.mark(queue), &queue};
  return Call::answer();
}

Error EMULATED(EventQuery)(Event* event) {
  Call call;
  if (!may_look_at(call, *event)) return Call::answer(during_capture);
  return Call::answer(event->mark.is_reached() ? success : EMULATED(ErrorNotReady));
}

Error EMULATED(EventSynchronize)(Event* event) {
  Call call;
  if (!may_look_at(call, *event)) return Call::answer(during_capture);
  call.await(Mark{event->mark});
  return Call::answer();
}

Error EMULATED(LaunchKernel)(const KernelEntry& kernel, dim3 blocks, dim3 threads, void** arguments,
                             std::size_t shared_bytes, Queue* stream) {
  if (shared_bytes != 0) fail("shared memory of a size given at the launch is not emulated");
  const bool has_too_many =
      is_amd ? std::uint64_t{blocks.x} * threads.x >> 32 != 0 : blocks.x >> 31 != 0;
  if (blocks.x == 0 || threads.x == 0 || threads.x > 1024 || has_too_many)
    return Call::answer(EMULATED(ErrorInvalidConfiguration));
  Call call;
  // Made on the first step, so that each replay of a graph has its own.
  call.enqueue(call.own_queue(stream), "kernel",
               [body = kernel.bind(arguments), blocks, threads,
                launch = std::shared_ptr<Launch>{}]() mutable {
                 if (!launch) launch = std::make_shared<Launch>(body, blocks.x, threads.x);
                 return launch->step();
               });
  return Call::answer();
}

Error EMULATED(ThreadExchangeStreamCaptureMode)(EMULATED(StreamCaptureMode) * mode) {
  const bool was_relaxed =
      std::exchange(this_thread_state().is_relaxed, *mode == EMULATED(StreamCaptureModeRelaxed));
  *mode = was_relaxed ? EMULATED(StreamCaptureModeRelaxed) : EMULATED(StreamCaptureModeGlobal);
  return Call::answer();
}

Error EMULATED(StreamIsCapturing)(Queue* stream, EMULATED(StreamCaptureStatus) * status) {
  Call call;
  *status = call.own_queue(stream).capture != nullptr ? EMULATED(StreamCaptureStatusActive)
                                                      : EMULATED(StreamCaptureStatusNone);
  return Call::answer();
}

Error EMULATED(StreamBeginCapture)(Queue* stream, EMULATED(StreamCaptureMode) /*mode*/) {
  Call call;
  Queue& queue = call.queue_of(stream);
  queue.capture = new Graph;
  call.machine.capturing.insert(&queue);
  return Call::answer();
}

Error EMULATED(StreamEndCapture)(Queue* stream, Graph** graph) {
  Call call;
  Queue& queue = call.queue_of(stream);
  call.machine.capturing.erase(&queue);
  std::unique_ptr<Graph> captured{std::exchange(queue.capture, nullptr)};
  if (captured->is_spoilt) return Call::answer(EMULATED(ErrorStreamCaptureInvalidated));
  if (captured->unfreed != 0) fail("a graph keeps memory, and so could be replayed only once");
  *graph = captured.release();
  return Call::answer();
}

Error EMULATED(GraphGetNodes)(Graph* graph, void* /*nodes*/, std::size_t* count) {
  *count = graph->nodes.size();
  return Call::answer();
}

Error EMULATED(GraphInstantiateWithFlags)(Graph** replay, Graph* graph, unsigned /*flags*/) {
  *replay = new Graph{*graph};
  return Call::answer();
}

Error EMULATED(GraphLaunch)(Graph* replay, Queue* stream) {
  Call call;
  for (const Work& node : replay->nodes) call.enqueue(call.queue_of(stream), "", node);
  return Call::answer();
}

Error EMULATED(GraphDestroy)(Graph* graph) {
  delete graph;
  return Call::answer();
}
Error EMULATED(GraphExecDestroy)(Graph* replay) { return EMULATED(GraphDestroy)(replay); }

}  // namespace calls
// NOLINTEND(readability-identifier-naming)
}  // namespace emulator
