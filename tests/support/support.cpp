#include "tests/support/support.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

namespace qferry::test {
namespace {

template <class Element>
Rows<Complex128> read_as(const Array& states) {
  const auto access = states.access<const Element>(states.stream());
  const HostArray host =
      Array{states.stream(), device_view(states.device(), access.data(), states.shape())}.to_host();
  const auto values = host.values<Element>();
  return {states.shape(), {values.begin(), values.end()}};
}

}  // namespace

std::vector<Device> tested_devices() {
  std::vector<Device> devices = Device::all();
  if (is_emulated(devices.front())) devices.erase(devices.begin() + 1);  // it serves as a peer
  devices.push_back(Device::open("check:0"));
  return devices;
}

bool is_checker(Device device) { return device.name().starts_with("check:"); }

bool is_amd(Device device) {
  return device.name().starts_with("hip:") && !device.description().starts_with("NVIDIA");
}

bool has_managed_memory(Device device) {
  try {
    return managed_resource(device) != nullptr;
  } catch (const DeviceError&) {
    return false;
  }
}

std::optional<Device> peer_of(Device device) {
  if (is_checker(device)) return Device::open("check:1");
  for (const Device other : Device::all()) {
    if (is_gpu(device) && is_gpu(other) && other != device) return other;
  }
  return std::nullopt;
}

CheckerWatch::~CheckerWatch() {
  for (const char* name : {"check:0", "check:1", "check:2", "check:3"}) {
    EXPECT_NO_THROW(Device::open(name).trim());
  }
  EXPECT_EQ(checker_counts().reports, expected_) << "reports of the ordering checker";
}

std::string name_after_device(const testing::TestParamInfo<Device>& info) {
  std::string name = info.param.name();
  std::erase(name, ':');
  return name;
}

Rows<double> random_samples(std::mt19937_64& random, std::string_view encoding, std::int64_t rows,
                            int qubits, double spread) {
  const std::int64_t amplitudes = std::int64_t{1} << std::min(qubits, 62);
  std::int64_t width = qubits;
  if (encoding == "amplitude") width = amplitudes;
  if (encoding == "basis") width = 1;
  if (encoding == "iqp") width = qubits * (qubits + 1) / 2;

  Rows<double> samples{{rows, width}};
  std::uniform_real_distribution<double> real{-spread, spread};
  for (double& value : samples.values) {
    value = encoding == "basis" ? static_cast<double>(random() % amplitudes)
                                : static_cast<float>(real(random));
  }
  return samples;
}

Array encode_as(const Stream& stream, const ConstView& samples, std::string_view encoding,
                int qubits, DType dtype) {
  return encode(stream, samples, Encoding::named(encoding), {.qubits = qubits, .dtype = dtype});
}

Rows<Complex128> read_states(const Array& states) {
  return states.dtype() == DType::complex64 ? read_as<Complex64>(states)
                                            : read_as<Complex128>(states);
}

Rows<double> read_reals(const Array& array) {
  const auto read = [&]<class T>(T /*zero*/) {
    Rows<T> rows{array.shape()};
    static_cast<void>(copy_into(array.stream(), array, host_view(rows.values.data(), rows.shape)));
    return rows.template as<double>();
  };
  if (array.dtype() == DType::int32) return read(std::int32_t{});
  if (array.dtype() == DType::int64) return read(std::int64_t{});
  return array.dtype() == DType::float32 ? read(0.0F) : read(0.0);
}

double error_bound(DType dtype) { return dtype == DType::complex64 ? 2e-5 : 1e-12; }

double relative_error(std::span<const Complex128> actual, const oracle::State& expected) {
  if (actual.size() != expected.size()) return HUGE_VAL;
  long double difference = 0;
  long double size = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const oracle::Amplitude miss = oracle::Amplitude{actual[i]} - expected[i];
    difference += miss.real() * miss.real() + miss.imag() * miss.imag();
    size += expected[i].real() * expected[i].real() + expected[i].imag() * expected[i].imag();
  }
  return static_cast<double>(std::sqrt(difference / size));
}

testing::AssertionResult matches_oracle(const Array& states, const Rows<double>& samples,
                                        std::string_view encoding) {
  states.wait();
  const Rows<Complex128> actual = read_states(states);
  if (actual.shape.rows != samples.shape.rows) return testing::AssertionFailure() << actual.shape;
  const int qubits = std::countr_zero(static_cast<std::uint64_t>(actual.shape.cols));
  for (std::int64_t row = 0; row < samples.shape.rows; ++row) {
    double bound = error_bound(states.dtype());
    if (encoding == "iqp") {
      for (const double phase : samples.row(row)) bound += 8 * 0x1p-53 * std::abs(phase);
    }
    const double error =
        relative_error(actual.row(row), oracle::state(encoding, samples.row(row), qubits));
    if (!(error <= bound)) {
      return testing::AssertionFailure()
             << encoding << ", " << actual.shape << ' ' << states.dtype() << ": row " << row
             << " is off by " << error;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult same_bits(std::span<const Complex128> first,
                                   std::span<const Complex128> second) {
  const auto a = std::as_bytes(first);
  const auto b = std::as_bytes(second);
  const auto [in_a, in_b] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  if (in_a == a.end() && in_b == b.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "they differ at amplitude " << (in_a - a.begin()) / 16;
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "qferry-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error{"cannot make " + name};
  root_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::filesystem::path ScratchFolder::write(const std::string& name,
                                           std::string_view content) const {
  std::ofstream{path(name), std::ios::binary} << content;
  return path(name);
}

std::string ScratchFolder::read(const std::string& name) const {
  std::ostringstream content;
  content << std::ifstream{path(name), std::ios::binary}.rdbuf();
  return content.str();
}

std::vector<std::string> ScratchFolder::names() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator{root_})
    names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

std::string npy_file(const std::string& descr, const std::string& shape, std::string_view data,
                     bool fortran_order) {
  std::string dict = "{'descr': '" + descr +
                     "', 'fortran_order': " + (fortran_order ? "True" : "False") +
                     ", 'shape': " + shape + ", }";
  dict.resize(117, ' ');
  return std::string{"\x93NUMPY\x01\x00\x76\x00", 10} + dict + '\n' + std::string{data};
}

}  // namespace qferry::test
