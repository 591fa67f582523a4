#include "core/runtime/status.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/runtime/fence.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/make_room.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using hal::Fault;

constexpr std::size_t words_per_chunk = 4096;

struct JoinedStatus final : Status {
  void check() const override {
    for (const auto& part : parts) part->check();
  }
  std::vector<std::shared_ptr<const Status>> parts;
};

}  // namespace

std::shared_ptr<const Status> joined(const std::vector<std::shared_ptr<const Status>>& statuses) {
  // Only those that may yet be the first to throw, or a loop that feeds a result back would keep
  // the status of every round.
  std::vector<std::shared_ptr<const Status>> parts;
  const auto add = [&](const std::shared_ptr<const Status>& part) {
    if (!part || part->has_failed() == false) return;
    if (!parts.empty() && parts.back()->has_failed() == true) return;
    if (std::ranges::find(parts, part) == parts.end()) parts.push_back(part);
  };
  for (const auto& status : statuses) {
    if (const auto* several = dynamic_cast<const JoinedStatus*>(status.get())) {
      std::ranges::for_each(several->parts, add);
    } else {
      add(status);
    }
  }
  if (parts.size() < 2) return parts.empty() ? nullptr : parts.front();
  auto all = std::make_shared<JoinedStatus>();
  all->parts = std::move(parts);
  return all;
}

std::string describe(Fault fault, int qubits) {
  switch (fault) {
    case Fault::nan: return "a value is NaN";
    case Fault::infinity: return "a value is infinite";
    case Fault::zero_norm: return "all values are zero, so the row cannot be scaled to length 1";
    case Fault::fractional_index: return "the basis index is not a whole number";
    case Fault::not_a_bit: return "a bit is neither 0 nor 1";
    case Fault::overflow: return "the values are so large that an angle overflows";
    case Fault::bad_weight: return "a weight is NaN or infinite";
    case Fault::bad_angle: return "an angle of the circuit is NaN or infinite for these values";
    case Fault::bad_slope:
      return "an angle of the circuit has no finite derivative at these values";
    case Fault::far_point: return "its voxel lies beyond 32-bit coordinates";
    case Fault::failed_factor: return "it has a pivot that is not positive";
    case Fault::upper_factor:
      return "its lower triangle is empty and its upper one is not; if it is an upper factor, say "
             "upper=True (Triangle::upper in C++), and if not, name the lower one";
    case Fault::index_out_of_range: break;
  }
  return concat("the basis index is out of range: 0 to ", (std::int64_t{1} << qubits) - 1, " for ",
                counted(qubits, "qubit"));
}

KernelStatus::~KernelStatus() {
  if (!recycled_) return;
  const std::lock_guard lock{pool_.mutex_};
  pool_.free_.push_back(word_);  // cannot throw: pop() reserved room for every word
}

void KernelStatus::check() const {
  if (*word_.raised == 0) return;
  unsigned long long worst = 0;
  pool_.device_.read_settled(&worst, word_.worst, sizeof worst);
  if (worst == 0) return;  // raised by an earlier replay of a graph
  const unsigned long long code = ~worst;
  const auto fault = static_cast<Fault>(code & ((1U << hal::fault_bits) - 1));
  const auto number = static_cast<std::int64_t>(code >> hal::fault_bits);
  if (fault == Fault::failed_factor) throw NotPositiveDefinite{number};
  if (fault == Fault::upper_factor)
    throw InvalidArgument{concat("factor ", number, ": ", describe(fault, qubits_))};
  if (!rows_of_x_) throw BadRow{number, describe(fault, qubits_)};
  const bool is_of_y = number >= *rows_of_x_;
  const std::int64_t row = is_of_y ? number - *rows_of_x_ : number;
  throw BadRow{row, describe(fault, qubits_), concat("row ", row, is_of_y ? " of y" : " of x")};
}

std::optional<bool> KernelStatus::has_failed() const {
  return has_ended_ ? std::optional{*word_.raised != 0} : std::nullopt;
}

hal::StatusWord StatusPool::pop() {
  const std::lock_guard lock{mutex_};
  if (free_.empty()) {
    free_.reserve((chunks_.size() + 1) * words_per_chunk);
    auto* worst = static_cast<unsigned long long*>(device_.allocate_permanent(
        words_per_chunk * sizeof(unsigned long long), hal::Placement::device));
    auto* raised = static_cast<unsigned*>(
        device_.allocate_permanent(words_per_chunk * sizeof(unsigned), hal::Placement::pinned));
    chunks_.push_back({worst, raised});
    for (std::size_t i = 0; i < words_per_chunk; ++i) free_.push_back({worst + i, raised + i});
  }
  const hal::StatusWord word = free_.back();
  free_.pop_back();
  return word;
}

std::shared_ptr<const KernelStatus> StatusPool::take(Fence& fence, int qubits,
                                                     std::optional<std::int64_t> rows_of_x) {
  const hal::StatusWord word = making_room(fence.stream(), [this] { return pop(); });
  // A graph may replay at any time, so its word is never reused, and each replay clears it.
  auto status =
      std::make_shared<KernelStatus>(*this, word, qubits, rows_of_x, !fence.is_captured());
  if (!fence.is_captured())
    fence.hold_small({status.get(), [status](KernelStatus* ended) { ended->has_ended_ = true; }});
  if (*word.raised != 0 || fence.is_captured()) {
    device_.zero(backend_of(fence.stream()), word.worst, sizeof *word.worst);
    *word.raised = 0;
  }
  return status;
}

}  // namespace qferry::detail
