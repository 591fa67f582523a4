/* qferry for C, Fortran and ctypes, on memory and streams that the caller owns.
 *
 * `device` is a name such as "cuda:0", "hip:1" or "cpu", and every matrix is in its memory.
 * `stream` is the vendor's handle, or NULL for the legacy default stream. On a GPU a call only
 * queues its work, unless it says otherwise. On "cpu" the stream is NULL, and the work has ended on
 * return. Sizes and strides count elements. */
#ifndef QFERRY_QFERRY_H
#define QFERRY_QFERRY_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size) */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* What each call returns. Later releases may add failures. */
enum {
  QFERRY_OK = 0,
  QFERRY_INVALID_ARGUMENT = 1,
  QFERRY_BAD_ROW = 2,
  QFERRY_OUT_OF_MEMORY = 3,
  QFERRY_DEVICE_ERROR = 4,
  QFERRY_INTERNAL_ERROR = 5,
  QFERRY_NOT_POSITIVE_DEFINITE = 6
};

enum { QFERRY_FLOAT32 = 1, QFERRY_FLOAT64 = 2, QFERRY_COMPLEX64 = 3, QFERRY_COMPLEX128 = 4,
  /* For samples and shots. */
  QFERRY_UINT8 = 5, QFERRY_INT32 = 6, QFERRY_INT64 = 7 };

/* Of the library that is loaded, such as "0.2.0". */
const char* qferry_version(void);

/* The cause of this thread's latest failure, or "". Good until its next failure. */
const char* qferry_last_error(void);

/* Blocks until the work queued on the stream has ended. */
int qferry_sync(const char* device, void* stream);

/* Encodes `rows` samples of `cols` values as states of 2^qubits amplitudes.
 * `encoding` is a name and its options, between spaces: "qiskit-zz reps=3 entanglement=linear".
 * With `order` 'C' the leading dimensions are the steps between rows, and with 'F' between columns.
 * A bad row's state is NaN. Unless `wait` is 0, the call blocks and reports the first. */
int qferry_encode(const char* device, void* stream, const char* encoding, char order, int64_t rows,
                  int64_t cols, int samples_type, const void* samples, int64_t ld_samples,
                  int qubits, int states_type, void* states, int64_t ld_states, int wait);

/* A circuit, which keeps what it has compiled. Any threads may use one at once. */
typedef struct qferry_circuit qferry_circuit;

/* Reads OpenQASM. `features` names the inputs that a row fills, and NULL is "x". `start` is an
 * encoding as above, or NULL for |0...0>. */
int qferry_circuit_create(const char* qasm, const char* features, const char* start,
                          qferry_circuit** circuit);
/* Work that is queued goes on. */
void qferry_circuit_destroy(qferry_circuit* circuit);
/* Any of the three may be NULL. */
int qferry_circuit_sizes(const qferry_circuit* circuit, int* qubits, int* features, int* weights);

/* `order` and `ld` are as above. */
typedef struct qferry_matrix {
  void* data;
  int64_t rows;
  int64_t cols;
  int64_t ld;
  int type;
  char order;
} qferry_matrix;

/* What the calls below share. A matrix whose `type` is 0 is left out, so start with all zeros. */
typedef struct qferry_call {
  const char* device;
  void* stream;
  /* One of these two. The encoding is written as for qferry_encode. */
  const qferry_circuit* circuit;
  const char* encoding;
  qferry_matrix samples;
  /* The second table of a fidelity kernel. */
  qferry_matrix others;
  /* One row, or one for each sample. */
  qferry_matrix weights;
  qferry_matrix results;
  /* A loss's gradient in the results, and where its gradients go. */
  qferry_matrix cotangents;
  qferry_matrix sample_gradients;
  qferry_matrix weight_gradients;
  /* A bad row's results are NaN. Unless this is 0, the call blocks and reports the first. */
  int wait;
} qferry_call;

/* The results are [rows, 2^qubits] states. */
int qferry_states(const qferry_call* call);
/* [rows, count] values of observables such as "Z0 Z1" or "0.5 X0 - Z2". */
int qferry_expectation(const qferry_call* call, const char* const* observables, int count);
/* [rows, 2^count] probabilities. The first qubit is bit 0 of an outcome. */
int qferry_probabilities(const qferry_call* call, const int* qubits, int count);
/* [rows, shots] basis indices, of QFERRY_INT64. */
int qferry_sample(const qferry_call* call, uint64_t seed);
/* [rows, rows of `others`] fidelities. Without `others` they are of the samples with themselves. */
int qferry_fidelity_kernel(const qferry_call* call);

/* LAPACK's potrf on `count` column-major matrices that lie `stride_a` apart.
 * `info` has a number for each, and may be in the host's memory, in which case the call blocks.
 * A matrix that is not positive definite sets its `info`, and is no failure of the call. */
int qferry_cholesky(const char* device, void* stream, int type, char uplo, int64_t n, void* a,
                    int64_t lda, int64_t stride_a, int64_t count, int32_t* info);

/* LAPACK's potrs on `count` factors and right sides. A `stride_a` of 0 uses one factor for all.
 * A failed factor gives NaN. A call that blocks, as on "cpu", also reports it, here and below. */
int qferry_cholesky_solve(const char* device, void* stream, int type, char uplo, int64_t n,
                          int64_t nrhs, const void* a, int64_t lda, int64_t stride_a, void* b,
                          int64_t ldb, int64_t stride_b, int64_t count);

/* log(det A) from each of `count` factors. `logdet` has their type, and is placed like `info`. */
int qferry_cholesky_logdet(const char* device, void* stream, int type, int64_t n, const void* a,
                           int64_t lda, int64_t stride_a, int64_t count, void* logdet);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
