#include "core/pipeline/decoder.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/pipeline/labels.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

RowPlace Place::at(std::int64_t row) const {
  if (!scattered.empty()) return scattered.at(row);
  return {first_row + row, lines.empty() ? 0 : first_line + lines.at(row), &file};
}

std::string Place::of(std::int64_t row) const {
  const RowPlace place = at(row);
  return named(*place.file, concat("row ", place.row,
                                   place.line == 0 ? "" : concat(" (line ", place.line, ')')));
}

Decoder::Decoder(Reader& reader, std::string name, std::optional<std::vector<PartChoice>> order,
                 DecodeLimits limits, ReadRequest request)
    : reader_{reader},
      order_{std::move(order)},
      limits_{limits},
      request_{std::move(request)},
      stopping_{request_.stopping},
      latest_{{std::move(name)}} {
  if (order_) limits_.threads = std::clamp(static_cast<int>(order_->size()), 1, limits.threads);
  threads_.reserve(limits_.threads);
  try {
    for (int i = 0; i < limits_.threads; ++i) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error& error) {
    // At the process's limit of threads, those already started will do.
    if (threads_.empty()) throw Error{concat("cannot start a thread to read on: ", error.what())};
  }
}

Decoder::~Decoder() {
  stop();
  for (std::thread& thread : threads_) thread.join();
}

void Decoder::stop() {
  const std::lock_guard lock{mutex_};
  *stopping_ = true;
  has_room_.notify_all();
  has_chunk_.notify_all();
}

Decoder::Slot* Decoder::open_slot() {
  std::unique_lock lock{mutex_};
  has_room_.wait(lock, [&] {
    const bool is_full =
        std::ssize(slots_) >= 2 * limits_.threads || bytes_ >= limits_.window_bytes;
    return *stopping_ || is_all_open_ || !is_full;
  });
  is_all_open_ |= order_ && opened_ == order_->size();
  has_chunk_.notify_all();
  if (*stopping_ || is_all_open_) return nullptr;
  const PartChoice choice = order_ ? (*order_)[opened_] : PartChoice{opened_, 0};
  ++opened_;
  return &slots_.emplace_back(Slot{choice});
}

void Decoder::work() {
  while (true) {
    std::unique_lock cutting{cutting_};
    Slot* slot = open_slot();
    if (slot == nullptr) return;
    std::exception_ptr error;
    bool is_last = true;
    try {
      if (std::optional<Part> part = reader_.part(slot->choice.index)) {
        cutting.unlock();
        const auto decode = std::exchange(part->decode, nullptr);
        slot->part = std::move(*part);  // next() looks at it only once there is a chunk
        decode([&](Chunk chunk) {
          settle_nan_labels(chunk, request_);
          push(*slot, std::move(chunk));
        });
        is_last = false;
      }
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    const std::lock_guard lock{mutex_};
    slot->error = std::move(error);
    slot->is_done = true;
    is_all_open_ |= is_last;
    has_chunk_.notify_all();
    has_room_.notify_all();
  }
}

void Decoder::push(Slot& slot, Chunk chunk) {
  std::unique_lock lock{mutex_};
  // The first part always has room, or the later ones could keep it from ending.
  has_room_.wait(lock, [&] {
    return *stopping_ || bytes_ < limits_.window_bytes ||
           (&slot == &slots_.front() && slot.chunks.size() < 2);
  });
  if (*stopping_) throw Error{"the reading was stopped"};
  bytes_ += chunk.bytes;
  slot.chunks.push_back(std::move(chunk));
  if (&slot == &slots_.front() || !limits_.keeps_order) has_chunk_.notify_all();
}

std::optional<PlacedChunk> Decoder::next() {
  std::unique_lock lock{mutex_};
  while (true) {
    auto slot = slots_.end();
    has_chunk_.wait(lock, [&] {
      if (*stopping_ || slots_.empty()) return *stopping_ || is_all_open_;
      const auto end = limits_.keeps_order ? std::next(slots_.begin()) : slots_.end();
      slot = std::find_if(slots_.begin(), end,
                          [](const Slot& each) { return each.is_done || !each.chunks.empty(); });
      return slot != end;
    });
    if (*stopping_ || slots_.empty()) return std::nullopt;
    has_room_.notify_all();
    if (!slot->chunks.empty()) {
      Chunk chunk = std::move(slot->chunks.front());
      slot->chunks.pop_front();
      bytes_ -= chunk.bytes;
      return place(*slot, std::move(chunk));
    }
    if (slot->error) rethrow(*slot);
    slots_.erase(slot);
  }
}

PlacedChunk Decoder::place(Slot& slot, Chunk chunk) {
  if (!slot.cursor) {
    const Place& before = latest_.place;
    slot.cursor = {
        {slot.part.file.value_or(before.file), slot.part.first_row.value_or(before.first_row),
         slot.part.first_line.value_or(before.first_line)},
        order_ ? slot.choice.position : latest_.position};
  }
  Cursor& cursor = *slot.cursor;
  const auto place = std::make_shared<Place>(cursor.place);
  place->lines = std::move(chunk.lines);
  const std::int64_t position = std::exchange(cursor.position, cursor.position + chunk.rows());
  cursor.place.first_row += chunk.rows();
  cursor.place.first_line += chunk.line_count;
  latest_ = cursor;
  return {std::move(chunk), place, position, slot.part.share};
}

void Decoder::rethrow(const Slot& slot) const {
  try {
    std::rethrow_exception(slot.error);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{named(slot.part.file.value_or(latest_.place.file), error.what())};
  }
}

}  // namespace qferry::detail
