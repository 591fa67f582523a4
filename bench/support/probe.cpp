// qferry and the CPU's floors as C functions, so that the benchmarks time them on PyTorch's
// tensors.
#include "bench/support/probe.hpp"

#include <cstring>
#include <optional>

#include "backends/cpu/kernel_support.hpp"
#include "qferry/qferry.hpp"

namespace {

using qferry::bench::error_of;
namespace cpu = qferry::hal::cpu;

std::optional<qferry::Stream> stream;
std::optional<qferry::Completion> latest;

/// As machine.py lays it out.
struct Tensor {
  void* data;
  qferry::Shape shape;
  qferry::Strides strides;

  [[nodiscard]] qferry::View view(const char* dtype) const {
    return {data, qferry::dtype_named(dtype), shape, strides, stream->device()};
  }
};

/// One piece a thread, the pattern in which the C library's large moves are fastest.
template <class Work>
void on_all_threads(std::int64_t bytes, const Work& work) {
  const std::int64_t piece = (bytes / qferry::detail::thread_count() + 4095) / 4096 * 4096;
  qferry::detail::parallel_for(bytes, piece, [&](std::int64_t begin, std::int64_t end) {
    cpu::run_vectorised([&] { work(begin, end - begin); });
  });
}

/// Moves through stores that go around the cache, which the C library uses only on some processors.
void stream_from(char* target, const char* source, std::int64_t source_step, std::int64_t bytes) {
  using Element = qferry::hal::Complex<double>;
  constexpr std::int64_t run = 256;
  const cpu::States<double> states{{target, qferry::DType::complex128, 1, bytes / 16, 0, 1}, true};
  for (std::int64_t at = 0; at < bytes / 16; at += run) {
    states.write(0, at, reinterpret_cast<const Element*>(source) + at * source_step, run);
  }
}

}  // namespace

extern "C" {

/// A GPU's work goes on its legacy default stream, which is PyTorch's too.
const char* open_device(bool is_gpu, const char** description) {
  return error_of([&] {
    const qferry::Device device = is_gpu ? qferry::Device::best() : qferry::Device::cpu();
    if (is_gpu && device.is_cpu()) throw qferry::DeviceError{"this build finds no GPU"};
    stream = qferry::Stream::legacy_default(device);
    *description = stream->device().description().c_str();
  });
}

/// `pad_with` is empty for none.
const char* encode(const char* name, const char* pad_with, const Tensor* samples,
                   const char* sample_type, const Tensor* states, const char* state_type) {
  return error_of([&] {
    std::map<std::string, std::string> options;
    if (*pad_with != 0) options["pad_with"] = pad_with;
    latest = qferry::encode_into(*stream, samples->view(sample_type), states->view(state_type),
                                 qferry::Encoding::named(name, options));
  });
}

const char* wait_for_encode() {
  return error_of([] { latest.value().wait(); });
}

/// `bytes` is a multiple of 4,096.
const char* cpu_fill(char* target, std::int64_t bytes, bool streaming) {
  return error_of([&] {
    on_all_threads(bytes, [&](std::int64_t begin, std::int64_t count) {
      std::memset(target + begin, 0x5a, streaming ? 4096 : count);
      if (streaming) stream_from(target + begin + 4096, target + begin, 0, count - 4096);
    });
  });
}

const char* cpu_copy(char* target, const char* source, std::int64_t bytes, bool streaming) {
  return error_of([&] {
    on_all_threads(bytes, [&](std::int64_t begin, std::int64_t count) {
      if (streaming) return stream_from(target + begin, source + begin, 1, count);
      std::memcpy(target + begin, source + begin, count);
    });
  });
}

}  // extern "C"
