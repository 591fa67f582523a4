"""qferry.h from ctypes, on the host's memory and on that of CUDA's driver."""

import ctypes
import threading
from ctypes import byref, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest

import qferry
from oracle import assert_states
from test_linalg import assert_near, positive

OK, INVALID_ARGUMENT, BAD_ROW, DEVICE_ERROR = 0, 1, 2, 4
FLOAT64, COMPLEX128 = 2, 4

C = ctypes.CDLL(str(Path(qferry.__file__).parent / "lib/libqferry.so"))
C.qferry_last_error.restype = ctypes.c_char_p


class Host:
    device, stream = b"cpu", None

    def __init__(self):
        self.kept = []

    def upload(self, values):
        self.kept.append(values.copy(order="K"))
        return c_void_p(self.kept[-1].ctypes.data)

    def download(self, pointer, like):
        values = np.empty_like(like)
        ctypes.memmove(values.ctypes.data, pointer, values.nbytes)
        return values


class Driver:
    """With its own context it is like PyCUDA, whose streams are not qferry's to use."""

    device = b"cuda:0"

    def __init__(self, has_own_context):
        self.cuda = ctypes.CDLL("libcuda.so.1")
        self.has_own_context, self.blocks = has_own_context, []
        self.context, self.stream = c_void_p(), c_void_p()
        self.call("cuInit", 0)
        if has_own_context:
            self.call("cuCtxCreate_v2", byref(self.context), 0, 0)
        else:
            self.call("cuDevicePrimaryCtxRetain", byref(self.context), 0)
            self.call("cuCtxPushCurrent_v2", self.context)
            self.call("cuStreamCreate", byref(self.stream), 1)

    def call(self, name, *arguments):
        assert self.cuda[name](*arguments) == 0, name

    def upload(self, values):
        self.blocks.append(pointer := c_void_p())
        size = c_size_t(values.nbytes)
        self.call("cuMemAlloc_v2", byref(pointer), size)
        self.call("cuMemcpyHtoD_v2", pointer, c_void_p(values.ctypes.data), size)
        self.call("cuCtxSynchronize")
        return pointer

    def download(self, pointer, like):
        assert C.qferry_sync(self.device, self.stream) == OK
        values = np.empty_like(like)
        self.call("cuMemcpyDtoH_v2", c_void_p(values.ctypes.data), pointer, c_size_t(values.nbytes))
        return values

    def close(self):
        for block in self.blocks:
            self.call("cuMemFree_v2", block)
        if self.stream:
            self.call("cuStreamDestroy_v2", self.stream)
        self.call("cuCtxPopCurrent_v2", byref(current := c_void_p()))
        assert current.value == self.context.value
        if self.has_own_context:
            self.call("cuCtxDestroy_v2", self.context)


@pytest.fixture(params=["host", "driver", "driver with its own context"])
def memory(request):
    if request.param == "host":
        yield Host()
        return
    if qferry.Device() != "cuda:0":
        pytest.skip("needs an NVIDIA GPU")
    driver = Driver(request.param != "driver")
    yield driver
    driver.close()


def potrf(memory, n, a, lda, info, uplo="L", stride=0, count=1, kind=FLOAT64):
    start = memory.device, memory.stream, kind, ord(uplo)
    return C.qferry_cholesky(*start, c_int64(n), a, *map(c_int64, (lda, stride, count)), info)


def assert_fails(status, wanted, message):
    assert (status, message in (said := C.qferry_last_error().decode())) == (wanted, True), said


@pytest.mark.parametrize("n", [5, 150])
@pytest.mark.parametrize("uplo", "Lu")
def test_factor_solve_and_logdet_as_in_lapack(memory, random, n, uplo):
    a, b = positive(random, 2, n), random.normal(size=(2, 3, n))
    stored = np.pad(a, [(0, 0), (0, 0), (0, 2)], constant_values=9)  # a row here is a column
    lda, stride = n + 2, stored[0].size
    pointer, sides, info = memory.upload(stored), memory.upload(b), (ctypes.c_int32 * 2)(7, 7)
    assert potrf(memory, n, pointer, lda, info, uplo, stride, 2) == OK
    assert list(info) == [0, 0]
    lower, is_lower = np.linalg.cholesky(a), np.tri(n, dtype=bool)
    stored[..., :n] = (
        np.where(is_lower, lower, a).swapaxes(1, 2) if uplo == "L" else np.where(is_lower, lower, a)
    )
    assert_near(memory.download(pointer, stored), stored)

    start = memory.device, memory.stream, FLOAT64
    factors = pointer, c_int64(lda), c_int64(stride)
    rest = sides, *map(c_int64, (n, 3 * n, 2))
    assert C.qferry_cholesky_solve(*start, ord(uplo), c_int64(n), c_int64(3), *factors, *rest) == OK
    assert_near(memory.download(sides, b).swapaxes(1, 2), np.linalg.solve(a, b.swapaxes(1, 2)))
    logs = (ctypes.c_double * 2)()
    assert C.qferry_cholesky_logdet(*start, c_int64(n), *factors, c_int64(2), logs) == OK
    assert_near(list(logs), np.linalg.slogdet(a)[1], 1e-10)


def test_info_may_be_on_the_device(memory):
    info = np.array([7], np.int32)
    pointer = memory.upload(info)
    assert potrf(memory, 3, memory.upload(np.diag([1.0, -1, 1])), 3, pointer) == OK
    assert memory.download(pointer, info) == [2]


@pytest.mark.parametrize("order", "CF")
def test_encode(memory, random, order):
    x, states = np.asarray(random.normal(size=(5, 3)), order=order), np.zeros((5, 8), "D", order)
    output = memory.upload(states)

    def encode(encoding, wait):
        leads = map(c_int64, (3, 8) if order == "C" else (5, 5))
        samples = c_int64(5), c_int64(3), FLOAT64, memory.upload(x), next(leads)
        start = memory.device, memory.stream, encoding, ord(order)
        return C.qferry_encode(*start, *samples, 3, COMPLEX128, output, next(leads), wait)

    assert encode(b"angle", 0) == OK
    assert_states(memory.download(output, states), x, "angle")
    assert encode(b"amplitude pad_with=2", 1) == OK
    assert_states(memory.download(output, states), np.pad(x, [(0, 0), (0, 5)], constant_values=2))
    x[3, 1] = np.nan
    assert_fails(encode(b"angle", 1), BAD_ROW, "row 3: a value is NaN")
    assert_fails(encode(b"qiskit-zz reps", 1), INVALID_ARGUMENT, "'reps' is not NAME=VALUE")


def test_each_mistake_is_named_and_changes_nothing(memory):
    a, info = 4 * np.eye(100), byref(ctypes.c_int32())
    pointer = memory.upload(a)
    mistakes = [
        ((100, None, 100, info), "a is a null pointer"),
        ((100, pointer, 100, None), "info is a null pointer"),
        ((100, pointer, 99, info), "lda = 99 is less than n = 100"),
        ((-1, pointer, 100, info), "n = -1 is negative"),
        ((1 << 40, pointer, 1 << 40, info), "overflows"),
        ((100, pointer, 100, info, "X"), "not 'X'"),
        ((100, pointer, 100, info, "L", 0, 1, 8), "type = 8 is none of"),
    ]
    if isinstance(memory, Driver):
        mistakes += [
            ((100, c_void_p(a.ctypes.data), 100, info), "it is a host pointer"),
            ((100, byref(pointer), 100, info), "the address of a device pointer instead of its"),
            ((101, pointer, 101, info), "past its allocation: with n = 101, lda = 101"),
            ((100, pointer, 101, info), "past its allocation: with n = 100, lda = 101"),
        ]
    for arguments, message in mistakes:
        assert_fails(potrf(memory, *arguments), INVALID_ARGUMENT, message)
    assert_near(memory.download(pointer, a), a)


def test_version_and_whole_samples():
    C.qferry_version.restype = ctypes.c_char_p
    assert C.qferry_version().decode() == qferry.__version__
    for kind, dtype in [(5, np.uint8), (6, np.int32), (7, np.int64)]:
        host, states = Host(), np.zeros((2, 4), "D")
        samples = c_int64(2), c_int64(1), kind, host.upload(np.array([3, 1], dtype)), c_int64(1)
        output = 2, COMPLEX128, c_void_p(states.ctypes.data), c_int64(4)
        assert C.qferry_encode(b"cpu", None, b"basis", ord("C"), *samples, *output, 0) == OK
        assert_near(states, np.eye(4)[[3, 1]])


def test_each_thread_has_its_own_last_error():
    assert_fails(C.qferry_sync(b"cuda:99", None), DEVICE_ERROR, "cuda:99")
    seen = []
    thread = threading.Thread(target=lambda: seen.append(C.qferry_last_error()))
    thread.start()
    thread.join()
    assert seen == [b""]
