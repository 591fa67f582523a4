#include "core/base/text.hpp"
#include "core/hal/families.hpp"
#include "core/interop/c_arguments.hpp"
#include "core/interop/c_status.hpp"
#include "core/linalg/cholesky.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/transfer.hpp"
#include "qferry/encode.hpp"
#include "qferry/error.hpp"
#include "qferry/qferry.h"

namespace qferry::detail::c {
namespace {

/// Of a fixed size, so that reporting a failure cannot fail.
thread_local std::array<char, 1024> last_error{};

MatricesState squares_of(const Stream& stream, int type, std::int64_t n, const void* a,
                         std::int64_t lda, std::int64_t stride, std::int64_t count) {
  return matrices_of(stream, {"a",
                              a,
                              dtype_of(type, "type"),
                              {"n", n},
                              {"n", n},
                              {"lda", lda},
                              {"count", count},
                              {"stride_a", stride}});
}

}  // namespace

int fail(int status, std::string_view cause) noexcept {
  last_error[cause.copy(last_error.data(), last_error.size() - 1)] = 0;
  return status;
}

}  // namespace qferry::detail::c

namespace c = qferry::detail::c;
using qferry::detail::Internals;

const char* qferry_version() { return QFERRY_VERSION; }

const char* qferry_last_error() { return c::last_error.data(); }

int qferry_sync(const char* device, void* stream) {
  return c::status_of([&] { c::stream_of(device, stream).sync(); });
}

int qferry_encode(const char* device, void* stream, const char* encoding, char order, int64_t rows,
                  int64_t cols, int samples_type, const void* samples, int64_t ld_samples,
                  int qubits, int states_type, void* states, int64_t ld_states, int wait) {
  return c::status_of([&] {
    const qferry::Stream queue = c::stream_of(device, stream);
    if (qubits < 1 || qubits > qferry::hal::max_qubits) {
      throw qferry::InvalidArgument{qferry::detail::concat(
          "qubits = ", qubits, " is not from 1 to ", qferry::hal::max_qubits)};
    }
    const c::Block input{"samples",      samples,        c::dtype_of(samples_type, "samples_type"),
                         {"rows", rows}, {"cols", cols}, {"ld_samples", ld_samples}};
    const c::Block output{"states",
                          states,
                          c::dtype_of(states_type, "states_type"),
                          {"rows", rows},
                          {"2^qubits", int64_t{1} << qubits},
                          {"ld_states", ld_states}};
    const auto from =
        Internals::make<qferry::View>(c::table_of(queue, input, c::is_fortran(order)));
    const auto to = Internals::make<qferry::View>(c::table_of(queue, output, c::is_fortran(order)));
    const qferry::Encoding how = c::encoding_of(encoding);
    if (wait != 0) qferry::detail::refuse_capture(queue, "waiting");
    const qferry::Completion done = qferry::encode_into(queue, from, to, how);
    if (wait != 0) done.wait();
  });
}

int qferry_cholesky(const char* device, void* stream, int type, char uplo, int64_t n, void* a,
                    int64_t lda, int64_t stride_a, int64_t count, int32_t* info) {
  return c::status_of([&] {
    using namespace qferry::detail;
    const qferry::Stream queue = c::stream_of(device, stream);
    const qferry::Triangle triangle = c::triangle_of(uplo);
    const MatricesState matrices = c::squares_of(queue, type, n, a, lda, stride_a, count);
    const ViewState numbers = c::results_of(queue, "info", info, qferry::DType::int32, count);
    const auto done = cholesky_in_place(queue, Internals::make<qferry::Matrices>(matrices),
                                        Internals::make<qferry::View>(numbers), triangle);
    if (!numbers.device) done.wait();
  });
}

int qferry_cholesky_solve(const char* device, void* stream, int type, char uplo, int64_t n,
                          int64_t nrhs, const void* a, int64_t lda, int64_t stride_a, void* b,
                          int64_t ldb, int64_t stride_b, int64_t count) {
  return c::status_of([&] {
    const qferry::Stream queue = c::stream_of(device, stream);
    const qferry::Triangle triangle = c::triangle_of(uplo);
    const auto factors = c::squares_of(queue, type, n, a, lda, stride_a, count);
    const c::Block sides{"b",
                         b,
                         factors.first.dtype,
                         {"n", n},
                         {"nrhs", nrhs},
                         {"ldb", ldb},
                         {"count", count},
                         {"stride_b", stride_b}};
    const auto solved = qferry::cholesky_solve(
        queue, Internals::make<qferry::Matrices>(factors),
        Internals::make<qferry::Matrices>(c::matrices_of(queue, sides)), triangle);
    if (queue.device().is_cpu()) solved.wait();
  });
}

int qferry_cholesky_logdet(const char* device, void* stream, int type, int64_t n, const void* a,
                           int64_t lda, int64_t stride_a, int64_t count, void* logdet) {
  return c::status_of([&] {
    using namespace qferry::detail;
    const qferry::Stream queue = c::stream_of(device, stream);
    const MatricesState factors = c::squares_of(queue, type, n, a, lda, stride_a, count);
    const ViewState numbers = c::results_of(queue, "logdet", logdet, factors.first.dtype, count);
    const qferry::Array logs = cholesky_logdet(queue, Internals::make<qferry::Matrices>(factors));
    const auto copied = copy_matrix(queue, numbers, Internals::state(logs));
    if (!numbers.device) copied.wait();
  });
}
