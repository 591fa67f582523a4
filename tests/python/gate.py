"""Holds a GPU's stream with a spinning kernel, so that a missing wait gives wrong values."""

import contextlib
import functools
import time

import numpy as np

import qferry

SOURCE = """
extern "C" __global__ void spin(volatile int* flags) {
  const long long start = clock64();
  while (flags[0] == 0) {
    if (clock64() - start > 10000000000LL) { flags[1] = 1; return; }
  }
}
"""


@functools.cache
def _spin(cupy):
    return cupy.RawKernel(SOURCE, "spin")


@contextlib.contextmanager
def gated(cupy, handle):
    """The block must not wait for the stream. On leaving, stray work has had time to run."""
    flags = qferry.pinned_empty(2, np.int32)
    flags[:] = 0
    stream = cupy.cuda.ExternalStream(handle)
    _spin(cupy)((1,), (1,), (np.uint64(flags.ctypes.data),), stream=stream)
    try:
        yield True
        time.sleep(0.05)
    finally:
        flags[0] = 1
        stream.synchronize()
    assert not flags[1], "something waited for a gated stream"


def warm_then_gated(cupy):
    """Two ways to hold a stream. The first does not: loading a kernel may wait for the device."""
    return [lambda handle: contextlib.nullcontext(), functools.partial(gated, cupy)]
