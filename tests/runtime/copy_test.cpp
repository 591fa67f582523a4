#include <cstring>

#include "tests/support/words.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(Copy);

/// A matrix within a block of random bytes, pageable or pinned.
class Placed {
 public:
  Placed(std::mt19937_64& random, Device device, Shape shape, DType dtype)
      : shape_{shape}, dtype_{dtype}, size_{static_cast<std::int64_t>(size_of(dtype))} {
    const std::int64_t inner = random() % 4 == 0 ? 2 : 1;
    const std::int64_t gap = random() % 3 == 0 ? 3 : 0;
    strides_ = random() % 3 != 0 ? Strides{inner * shape.cols + gap, inner}
                                 : Strides{inner, inner * shape.rows + gap};
    const std::int64_t length = offset(shape.rows - 1, shape.cols - 1) + 2 * size_;
    if (random() % 4 == 0) {
      origin_ = offset(shape.rows - 1, 0);
      strides_.row *= -1;
    }
    block_ = std::make_shared<std::pmr::vector<std::uint64_t>>(
        length / 8 + 1,
        random() % 3 == 0 ? pinned_resource(device) : std::pmr::new_delete_resource());
    for (std::uint64_t& word : *block_) word = random();
    is_owned_ = random() % 2 == 0;
  }

  [[nodiscard]] View view() const {
    const View bare{bytes() + origin_, dtype_, shape_, strides_, std::nullopt};
    return is_owned_ ? bare.owned_by(block_) : bare;
  }
  [[nodiscard]] View block() const { return host_view(std::span{*block_}); }
  /// The same matrix within a device's `copy` of the block.
  [[nodiscard]] View view_on(Device device, void* copy) const {
    return {static_cast<char*>(copy) + origin_, dtype_, shape_, strides_, device};
  }
  [[nodiscard]] std::string content() const { return {bytes(), block_->size() * 8}; }

  /// The block as it would be with `source`'s elements in place of its own.
  [[nodiscard]] std::string content_with(const Placed& source) const {
    std::string expected = content();
    for (std::int64_t row = 0; row < shape_.rows; ++row) {
      for (std::int64_t col = 0; col < shape_.cols; ++col) {
        std::memcpy(&expected[offset(row, col)], source.bytes() + source.offset(row, col), size_);
      }
    }
    return expected;
  }

 private:
  [[nodiscard]] char* bytes() const { return reinterpret_cast<char*>(block_->data()); }
  [[nodiscard]] std::int64_t offset(std::int64_t row, std::int64_t col) const {
    return origin_ + (row * strides_.row + col * strides_.col) * size_;
  }

  Shape shape_;
  DType dtype_;
  std::int64_t size_;
  Strides strides_;
  std::int64_t origin_ = 0;
  std::shared_ptr<std::pmr::vector<std::uint64_t>> block_;
  bool is_owned_;
};

TEST_P(Copy, AnyHostLayoutThereAndBackTouchesOnlyItsElements) {
  constexpr std::array dtypes{DType::uint8, DType::int16, DType::float32, DType::float64,
                              DType::complex128};
  for (int trial = 0; trial < 100; ++trial) {
    const DType dtype = dtypes[trial % dtypes.size()];
    // Every third has several pieces: of many rows, or of rows longer than a piece.
    const auto elements = static_cast<std::int64_t>(
        1 + random() % (trial % 3 == 0 ? (6 << 20) / size_of(dtype) : 3000));
    const std::int64_t narrow =
        1 + static_cast<std::int64_t>(random() % (random() % 2 == 0 ? 3 : 70));
    const Shape shape = random() % 2 == 0 ? Shape{narrow, elements / narrow + 1}
                                          : Shape{elements / narrow + 1, narrow};
    SCOPED_TRACE(testing::Message{} << "trial " << trial << ": " << shape << ' ' << dtype);
    const Placed source{random, device, shape, dtype};
    const Placed target{random, device, shape, dtype};
    const std::string expected = target.content_with(source);
    const ConstView from = trial % 7 == 0 ? ConstView{source.view()} : Array{stream, source.view()};
    copy_into(stream, from, target.view()).wait();
    ASSERT_TRUE(target.content() == expected);
  }
}

TEST_P(Copy, SizesAroundEachChangeOfPath) {
  for (const std::size_t mebibytes : {1, 3, 16, 128}) {
    for (const int extra : {-1, 0, 1}) {
      const std::size_t count = (mebibytes << 18) + extra;
      const Array array{stream, HostWords{count, 100}};
      EXPECT_TRUE(counts_from(array, 100)) << count;
    }
  }
}

TEST_P(Copy, AnyDeviceLayoutTouchesOnlyItsElements) {
  constexpr std::array dtypes{DType::uint8, DType::float16, DType::float32, DType::complex64,
                              DType::complex128};
  for (int trial = 0; trial < 60; ++trial) {
    const DType dtype = dtypes[trial % dtypes.size()];
    const Shape shape{1 + static_cast<std::int64_t>(random() % 90),
                      1 + static_cast<std::int64_t>(random() % 90)};
    SCOPED_TRACE(testing::Message{} << "trial " << trial << ": " << shape << ' ' << dtype);
    const Placed source{random, device, shape, dtype};
    const Placed target{random, device, shape, dtype};
    const std::string expected = target.content_with(source);
    const Array source_block{stream, source.block()};
    const Array target_block{stream, target.block()};
    {
      const auto from = source_block.access<std::uint64_t>(stream);
      const auto to = target_block.access<std::uint64_t>(stream);
      queue_copy(stream, trial % 3 == 0 ? source.view() : source.view_on(device, from.data()),
                 trial % 3 == 1 ? target.view() : target.view_on(device, to.data()));
    }
    if (trial % 3 != 1) queue_copy(stream, target_block, target.block());
    stream.sync();
    EXPECT_EQ(target.content(), expected);
  }
}

TEST_P(Copy, RefusesATargetThatOverlapsItself) {
  const Array array = words_on(stream, 12, 0);
  const auto access = array.access<Word>(stream);
  std::array<Word, 4> host{};
  EXPECT_ERROR(copy_into(stream, device_view(device, access.data(), {2, 2}),
                         host_view(host.data(), {2, 2}, Strides{1, 1})),
               InvalidArgument, "overlap each other");
}

TEST_P(Copy, PassesOnTheStatusOfStates) {
  const Array states = encode(stream, Rows<float>{{2, 2}, {1, 2, 0, 0}}, Amplitude{});
  std::array<Complex64, 4> host{};
  EXPECT_ERROR(copy_into(stream, states, host_view(host.data(), {2, 2})).wait(), BadRow, "row 1");
  EXPECT_NEAR(host[1].real(), 2 / std::sqrt(5.0), 1e-6);
  host.fill(1);
  copy_into(stream, host_view(host.data(), {2, 2}), states).wait();
  EXPECT_NO_THROW(states.wait());
}

TEST_P(Copy, EncodingDuringTheUploadGivesTheSameBitsAndNamesTheRightRow) {
  // Rows that straddle the pieces, and rows that span several.
  for (const Shape shape : {Shape{70001, 7}, Shape{5, 300001}}) {
    auto samples = std::make_shared<Rows<double>>(Rows<double>{shape});
    for (double& value : samples->values) value = static_cast<double>(random() % 1000) + 1;
    const std::int64_t bad = shape.rows - 2;
    samples->at(bad, 1) = samples->at(bad + 1, 0) = NAN;
    PinnedBuffer<double> pinned{device, samples->values.size()};
    std::ranges::copy(samples->values, pinned.span().begin());
    std::vector<double> columns;
    for (std::int64_t col = 0; col < shape.cols; ++col) {
      for (std::int64_t row = 0; row < shape.rows; ++row) columns.push_back(samples->at(row, col));
    }

    const auto expected = read_states(encode(stream, Array{stream, *samples}, Amplitude{}));
    for (const ConstView& view :
         {ConstView{*samples}, ConstView{*samples}.owned_by(samples), ConstView{pinned.view(shape)},
          ConstView{host_view(columns.data(), shape, Strides{1, shape.rows})}}) {
      const Array states = encode(stream, view, Amplitude{});
      EXPECT_THAT([&] { states.wait(); },
                  testing::Throws<BadRow>(testing::Property(&BadRow::row, bad)));
      const auto good = static_cast<std::size_t>(bad * expected.shape.cols);
      const auto actual = read_states(states);
      EXPECT_TRUE(
          same_bits(std::span{actual.values}.first(good), std::span{expected.values}.first(good)));
    }
  }
}

TEST_P(Copy, IsCounted) {
  const HostWords host{many, 0};
  const std::size_t bytes = many * sizeof(Word);
  const Counters before = device.counters();
  const Array array = Array{stream, host}.to(stream);
  copy_into(stream, array, host).wait();
  const Counters after = device.counters();
  EXPECT_EQ(after.bytes_uploaded - before.bytes_uploaded, device.is_cpu() ? 0 : bytes);
  EXPECT_EQ(after.bytes_downloaded - before.bytes_downloaded, device.is_cpu() ? 0 : bytes);
  EXPECT_EQ(after.bytes_copied - before.bytes_copied, device.is_cpu() ? 3 * bytes : bytes);
  EXPECT_EQ(after.allocations - before.allocations, 2);
  EXPECT_EQ(after.allocated_bytes - before.allocated_bytes, bytes);
  EXPECT_EQ(after.staging_bytes > 0, !device.is_cpu());
}

}  // namespace
}  // namespace qferry::test
