#include "cli/kernel_pictures.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>

#include "cli/heat_map.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

constexpr std::int64_t max_pixels = 2048;
constexpr std::int64_t previewed_side = 8;

/// Calls `use(row, col, value)` for each entry, without a whole copy on the host.
template <class Use>
void for_each_entry(const Array& kernel, Use use) {
  std::int64_t row = 0;
  std::int64_t col = 0;
  const auto read = [&]<class Real>(std::span<const std::byte> piece, Real /*zero*/) {
    for (const Real value :
         std::span{reinterpret_cast<const Real*>(piece.data()), piece.size() / sizeof(Real)}) {
      use(row, col, double{value});
      if (++col < kernel.shape().cols) continue;
      col = 0;
      ++row;
    }
  };
  read_in_pieces(kernel, [&](std::span<const std::byte> piece) {
    kernel.dtype() == DType::float32 ? read(piece, 0.0F) : read(piece, 0.0);
  });
}

}  // namespace

std::string plot_kernel(Communicator& comm, const Array& rows, std::int64_t first_row, Shape whole,
                        std::optional<OutputFile>& file) {
  const auto blocks = [](std::int64_t count, std::int64_t each) {
    return (count + each - 1) / each;
  };
  const Shape block{blocks(whole.rows, max_pixels), blocks(whole.cols, max_pixels)};
  const Shape picture{blocks(whole.rows, block.rows), blocks(whole.cols, block.cols)};
  std::vector<double> means;
  comm.together([&] {
    means.resize(picture.rows * picture.cols);
    for_each_entry(rows, [&](std::int64_t row, std::int64_t col, double value) {
      means[(first_row + row) / block.rows * picture.cols + col / block.cols] += value;
    });
  });
  comm.sum(means);
  std::string key;
  on_first_rank(comm, [&] {
    for (std::int64_t i = 0; i < std::ssize(means); ++i) {
      means[i] /=
          static_cast<double>(std::min(block.rows, whole.rows - i / picture.cols * block.rows) *
                              std::min(block.cols, whole.cols - i % picture.cols * block.cols));
    }
    key = write_heat_map(file.value(), means, picture, false);
    if (picture != whole)
      key += text::concat("; a pixel is the mean of ", block.rows, " x ", block.cols, " entries");
  });
  return key;
}

void print_corner(const Array& kernel) {
  const auto [rows, cols] = kernel.shape();
  const Array corner{kernel.stream(), ConstView{kernel}
                                          .rows(0, std::min(rows, previewed_side))
                                          .columns(0, std::min(cols, previewed_side))};
  std::ostringstream lines;
  lines << std::fixed << std::setprecision(4);
  for_each_entry(corner, [&](std::int64_t /*row*/, std::int64_t col, double value) {
    lines << (col == 0 ? "\n  " : "  ") << value;
    if (col + 1 == corner.shape().cols && kernel.shape().cols > corner.shape().cols)
      lines << "  ...";
  });
  std::cout << lines.str() << (rows > corner.shape().rows ? "\n  ...\n" : "\n");
}

}  // namespace qferry::cli
