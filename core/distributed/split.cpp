// Phases are multiplied and not added, so that large angles lose nothing.
#include "core/distributed/split.hpp"

#include <cmath>

#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using Unit = std::complex<double>;

class Splitter {
 public:
  Splitter(const EncodePlan& plan, const ViewState& samples, int low_qubits, int rank)
      : samples_{plan.by_bit(samples, 0, samples.shape.rows)},
        qubits_{plan.qubits()},
        low_{low_qubits},
        rank_{rank} {}

  Split operator()(hal::ProductMap map) const {
    const bool is_index = map.kind == hal::ProductKind::basis;
    Split split{map, {}, {}};
    std::vector<double> top;
    for (std::int64_t row = 0; row < samples_.rows; ++row) {
      if (is_index) {
        top.push_back(std::floor(std::ldexp(value(row, 0), -low_)));
        split.low_samples.push_back(value(row, 0) - std::ldexp(top.back(), low_));
      }
      for (int k = 0; k < qubits_ && !is_index; ++k) {
        unit(map.scale * value(row, k), row);
        (k < low_ ? split.low_samples : top).push_back(value(row, k));
      }
    }
    split.factors = own_amplitudes(map, top);
    return split;
  }

  Split operator()(Iqp form) const {
    Split split{form, {}, {}, top_scale()};
    for (std::int64_t row = 0; row < samples_.rows; ++row) {
      std::vector<Unit> linear;
      linear.reserve(qubits_);
      std::vector<double> low_pairs;
      for (int k = 0; k < qubits_; ++k) linear.push_back(unit(value(row, k), row));
      for (int low = 0, col = qubits_; low < qubits_; ++low) {
        for (int high = low + 1; high < qubits_; ++high, ++col) {
          if (high < low_) low_pairs.push_back(value(row, col));
          if (is_set(high)) linear[low] *= unit(value(row, col), row);
        }
      }
      Unit& constant = split.factors.emplace_back(1);
      for (int k = 0; k < qubits_; ++k) {
        if (k < low_) split.low_samples.push_back(std::arg(linear[k]));
        if (is_set(k)) constant *= linear[k];
      }
      split.low_samples.insert(split.low_samples.end(), low_pairs.begin(), low_pairs.end());
    }
    return split;
  }

  Split operator()(const hal::Layers& layers) const {
    hal::Layers low_layer = layers;
    low_layer.reps = 1;
    for (int k = 0; k < qubits_; ++k)
      low_layer.partners[k] &= k < low_ ? (hal::QubitMask{1} << low_) - 1 : 0;
    Split split{low_layer, {}, {}, top_scale()};
    split.factors.resize(samples_.rows * (1 + low_), 1);
    for (std::int64_t row = 0; row < samples_.rows; ++row) {
      for (int k = 0; k < low_; ++k) split.low_samples.push_back(value(row, k));
      for (int high = 0; high < qubits_; ++high) {
        for (int low = 0; low <= high; ++low) {
          if ((layers.partners[high] >> low & 1) != 0)
            add_rotation(layers.angles, row, low, high, &split.factors[row * (1 + low_)]);
        }
      }
    }
    return split;
  }

  template <class Other>
  Split operator()(const Other& /*form*/) const {
    throw InvalidArgument{"this encoding cannot be split"};
  }

 private:
  [[nodiscard]] double value(std::int64_t row, int col) const {
    return static_cast<const double*>(
        samples_.data)[row * samples_.row_stride + col * samples_.col_stride];
  }
  [[nodiscard]] bool is_set(int qubit) const {
    return qubit >= low_ && (rank_ >> (qubit - low_) & 1) != 0;
  }
  [[nodiscard]] double top_scale() const { return std::sqrt(std::ldexp(1, low_ - qubits_)); }

  static Unit unit(double angle, std::int64_t row) {
    if (!std::isfinite(angle)) throw BadRow{row, describe(hal::Fault::overflow, 0)};
    return std::polar(1.0, angle);
  }

  /// A rotation turns the amplitudes in which an odd number of its qubits are 1.
  void add_rotation(hal::Angles angles, std::int64_t row, int low, int high, Unit* factors) const {
    const double size =
        low == high ? value(row, low)
                    : (angles.origin - value(row, low)) * (angles.origin - value(row, high));
    const Unit turn = unit(angles.scale * size, row);
    if (high < low_) return;
    if (angles.is_centred) factors[0] *= unit(-angles.scale * size / 2, row);
    if (is_set(high) != (low != high && is_set(low))) factors[0] *= turn;
    if (low < low_) factors[1 + low] *= is_set(high) ? std::conj(turn) : turn;
  }

  /// The rank's amplitude in each product of the top qubits, which the CPU's kernel makes.
  [[nodiscard]] std::vector<Unit> own_amplitudes(hal::ProductMap map,
                                                 std::vector<double>& top) const {
    const std::int64_t rows = samples_.rows;
    const std::int64_t width = std::ssize(top) / rows;
    const std::int64_t length = std::int64_t{1} << (qubits_ - low_);
    std::vector<Unit> states(rows * length, 1);
    if (length > 1) {
      Operation op{Stream::per_thread_default(Device::cpu()), "qferry::encode_top_qubits"};
      op.launch(hal::EncodeProduct{{op.read(host_view(top.data(), {rows, width}), "samples"),
                                    op.write(host_view(states.data(), {rows, length}), "states"),
                                    qubits_ - low_, op.status(qubits_)},
                                   map});
      op.finish();
    }
    for (std::int64_t row = 0; row < rows; ++row) states[row] = states[row * length + rank_];
    states.resize(rows);
    return states;
  }

  hal::Matrix samples_;
  int qubits_;
  int low_;
  int rank_;
};

}  // namespace

Split split_for_rank(const EncodePlan& plan, const ViewState& samples, int low_qubits, int rank) {
  return std::visit(Splitter{plan, samples, low_qubits, rank}, plan.form());
}

}  // namespace qferry::detail
