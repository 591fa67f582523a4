#include <algorithm>
#include <numeric>

#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "core/selftest/checks.hpp"
#include "qferry/copy.hpp"
#include "qferry/error.hpp"
#include "qferry/pinned.hpp"

namespace qferry::selftest {
namespace {

using Word = std::uint32_t;
/// Enough for several pieces of a transfer, and for a copy to outlast the calls that follow it.
constexpr std::size_t word_count = (std::size_t{1} << 22) + 77;

Array counting(const Stream& stream, Word first, std::shared_ptr<MemoryResource> from = nullptr) {
  std::vector<Word> words(word_count);
  std::iota(words.begin(), words.end(), first);
  return {stream, host_view(std::span{words}), std::move(from)};
}

void require_counting(std::span<const Word> words, Word first) {
  for (std::size_t i = 0; i < word_count; ++i) {
    if (words[i] != first + i)
      throw Error{detail::concat("word ", i, " is ", words[i], ", not ", first + i)};
  }
}

void require_counting(const Array& words, Word first) {
  const HostArray host = words.to_host();
  require_counting(host.values<Word>(), first);
}

void check_transfers(Device device) {
  const Stream stream{device};
  PinnedBuffer<Word> pinned{device, word_count};
  copy_into(stream, counting(stream, 1), pinned).wait();
  require_counting(pinned.span(), 1);
  require_counting(Array{stream, pinned}, 1);
}

/// Each array is dropped while another stream has yet to read it, and a third wants its block.
void check_ordering(Device device) {
  const std::array streams{Stream{device}, Stream{device}, Stream{device}};
  const Array other = counting(streams[2], 1U << 30);
  const Event early = streams[0].record();
  Array words = counting(streams[0], 2);
  for (int step = 1; step <= 24; ++step) {
    words = words.to(streams.at(step % 2));
    streams[2].wait(early);
    static_cast<void>(other.to(streams[2]));
  }
  require_counting(words, 2);
}

void check_managed(Device device) {
  const Array words = counting(Stream{device}, 3, managed_resource(device));
  const auto on_host = words.access<const Word>(Stream{Device::cpu()});
  require_counting({on_host.data(), word_count}, 3);
}

}  // namespace

void add_runtime_checks(Checks& checks, Device device) {
  checks.push_back({"uploads and downloads", [=] { check_transfers(device); }});
  checks.push_back({"ordering across streams", [=] { check_ordering(device); }});
  const bool has_managed = detail::backend_of(device).facts().has_managed_memory;
  checks.push_back({"managed memory", [=] { check_managed(device); },
                    has_managed ? "" : "this GPU cannot share it while it runs"});

  std::vector<Device> peers = device.is_cpu() ? std::vector<Device>{} : Device::all();
  std::erase_if(
      peers, [&](Device peer) { return peer == device || !detail::share_backend(peer, device); });
  const auto there_and_back = [=] {
    const Stream home{device};
    for (const Device peer : peers)
      require_counting(counting(home, 4).to(Stream{peer}).to(home), 4);
  };
  checks.push_back({"peer copy", there_and_back, peers.empty() ? "it needs two GPUs" : ""});
}

}  // namespace qferry::selftest
