#include "core/formats/arrow/stream.hpp"

#include <cstring>
#include <deque>
#include <system_error>

#include "core/base/text.hpp"
#include "core/formats/arrow/batches.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using OwnedStream = ArrowOwned<ArrowArrayStream>;

void check_stream(ArrowArrayStream& stream, int status) {
  if (status == 0) return;
  const char* message = stream.get_last_error(&stream);
  throw InvalidArgument{
      concat("the Arrow stream failed: ",
             message != nullptr ? message : std::generic_category().message(status))};
}

ArrowBatches batches_of_stream(ArrowArrayStream& stream, const ReadRequest& request) {
  ArrowOwned<ArrowSchema> schema;
  check_stream(stream, stream.get_schema(&stream, &schema.held));
  return {schema.held, request, false};
}

class ArrowStreamReader final : public Reader {
 public:
  ArrowStreamReader(std::shared_ptr<OwnedStream> stream, const ReadRequest& request)
      : stream_{std::move(stream)}, batches_{batches_of_stream(stream_->held, request)} {
    bool has_rows = false;
    while (!batches_.knows_widths()) {
      const ArrowBatch batch = pull();
      if (!batch) break;
      has_rows |= batch->held.length > 0;
      batches_.learn_widths(seen_.emplace_back(batch));
    }
    batches_.describe(layout, has_rows);
    layout.working_bytes = request.piece_bytes;
  }

  std::optional<Part> part(std::size_t /*index*/) override {
    ArrowBatch batch = seen_.empty() ? pull() : seen_.front();
    if (!seen_.empty()) seen_.pop_front();
    if (!batch) return std::nullopt;
    return Part{
        [this, batch = std::move(batch)](const Emit& emit) { batches_.emit_chunks(batch, emit); }};
  }

 private:
  /// Null at the end.
  ArrowBatch pull() {
    if (std::exchange(has_ended_, true)) return nullptr;
    auto batch = std::make_shared<ArrowOwned<ArrowArray>>();
    check_stream(stream_->held, stream_->held.get_next(&stream_->held, &batch->held));
    has_ended_ = batch->held.release == nullptr;
    return has_ended_ ? nullptr : batch;
  }

  std::shared_ptr<OwnedStream> stream_;
  ArrowBatches batches_;
  std::deque<ArrowBatch> seen_;
  bool has_ended_ = false;
};

}  // namespace

Source source_of_arrow_stream(ArrowArrayStream* stream) {
  if (stream == nullptr) throw InvalidArgument{"the Arrow stream is null"};
  const auto owned = std::make_shared<OwnedStream>();
  std::memcpy(&owned->held, stream, sizeof owned->held);
  if (owned->held.release == nullptr) throw InvalidArgument{"the Arrow stream has been released"};
  std::memset(static_cast<void*>(stream), 0, sizeof owned->held);  // moved from
  const auto is_taken = std::make_shared<std::atomic<bool>>(false);
  return {"", [owned, is_taken](const ReadRequest& request) {
            if (is_taken->exchange(true))
              throw InvalidArgument{"an Arrow stream can be read only once"};
            return std::make_unique<ArrowStreamReader>(owned, request);
          }};
}

}  // namespace qferry::detail
