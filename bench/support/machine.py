"""One device: qferry on it, its clock, and its memory's speed."""

import ctypes
import functools
import itertools
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def _to_c(value: object) -> object:
    if isinstance(value, Tensor):
        return ctypes.c_void_p(value.data_ptr())
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bool):
        return ctypes.c_bool(value)
    return ctypes.c_int64(value) if isinstance(value, int) else value


def _described(matrix: Tensor) -> tuple[object, str]:
    layout = (ctypes.c_int64 * 5)(matrix.data_ptr(), *matrix.shape, *matrix.stride())
    return layout, str(matrix.dtype).removeprefix("torch.")


def finished(work: Callable[[], object]) -> Callable[[], None]:
    def run() -> None:
        work()
        if DEVICE == "cuda":
            torch.cuda.synchronize()

    return run


def median_wall_ms(work: Callable[[], object], repeats: int) -> float:
    """Time work that has ended when it returns, after one warm-up."""
    ends = []
    for _ in range(repeats + 1):
        work()
        ends.append(time.perf_counter())
    return statistics.median(1e3 * (b - a) for a, b in itertools.pairwise(ends))


def median_call_us(call: Callable[[], object], calls: int, repeats: int) -> float:
    """Over runs of calls back to back, each timed until the GPU has caught up."""

    def run() -> None:
        for _ in range(calls):
            call()
        torch.cuda.synchronize()

    return 1e3 * median_wall_ms(run, repeats) / calls


class Machine:
    def __init__(self, build: Path, device: str) -> None:
        self._probe = ctypes.CDLL(str((build / "bench/probe.so").resolve()))
        self.device = torch.device(device)
        self.is_gpu = self.device.type != "cpu"
        description = ctypes.c_char_p()
        self.call("open_device", self.is_gpu, ctypes.byref(description))
        self.description = (description.value or b"").decode()

    def call(self, name: str, *arguments: object) -> None:
        function = getattr(self._probe, name)
        function.restype = ctypes.c_char_p
        if error := function(*map(_to_c, arguments)):
            raise RuntimeError(error.decode())

    def encode(self, encoding: str, samples: Tensor, states: Tensor, pad_with: str = "") -> None:
        """Queue the work on a GPU; finish it on the CPU."""
        self.call("encode", encoding, pad_with, *_described(samples), *_described(states))
        if not self.is_gpu:
            self.call("wait_for_encode")

    def median_ms(self, work: Callable[[], object], repeats: int) -> float:
        """Time `work` after one warm-up. A GPU's runs are queued back to back between events."""
        if self.is_gpu:
            events = [torch.Event(self.device, enable_timing=True) for _ in range(repeats + 1)]
            for event in events:
                work()
                event.record()
            events[-1].synchronize()
            return statistics.median(
                float(a.elapsed_time(b)) for a, b in itertools.pairwise(events)
            )
        return median_wall_ms(work, repeats)

    def bandwidths(self, size: int, repeats: int) -> tuple[float, float]:
        """GB/s of the fastest way to fill, and to copy (counting both directions), `size` bytes."""
        source = torch.rand(size // 4, device=self.device)
        target = torch.empty_like(source)
        fills: list[Callable[[], object]] = [lambda: target.fill_(1.2345)]
        copies: list[Callable[[], object]] = [
            lambda: target.copy_(source),
            lambda: torch.neg(source, out=target),
        ]
        for streaming in () if self.is_gpu else (False, True):
            fills.append(functools.partial(self.call, "cpu_fill", target, size, streaming))
            copies.append(functools.partial(self.call, "cpu_copy", target, source, size, streaming))
        fill_ms = min(self.median_ms(fill, repeats) for fill in fills)
        copy_ms = min(self.median_ms(copy, repeats) for copy in copies)
        return size / fill_ms / 1e6, 2 * size / copy_ms / 1e6
