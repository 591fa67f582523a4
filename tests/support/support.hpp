#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <ostream>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "qferry/qferry.hpp"
#include "tests/encode/oracle.hpp"

namespace qferry {

inline std::ostream& operator<<(std::ostream& out, const Device& device) {
  return out << device.name();
}
inline std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name_of(dtype); }
inline std::ostream& operator<<(std::ostream& out, Shape shape) {
  return out << shape.rows << " x " << shape.cols;
}

namespace test {

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

inline constexpr std::array precisions{DType::complex64, DType::complex128};

/// Those whose oracles are quick at any size. feature_maps.hpp has the rest.
inline constexpr std::array<std::string_view, 6> plain_encodings{"amplitude", "angle", "basis",
                                                                 "phase",     "iqp-z", "iqp"};

/// The machine's devices, and one of the checker's.
std::vector<Device> tested_devices();
bool is_checker(Device device);
inline bool is_gpu(Device device) { return !device.is_cpu() && !is_checker(device); }
inline bool is_emulated(Device device) { return device.description().starts_with("Emulated"); }
/// Whether it is a GPU of AMD's, and not one that HIP drives on its NVIDIA platform.
bool is_amd(Device device);
/// Whether its host may use managed memory while kernels run.
bool has_managed_memory(Device device);
/// Another device of the same backend.
std::optional<Device> peer_of(Device device);

/// Ends the checker's work when it goes, and fails the test for each report made meanwhile, even
/// one whose exception was swallowed.
class CheckerWatch {
 public:
  CheckerWatch() = default;
  CheckerWatch(const CheckerWatch&) = delete;
  CheckerWatch& operator=(const CheckerWatch&) = delete;
  ~CheckerWatch();

  void expect_reports(std::uint64_t count) { expected_ += count; }

 private:
  std::uint64_t expected_ = checker_counts().reports;
};

/// Runs once for each tested device.
class OnEachDevice : public testing::TestWithParam<Device> {
 protected:
  CheckerWatch watch;
  Device device = GetParam();
  Stream stream{device};
  std::mt19937_64 random{20260101};
};

std::string name_after_device(const testing::TestParamInfo<Device>& info);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define QFERRY_SUITE_ON_EACH_DEVICE(Suite) \
  using Suite = OnEachDevice;              \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(tested_devices()), name_after_device)
// NOLINTEND(bugprone-macro-parentheses)

/// Expects `statement` to throw `Type` with a message that holds `text`.
#define EXPECT_ERROR(statement, Type, text)          \
  EXPECT_THAT([&] { static_cast<void>(statement); }, \
              testing::ThrowsMessage<Type>(testing::HasSubstr(text)))

template <class T>
struct Rows {
  Shape shape;
  std::vector<T> values = std::vector<T>(static_cast<std::size_t>(shape.rows * shape.cols));

  T& at(std::int64_t row, std::int64_t col) { return values.at(row * shape.cols + col); }
  [[nodiscard]] std::span<const T> row(std::int64_t index) const {
    return std::span{values}.subspan(index * shape.cols, shape.cols);
  }
  template <class Other>
  [[nodiscard]] Rows<Other> as() const {
    return {shape, {values.begin(), values.end()}};
  }
  operator ConstView() const { return host_view(values.data(), shape); }
};

/// Good rows of the full width, in values that float32 holds exactly.
Rows<double> random_samples(std::mt19937_64& random, std::string_view encoding, std::int64_t rows,
                            int qubits, double spread = 4);

Array encode_as(const Stream& stream, const ConstView& samples, std::string_view encoding,
                int qubits, DType dtype);

/// Exact for both precisions, and without the check for bad rows.
Rows<Complex128> read_states(const Array& states);
/// The same for float32, float64, int32 and int64.
Rows<double> read_reals(const Array& array);

double error_bound(DType dtype);
double relative_error(std::span<const Complex128> actual, const oracle::State& expected);
testing::AssertionResult matches_oracle(const Array& states, const Rows<double>& samples,
                                        std::string_view encoding);
testing::AssertionResult same_bits(std::span<const Complex128> first,
                                   std::span<const Complex128> second);

/// A folder that is removed with all it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return root_ / name; }
  [[nodiscard]] std::filesystem::path write(const std::string& name,
                                            std::string_view content) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::filesystem::path root_;
};

/// A version 1 .npy file around `data`.
std::string npy_file(const std::string& descr, const std::string& shape, std::string_view data,
                     bool fortran_order = false);

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace test
}  // namespace qferry
