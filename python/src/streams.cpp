#include "python/src/streams.hpp"

#include <pthread.h>

#include <array>
#include <map>

#include "core/runtime/internals.hpp"
#include "core/runtime/text.hpp"
#include "qferry/dlpack.hpp"
#include "qferry/error.hpp"

namespace qferry::python {
namespace {

using detail::Internals;

struct Known {
  std::weak_ptr<detail::StreamState> state;
  bool has_owner = false;
  /// Tells it from a later stream with the same handle. Unset where there can be none.
  std::optional<std::uint64_t> identity = std::nullopt;
};

struct Registry {
  std::map<std::pair<const void*, std::intptr_t>, Known> known;
  std::size_t size_for_sweep = 64;
  /// So that a loop which drops each result does not borrow its stream each time.
  std::array<std::optional<Stream>, 16> recent;
  std::size_t borrowed = 0;
  std::map<const void*, Stream> own;
};

/// No stream survives a fork, so the child starts afresh.
Registry& registry() {
  static Registry* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Registry; });
    return new Registry;
  }();
  return *current;
}

void remember(const Stream& stream, std::intptr_t number, Known entry) {
  Registry& all = registry();
  if (all.known.size() >= all.size_for_sweep) {
    std::erase_if(all.known, [](const auto& each) { return each.second.state.expired(); });
    all.size_for_sweep = 2 * all.known.size() + 64;
  }
  all.known[{Internals::state(stream.device()), number}] = std::move(entry);
}

std::optional<Stream> recall(Device device, std::intptr_t number, bool needs_owner) {
  const auto found = registry().known.find({Internals::state(device), number});
  if (found == registry().known.end()) return std::nullopt;
  const Known& known = found->second;
  auto state = known.state.lock();
  if (!state || (needs_owner && !known.has_owner)) return std::nullopt;
  // Asking for the identity would spoil a capture, which orders nothing anyway.
  if (known.identity &&
      (state->backend->is_capturing() || state->backend->identity() != known.identity)) {
    return std::nullopt;
  }
  return Internals::make<Stream>(std::move(state));
}

}  // namespace

Stream new_stream(Device device) {
  const Stream stream{device};
  if (const auto number = dlpack::number_of(stream)) {
    remember(stream, *number, {Internals::state(stream), true});
  }
  return stream;
}

Stream own_stream(Device device) {
  auto& own = registry().own;
  const auto found = own.find(Internals::state(device));
  if (found != own.end()) return found->second;
  return own.emplace(Internals::state(device), new_stream(device)).first->second;
}

Stream borrow_stream(Device device, std::intptr_t number, nb::handle owner) {
  if (device.is_cpu() || number < 0) {
    throw InvalidArgument{
        detail::concat(number, " is not the handle of a stream of ", device.name())};
  }
  if (number == 1) number = 0;
  if (auto known = recall(device, number, !owner.is_none())) return *known;

  const auto in_dlpack = number == 0 ? std::nullopt : std::optional{number};
  const Stream stream = *dlpack::stream_of(device, in_dlpack, share(owner));
  Known entry{Internals::state(stream), true};
  if (stream.kind() == StreamKind::borrowed) {
    if (detail::backend_of(stream).is_capturing()) return stream;
    entry.has_owner = !owner.is_none();
    entry.identity = detail::backend_of(stream).identity();
  }
  remember(stream, number, std::move(entry));
  Registry& all = registry();
  // The old one goes last, because its owner's destructor may call us.
  const auto old = std::exchange(all.recent.at(all.borrowed++ % all.recent.size()), stream);
  return stream;
}

}  // namespace qferry::python
