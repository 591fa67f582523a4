#include <bit>

#include "core/base/text.hpp"
#include "core/distributed/shard_norm.hpp"
#include "core/distributed/split.hpp"
#include "core/distributed/top_hadamards.hpp"
#include "core/encode/qubits.hpp"
#include "core/encode/validate.hpp"
#include "core/encode/widen.hpp"
#include "core/hal/distributed.hpp"
#include "core/runtime/convert.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

int top_qubits_of(const Communicator& comm) {
  const auto ranks = static_cast<unsigned>(comm.size());
  if (!std::has_single_bit(ranks))
    throw InvalidArgument{concat("a state is sharded over 1, 2, 4, 8, ... ranks, not ", ranks)};
  return std::countr_zero(ranks);
}

EncodePlan plan_for_shards(const ConstView& samples, const Encoding& encoding,
                           std::optional<int> requested, int top_qubits) {
  if (encoding.is_circuit()) throw InvalidArgument{"a circuit's state cannot be sharded"};
  const bool is_amplitude = recipe_of(encoding).width == Width::amplitudes;
  if (is_amplitude && !requested)
    throw InvalidArgument{
        "amplitude needs the number of qubits, which a rank's columns do not tell"};
  const ConstView one_value{nullptr, samples.dtype(), {1, 1}, {}, std::nullopt};
  const int qubits = resolve_qubits(encoding, is_amplitude ? one_value : samples, requested);
  if (qubits <= top_qubits) {
    throw InvalidArgument{concat("a state of ", counted(qubits, "qubit"), " is too small for ",
                                 1 << top_qubits, " ranks; each needs two amplitudes or more")};
  }
  const std::int64_t length = std::int64_t{1} << (qubits - top_qubits);
  if (is_amplitude && samples.shape().cols > length) {
    throw InvalidArgument{concat("wrong width: for amplitude a rank passes only its own ", length,
                                 " columns, not ", samples.shape().cols)};
  }
  EncodePlan plan{encoding, qubits};
  if (plan.circuit()) {
    throw InvalidArgument{"only rotations about Z and ZZ, each on its qubits once, can be sharded"};
  }
  return plan;
}

/// Tells options apart, though not for people to read.
std::string text_of(const EncodePlan::Form& form) {
  std::ostringstream text;
  text << std::hexfloat;
  if (const auto* amplitude = std::get_if<Amplitude>(&form)) text << amplitude->pad_with;
  if (const auto* map = std::get_if<hal::ProductMap>(&form))
    text << static_cast<int>(map->kind) << map->scale << ' ' << map->reps;
  if (const auto* layers = std::get_if<hal::Layers>(&form)) {
    text << layers->angles.scale << ' ' << layers->reps;
    for (const hal::QubitMask mask : layers->partners) text << ' ' << mask;
  }
  return text.str();
}

/// One rank's part in one call. All that may be wrong with the arguments, or lack memory, shows
/// when it is made, before the ranks depend on each other.
class ShardWork {
 public:
  ShardWork(Communicator& comm, const Stream& stream, const ConstView& samples,
            const std::optional<View>& target, const Encoding& encoding,
            const EncodeOptions& options)
      : comm_{comm},
        stream_{stream},
        samples_{Internals::state(samples)},
        plan_{plan_for_shards(samples, encoding, options.qubits, top_qubits_of(comm))},
        low_qubits_{plan_.qubits() - top_qubits_of(comm)} {
    check_for_kernel(samples_, stream, "samples");
    wait_for_writes(samples_);
    if (plan_.lacks_angles(samples_.shape)) {
      Operation op{stream, "qferry::widen"};
      samples_ = widened(op, samples_, plan_.qubits());
    }
    const Shape shape{samples_.shape.rows, std::int64_t{1} << low_qubits_};
    const DType dtype = resolve_dtype(encoding, samples_.dtype, options.dtype);
    std::string contents = text_of(plan_.form());
    if (!std::holds_alternative<Amplitude>(plan_.form()) && shape.rows > 0)
      contents += split_samples(encoding);
    summary = concat(encoding.name(), " of ", counted(shape.rows, "row"), " on ",
                     counted(plan_.qubits(), "qubit"), " in ", name_of(dtype), '\n',
                     std::hash<std::string>{}(contents));

    if (!target) array.emplace(stream, shape, dtype);
    shard_ = target ? Internals::state(*target) : Internals::state(*array);
    check_for_kernel(shard_, stream, "states");
    require_apart(shard_, "states", samples_, "samples");
    if (!is_row_major(shard_) || !is_in_reach(shard_, stream))
      throw InvalidArgument{
          concat("a shard is row-major, without gaps, and on ", stream.device().name())};
    const auto* layers = std::get_if<hal::Layers>(&plan_.form());
    layer_count_ = layers != nullptr ? layers->reps : 1;
    if (comm.size() > 1 && (layer_count_ > 1 || std::holds_alternative<Iqp>(plan_.form())))
      top_hadamards_.emplace(comm, stream, shard_);
  }

  [[nodiscard]] std::int64_t length() const { return shard_.shape.cols; }

  void run() const {
    if (is_empty(shard_.shape)) return;
    OwnSteps own;
    std::optional<Operation> op;
    own([&] { op.emplace(stream_, "qferry::write_shard").write_in_place(shard_); });
    if (const auto* amplitude = std::get_if<Amplitude>(&plan_.form())) {
      normalise_shard(comm_, own, stream_, samples_, amplitude->pad_with, shard_);
    } else {
      // iqp ends with Hadamard gates, where the other circuits start each layer with them.
      for (int layer = 0; layer < layer_count_; ++layer) {
        own([&] { run_layer(layer); });
        const bool mixes = layer + 1 < layer_count_ || std::holds_alternative<Iqp>(plan_.form());
        if (top_hadamards_ && mixes) top_hadamards_->apply(own);
      }
    }
    own([&] { op->finish().wait(); });
    own.settle(comm_);
  }

  /// A line for people and a digest, which must be the same on every rank.
  std::string summary;
  std::optional<Array> array;

 private:
  /// Gives a digest of their values.
  std::string split_samples(const Encoding& encoding) {
    const HostArray given = Array{stream_, Internals::make<ConstView>(samples_)}.to_host();
    std::vector<double> values(samples_.shape.rows * samples_.shape.cols);
    const ViewState wide = row_major_view(values.data(), DType::float64, samples_.shape);
    convert(wide, Internals::state(ConstView{given}));
    validate_rows(wide, encoding, plan_.qubits());
    split_ = split_for_rank(plan_, wide, low_qubits_, comm_.rank());
    return concat(' ', std::hash<std::string_view>{}({reinterpret_cast<const char*>(values.data()),
                                                      values.size() * sizeof(double)}));
  }

  template <class T>
  [[nodiscard]] Operand upload(Operation& op, const std::vector<T>& values) const {
    const std::int64_t rows = shard_.shape.rows;
    return op.read(host_view(values.data(), {rows, std::ssize(values) / rows}), "factors");
  }

  void run_layer(int layer) const {
    std::vector<std::complex<double>> factors = split_.factors;
    const std::size_t width = factors.size() / shard_.shape.rows;
    for (std::size_t at = 0; at < factors.size() && layer == 0; at += width)
      factors[at] *= split_.first_scale;

    Operation op{stream_, "qferry::encode_layer"};
    const hal::EncodeArgs args{upload(op, split_.low_samples), matrix_of(shard_), low_qubits_,
                               op.status(plan_.qubits())};
    EncodePlan::Form form = split_.low_form;
    if (layer > 0) std::get<hal::Layers>(form).start = hal::Layers::Start::from_states;
    launch_form(form, op, args);
    if (comm_.size() > 1) op.launch(hal::TurnRows{upload(op, factors), args.states});
    op.finish();
  }

  Communicator& comm_;
  Stream stream_;
  ViewState samples_;
  EncodePlan plan_;
  int low_qubits_;
  int layer_count_ = 1;
  Split split_;
  ViewState shard_;
  std::optional<TopHadamards> top_hadamards_;
};

void require_same_call(const std::vector<std::string>& summaries) {
  const auto words = [&](std::size_t rank) {
    return summaries[rank].substr(0, summaries[rank].find('\n'));
  };
  for (std::size_t rank = 1; rank < summaries.size(); ++rank) {
    if (summaries[rank] == summaries.front()) continue;
    throw InvalidArgument{
        words(rank) == words(0)
            ? concat("ranks 0 and ", rank, " pass different samples or options")
            : concat("rank 0 asks for ", words(0), ", but rank ", rank, " for ", words(rank))};
  }
}

/// Padding belongs at the end of a row, and not at the end of each rank's columns.
void require_whole_rows(Communicator& comm, std::int64_t width, std::int64_t length) {
  const std::vector<std::string> widths = comm.gather(concat(width));
  for (std::size_t rank = 1; rank < widths.size(); ++rank) {
    if (widths[rank] == "0" || widths[rank - 1] == concat(length)) continue;
    throw InvalidArgument{concat("wrong width: rank ", rank, " has columns, so rank ", rank - 1,
                                 " must pass all its ", length, ", not ", widths[rank - 1])};
  }
}

/// Gives a new array unless there is a `target`.
std::optional<Array> run_shard(Communicator& comm, const Stream& stream, const ConstView& samples,
                               const std::optional<View>& target, const Encoding& encoding,
                               EncodeOptions options) {
  const Trace trace{"qferry::encode_shard"};
  std::optional<ShardWork> work;
  require_same_call(comm.agree([&] {
    refuse_capture(stream, "encoding a shard");
    if (target) {
      const int own_qubits =
          qubits_of_states(Internals::state(*target), Internals::state(samples), "states");
      options = {own_qubits + top_qubits_of(comm), target->dtype()};
    }
    return work.emplace(comm, stream, samples, target, encoding, options).summary;
  }));
  if (recipe_of(encoding).width == Width::amplitudes)
    require_whole_rows(comm, samples.shape().cols, work->length());
  work->run();
  return work->array;
}

}  // namespace
}  // namespace detail

Array encode_shard(Communicator& comm, const Stream& stream, const ConstView& samples,
                   const Encoding& encoding, const EncodeOptions& options) {
  return detail::run_shard(comm, stream, samples, std::nullopt, encoding, options).value();
}

void encode_shard_into(Communicator& comm, const Stream& stream, const ConstView& samples,
                       const View& shard, const Encoding& encoding) {
  detail::run_shard(comm, stream, samples, shard, encoding, {});
}

}  // namespace qferry
