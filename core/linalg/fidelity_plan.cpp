#include "core/linalg/fidelity_plan.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/encode/encoder.hpp"
#include "core/encode/qubits.hpp"
#include "core/linalg/matrices.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

constexpr std::int64_t max_blas_length = std::numeric_limits<int>::max();
/// Past this a larger tile is no faster, and its launches stay within every vendor's limit.
constexpr std::int64_t max_tile_rows = 1 << 15;

int qubits_for_fidelity(const Encoding& encoding, const ConstView& x,
                        const std::optional<ConstView>& y, std::optional<int> requested) {
  if (y && y->shape().cols != x.shape().cols) {
    throw InvalidArgument{concat("wrong width: a row of x has ", counted(x.shape().cols, "value"),
                                 ", but a row of y has ", y->shape().cols)};
  }
  const Recipe& recipe = recipe_of(encoding);
  if (y) require_shared_weights(encoding, "a kernel matrix of two tables");
  if (recipe.takes_index() && !recipe.circuit) requested = requested.value_or(hal::max_qubits);
  const auto qubits_of = [&](const ConstView& samples) {
    return resolve_qubits(encoding, samples, requested, max_fidelity_qubits(encoding));
  };
  if (y) static_cast<void>(qubits_of(*y));
  const int qubits = qubits_of(x);
  // Wires that no angle turns are alike in all states.
  return recipe.width == Width::up_to_one_per_qubit ? static_cast<int>(x.shape().cols) : qubits;
}

DType dtype_for_fidelity(const Encoding& encoding, const ConstView& x, const ConstView& y,
                         std::optional<DType> requested) {
  const bool is_double = resolve_dtype(encoding, x.dtype(), std::nullopt) == DType::complex128 ||
                         scalar_type(y.dtype()) == DType::float64;
  const DType dtype = scalar_type(requested.value_or(is_double ? DType::float64 : DType::float32));
  if (dtype != DType::float32 && dtype != DType::float64) {
    throw InvalidArgument{concat("fidelities are float32 or float64, not ", name_of(dtype))};
  }
  return dtype;
}

/// BLAS is fastest on rows that start at whole vectors.
std::int64_t padded_width(std::int64_t width) { return (width + 3) / 4 * 4; }

/// One long sum in float32 would round its small terms away: 4,096 of them lose up to 1e-4. So BLAS
/// adds pieces, and then their sums. Shorter ones than 512 would slow it.
std::int64_t piece_of_sum(std::int64_t width, DType dtype) {
  const auto half_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(width))) / 2;
  return std::int64_t{1} << (dtype == DType::float32 ? std::max(9, half_bits) : 30);
}

/// The pieces' sums would be rounded away too, so after this many values they move to a total.
std::int64_t run_of_sum(std::int64_t width, DType dtype) {
  return dtype == DType::float32 ? 32 * piece_of_sum(width, dtype) : width;
}

}  // namespace

FidelityPlan::FidelityPlan(Device device, const ConstView& x, const std::optional<ConstView>& y,
                           const Encoding& encoding, const FidelityOptions& options)
    : device_{device},
      encoding_{encoding, qubits_for_fidelity(encoding, x, y, options.qubits)},
      shape_{x.shape().rows, y.value_or(x).shape().rows},
      is_symmetric_{!y},
      dtype_{dtype_for_fidelity(encoding, x, y.value_or(x), options.dtype)},
      panel_dtype_{dtype_ == DType::float32 ? DType::complex64 : DType::complex128} {
  static_cast<void>(dense_bytes(shape_, dtype_));
  const bool is_product = shortcut<hal::ProductMap>() != nullptr;
  if (is_product) {
    panel_dtype_ = dtype_;
    panel_width_ = std::int64_t{3} * qubits();
  } else if (const auto* amplitude = shortcut<Amplitude>()) {
    if (!is_complex(x.dtype()) && !is_complex(y.value_or(x).dtype())) panel_dtype_ = dtype_;
    const std::int64_t missing = (std::int64_t{1} << qubits()) - x.shape().cols;
    if (missing > 0 && amplitude->pad_with != 0.0)  // its phase is common to all rows
      padding_ = {std::abs(amplitude->pad_with), static_cast<double>(missing)};
    panel_width_ = x.shape().cols + (padding_.count > 0 ? 1 : 0);
  } else {
    panel_width_ = std::int64_t{1} << qubits();
  }
  const auto value_bytes = static_cast<int>(size_of(panel_dtype_));
  needs_blas_ =
      !is_product && panel_width_ > backend_of(device).facts().max_direct_row_bytes / value_bytes;
  circuit_row_bytes_ = Encoder::row_bytes(encoding_, panel_dtype_);
  tile_rows_ = choose_tile_rows(options.memory_budget);
}

std::optional<SlicedProducts::Sizes> FidelityPlan::sliced(Shape tile) const {
  const SlicedProducts::Sizes sizes{tile, panel_width_, panel_dtype_};
  return needs_blas_ && sizes.suit(device_) ? std::optional{sizes} : std::nullopt;
}

int FidelityPlan::overlap_tiles() const {
  if (!needs_blas_) return 0;
  return panel_width_ > run_of_sum(panel_width_, dtype_) ? 2 : 1;
}

std::size_t FidelityPlan::bytes_for(std::int64_t tile_rows) const {
  const Shape tile{std::min(tile_rows, shape_.rows), std::min(tile_rows, shape_.cols)};
  const bool has_one_panel = is_symmetric_ && tile_rows >= shape_.rows;
  const double elements = static_cast<double>(tile.rows + (has_one_panel ? 0 : tile.cols)) *
                              static_cast<double>(padded_width(panel_width_)) +
                          static_cast<double>(overlap_tiles() * tile.rows * tile.cols);
  const double tables =
      static_cast<double>(circuit_row_bytes_) * static_cast<double>(std::max(tile.rows, tile.cols));
  // A column-major result turns the tile over.
  const auto slices = [&](Shape way) {
    const auto sizes = sliced(way);
    return sizes ? sizes->bytes() : 0;
  };
  return static_cast<std::size_t>(
             std::min(elements * static_cast<double>(size_of(panel_dtype_)) + tables, 0x1p62)) +
         std::max(slices(tile), slices({tile.cols, tile.rows}));
}

std::int64_t FidelityPlan::choose_tile_rows(std::optional<std::size_t> budget) const {
  if (budget && *budget < bytes_for(1)) {
    throw InvalidArgument{concat("the memory budget of ", readable_bytes(*budget),
                                 " is too small: one pair of rows on ", counted(qubits(), "qubit"),
                                 " needs ", readable_bytes(bytes_for(1)))};
  }
  // BLAS could not step from one such row to the next.
  if (padded_width(panel_width_) > max_blas_length) return 1;
  const std::size_t allowed = budget.value_or(device_.memory_bytes() / 8);
  const std::int64_t longest = std::max({shape_.rows, shape_.cols, std::int64_t{1}});
  std::int64_t rows = std::min(longest, max_tile_rows);
  while (rows > 1 && bytes_for(rows) > allowed) rows -= std::max<std::int64_t>(1, rows / 16);
  const std::int64_t tiles = (longest + rows - 1) / rows;
  return (longest + tiles - 1) / tiles;
}

/// The workspace of one call, and the steps on it.
class FidelityPlan::Tiles {
 public:
  /// Some of the rows of x or of y.
  struct Rows {
    const ViewState& samples;
    std::int64_t first;
    std::int64_t count;
    hal::StatusWord status;
  };

  Tiles(const FidelityPlan& plan, Operation& op, Shape tile)
      : plan_{plan},
        op_{op},
        encoder_{op, plan.encoding_, plan.shape_.rows, plan.tile_rows_, plan.panel_dtype_},
        overlaps_{op.scratch(plan.overlap_tiles() > 0 ? tile : Shape{}, plan.panel_dtype_)},
        totals_{op.scratch(plan.overlap_tiles() > 1 ? tile : Shape{}, plan.panel_dtype_)} {
    if (const auto sizes = plan.sliced(tile)) sliced_.emplace(op, *sizes);
  }

  /// Gives the part of `memory` that it has filled.
  [[nodiscard]] ViewState fill_panel(ViewState memory, const Rows& rows) {
    memory.shape = {rows.count, plan_.panel_width_};
    const EncodePlan& encoding = plan_.encoding_;
    if (!plan_.needs_blas_) memory.strides = {1, rows.count};
    hal::EncodeArgs args{encoding.by_bit(rows.samples, rows.first, rows.count), matrix_of(memory),
                         encoding.qubits(), rows.status};
    args.status.first_row += rows.first;
    if (const auto* map = plan_.shortcut<hal::ProductMap>()) {
      args.states = matrix_of(transposed(memory));
      op_.launch(hal::BlochVectors{args, *map});
    } else if (plan_.shortcut<Amplitude>() != nullptr) {
      op_.launch(hal::UnitRows{args, plan_.padding_});
    } else {
      encoder_.launch(rows.samples, rows.first, args.states, args.status);
    }
    return memory;
  }

  void fill_block(const ViewState& left, const ViewState& right,
                  const hal::FidelityBlock& block) const {
    const hal::ProductFidelities pairs{matrix_of(transposed(left)), matrix_of(transposed(right)),
                                       block};
    if (plan_.shortcut<hal::ProductMap>() != nullptr) return op_.launch(pairs);
    if (!plan_.needs_blas_) return op_.launch(hal::DirectOverlaps{pairs});
    op_.launch(hal::SquareOverlaps{overlaps_of(left, right, block.is_diagonal), block});
  }

 private:
  [[nodiscard]] hal::Matrix overlaps_of(const ViewState& left, const ViewState& right,
                                        bool is_diagonal) const {
    const auto fitted = [&](ViewState memory) {
      memory.shape = {left.shape.rows, right.shape.rows};
      memory.strides = {right.shape.rows, 1};
      return memory;
    };
    const ViewState recent = fitted(overlaps_);
    const std::int64_t run = run_of_sum(plan_.panel_width_, plan_.dtype_);
    for (std::int64_t done = 0; done < plan_.panel_width_; done += run) {
      const std::int64_t count = std::min(run, plan_.panel_width_ - done);
      multiply(slice_columns(left, done, count), slice_columns(right, done, count), recent,
               is_diagonal, done > 0);
      if (plan_.overlap_tiles() == 1) return matrix_of(recent);
      op_.launch(
          hal::CarryOverlaps{matrix_of(recent), matrix_of(fitted(totals_)), done > 0, is_diagonal});
    }
    return matrix_of(fitted(totals_));
  }

  void multiply(const ViewState& left, const ViewState& right, const ViewState& overlaps,
                bool is_diagonal, bool adds) const {
    if (sliced_) return sliced_->multiply(left, right, overlaps, is_diagonal, adds);
    const std::int64_t piece = piece_of_sum(plan_.panel_width_, plan_.dtype_);
    const auto columns = [](const ViewState& rows) {
      return for_blas(transposed(rows)).value().panel;
    };
    for (std::int64_t done = 0; done < left.shape.cols; done += piece) {
      const std::int64_t count = std::min(piece, left.shape.cols - done);
      const hal::Panel part = columns(slice_columns(left, done, count));
      if (is_diagonal) {
        op_.launch(hal::Herk{part, columns(overlaps), adds || done > 0});
      } else {
        const hal::Panel other = columns(slice_columns(right, done, count));
        op_.launch(hal::Gemm{other, part, columns(overlaps), adds || done > 0});
      }
    }
  }

  const FidelityPlan& plan_;
  Operation& op_;
  Encoder encoder_;
  ViewState overlaps_;
  ViewState totals_;
  std::optional<SlicedProducts> sliced_;
};

void FidelityPlan::queue(Operation& op, const FidelityOperands& operands,
                         const std::function<void(double)>& on_progress) const {
  if (needs_blas_) backend_of(op.stream().device()).load_blas(false);
  if (is_empty(shape_)) return;
  const hal::StatusWord status =
      op.status(qubits(), is_symmetric_ ? std::nullopt : std::optional{shape_.rows});
  std::array samples{&operands.x, operands.y ? &*operands.y : &operands.x};
  std::array statuses{status, status};
  if (!is_symmetric_) statuses[1].first_row = shape_.rows;
  ViewState kernel = operands.kernel;
  if (is_column_major(kernel)) {  // kernels write along rows
    kernel = transposed(kernel);
    std::swap(samples[0], samples[1]);
    std::swap(statuses[0], statuses[1]);
  }

  const auto [rows, cols] = kernel.shape;
  const Shape tile{std::min(tile_rows_, rows), std::min(tile_rows_, cols)};
  Tiles tiles{*this, op, tile};
  const std::int64_t width = padded_width(panel_width_);
  const ViewState left_memory = op.scratch({tile.rows, width}, panel_dtype_);
  const ViewState right_memory =
      op.scratch({is_symmetric_ && tile.rows == rows ? 0 : tile.cols, width}, panel_dtype_);

  const auto part = [&](std::int64_t row, std::int64_t col, Shape shape) {
    return matrix_of(slice_columns(kernel, col, shape.cols), row, shape.rows);
  };
  double done = 0;
  for (std::int64_t row = 0; row < rows; row += tile.rows) {
    const std::int64_t height = std::min(tile.rows, rows - row);
    const ViewState left = tiles.fill_panel(left_memory, {*samples[0], row, height, statuses[0]});
    for (std::int64_t col = 0; col < (is_symmetric_ ? row + 1 : cols); col += tile.cols) {
      const std::int64_t length = std::min(tile.cols, cols - col);
      const bool is_diagonal = is_symmetric_ && col == row;
      const ViewState right =
          is_diagonal ? left
                      : tiles.fill_panel(right_memory, {*samples[1], col, length, statuses[1]});
      tiles.fill_block(
          left, right,
          {part(row, col, {height, length}),
           is_symmetric_ ? part(col, row, {length, height}) : hal::Matrix{}, is_diagonal});
      done += static_cast<double>(height * length * (is_symmetric_ && !is_diagonal ? 2 : 1));
      if (on_progress) on_progress(done / static_cast<double>(rows * cols));
    }
  }
}

}  // namespace qferry::detail
