#include <pthread.h>

#include <array>
#include <map>

#include "core/base/text.hpp"
#include "core/interop/dlpack_streams.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/binding.hpp"
#include "qferry/error.hpp"

namespace qferry::binding {
namespace {

using detail::Internals;

/// The objects that have named a stream, one of each kind: any of them may be the one that owns it.
using Owners = std::map<const void*, std::shared_ptr<const void>>;

struct Known {
  std::weak_ptr<detail::StreamState> state;
  /// Its keep-alive, if it is borrowed.
  Owners* owners = nullptr;
  /// Tells a borrowed one from a later stream with the same handle.
  std::uint64_t identity = 0;
};

void add_owner(Owners& owners, const StreamOwner& owner) {
  if (owner.share && !owners.contains(owner.kind)) {
    owners.emplace(owner.kind, owner.share());
  }
}

struct Registry {
  std::map<std::pair<const void*, std::intptr_t>, Known> known;
  std::size_t size_for_sweep = 64;
  /// So that a loop which drops each result does not borrow its stream each time.
  std::array<std::optional<Stream>, 16> recent;
  std::size_t borrowed = 0;
  std::map<const void*, Stream> own;  // of each GPU
};

/// No GPU survives a fork, so the child starts afresh.
Registry& registry() {
  static Registry* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Registry; });
    return new Registry;
  }();
  return *current;
}

thread_local std::optional<std::pair<Stream, unsigned>> own_on_cpu;  // and its fork_depth()

void remember(const Stream& stream, std::intptr_t number, Known entry) {
  Registry& all = registry();
  if (all.known.size() >= all.size_for_sweep) {
    std::erase_if(all.known, [](const auto& each) { return each.second.state.expired(); });
    all.size_for_sweep = 2 * all.known.size() + 64;
  }
  all.known[{Internals::state(stream.device()), number}] = std::move(entry);
}

std::optional<Stream> recall(Device device, std::intptr_t number, const StreamOwner& owner) {
  const auto found = registry().known.find({Internals::state(device), number});
  if (found == registry().known.end()) return std::nullopt;
  const Known& known = found->second;
  auto state = known.state.lock();
  if (!state) return std::nullopt;
  if (known.owners != nullptr) {
    // Asking for the identity would spoil a capture, which orders nothing anyway.
    if (state->backend->is_capturing() || state->backend->identity() != known.identity) {
      return std::nullopt;
    }
    add_owner(*known.owners, owner);
  }
  return Internals::make<Stream>(std::move(state));
}

}  // namespace

Stream new_stream(Device device) {
  const Stream stream{device};
  if (const auto number = dlpack::number_of(stream)) {
    remember(stream, *number, {Internals::state(stream)});
  }
  return stream;
}

Stream own_stream(Device device) {
  if (device.is_cpu()) {
    // One for each thread, so that none waits for another's work, or forks while that is queued.
    if (!own_on_cpu || own_on_cpu->second != detail::fork_depth()) {
      own_on_cpu.emplace(Stream{device}, detail::fork_depth());
    }
    return own_on_cpu->first;
  }
  auto& own = registry().own;
  const auto found = own.find(Internals::state(device));
  if (found != own.end()) return found->second;
  return own.emplace(Internals::state(device), new_stream(device)).first->second;
}

void settle_before_fork() {
  if (!own_on_cpu || own_on_cpu->second != detail::fork_depth()) return;
  // Twice, since the first lets go of arrays, whose freeing is queued.
  for (int pass = 0; pass < 2; ++pass) own_on_cpu->first.sync();
}

Stream borrow_stream(Device device, std::intptr_t number, const StreamOwner& owner) {
  if (device.is_cpu() || number < 0) {
    throw InvalidArgument{
        detail::concat(number, " is not the handle of a stream of ", device.name())};
  }
  if (number == 1) number = 0;
  if (auto known = recall(device, number, owner)) return *known;

  const auto in_dlpack = number == 0 ? std::nullopt : std::optional{number};
  const auto owners = std::make_shared<Owners>();
  add_owner(*owners, owner);
  const Stream stream = *dlpack::stream_of(device, in_dlpack, owners);
  Known entry{Internals::state(stream)};
  if (stream.kind() == StreamKind::borrowed) {
    if (detail::backend_of(stream).is_capturing()) return stream;
    entry.owners = owners.get();
    entry.identity = detail::backend_of(stream).identity();
  }
  remember(stream, number, std::move(entry));
  Registry& all = registry();
  // The old one goes last, because its owner's destructor may call us.
  const auto old = std::exchange(all.recent.at(all.borrowed++ % all.recent.size()), stream);
  return stream;
}

std::optional<Stream> stream_of(Device device, dlpack::StreamNumber number,
                                const StreamOwner& owner) {
  if (!detail::kind_of_number(detail::backend_of(device).facts(), number)) return std::nullopt;
  return borrow_stream(device, number.value_or(0), owner);
}

Stream choose_stream(const Request& request, Tensors tensors, const std::optional<Stream>& usual) {
  if (request.stream) {
    if (request.device && request.device != request.stream->device()) {
      throw InvalidArgument{detail::concat("the stream is on ", request.stream->device().name(),
                                           ", not on ", request.device->name())};
    }
    return *request.stream;
  }
  const auto first_that = [&](const auto& suits) -> const Tensor* {
    for (const Tensor* tensor : tensors) {
      if (tensor != nullptr && suits(*tensor)) return tensor;
    }
    return nullptr;
  };
  const Tensor* on_gpu = first_that(std::mem_fn(&Tensor::is_on_gpu));
  const Device device =
      request.device.value_or(on_gpu != nullptr ? on_gpu->device() : Device::cpu());
  const auto has_current = [&](const Tensor& each) {
    return each.device() == device && each.may_run_on_producer;
  };
  if (const Tensor* foreign = first_that(has_current)) return *foreign->producer;
  const auto has_home = [&](const Tensor& each) {
    return each.device() == device && each.stream();
  };
  if (const Tensor* own = first_that(has_home)) return *own->stream();
  return usual ? *usual : own_stream(device);
}

}  // namespace qferry::binding
