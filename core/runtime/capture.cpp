#include "core/runtime/capture.hpp"

#include "core/runtime/internals.hpp"

namespace qferry::detail {
namespace {

class CaptureEnd final : public hal::Event {
 public:
  explicit CaptureEnd(const Stream& stream) : stream_{stream} {}
  bool is_done() override { return !may_be_capturing(stream_); }
  void sync() override { refuse_capture(stream_, "waiting"); }

 private:
  Stream stream_;
};

}  // namespace

bool may_be_capturing(const Stream& stream) noexcept {
  try {
    return backend_of(stream).is_capturing();
  } catch (const std::exception&) {
    return true;
  }
}

void after_capture(const Stream& stream, std::function<void()> work) {
  const auto end = std::make_shared<CaptureEnd>(stream);
  const std::shared_ptr<void> later{nullptr, [work = std::move(work)](void* /*none*/) { work(); }};
  state_of(stream.device()).retirement.hold_until(end, new_queue_id(), {later}, true);
}

}  // namespace qferry::detail
