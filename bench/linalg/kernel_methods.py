"""Time fidelity kernels and Cholesky factors beside PyTorch and cuSOLVER, on an NVIDIA GPU."""

import argparse
import ctypes
import itertools
import math
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

import qferry
from bench.support.tables import against, print_head, print_row

SAMPLES, QUBITS = 8192, 12
FIDELITY_TARGETS = {"angle": 50, "amplitude": 5, "qiskit-zz": 1.7}
# On an H200, 2.2 times as fast as the vendor's products in float32: for one table, and for two.
ENTANGLED_MS = 21.2 / 2.2, 40.8 / 2.2
BOUNDS = {torch.float32: 2e-5, torch.float64: 1e-12}
Work = Callable[[], object]


def median_ms(work: Work, repeats: int, reset: Work = lambda: None) -> float:
    """The GPU's time for `work`, which the host queues while the GPU is kept busy."""
    times = []
    for _ in range(repeats + 1):
        start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
        reset()
        torch.cuda._sleep(1_000_000)
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(float(start.elapsed_time(end)))
    return statistics.median(times[1:])


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def torch_fidelities(states: Tensor) -> Tensor:
    return (states @ states.mH).abs().square()


def error_of(kernel: Tensor, tables: list[Tensor], encoding: str) -> float:
    """Against float64. It ends the run if that is out of bounds."""
    states = [torch.from_dlpack(qferry.encode(table.double(), encoding)) for table in tables]
    error = float((kernel - (states[0] @ states[-1].mH).abs().square()).abs().max())
    if not error <= BOUNDS[kernel.dtype]:
        raise SystemExit(f"{encoding}, {kernel.dtype}: wrong fidelities (error {error:g})")
    return error


def time_fidelities(repeats: int) -> None:
    title = f"{SAMPLES:,} samples, {QUBITS} qubits"
    print_head(title, "Type", "ms", "PyTorch ms", "Times as fast", "Target", "Error")
    for (encoding, target), dtype in itertools.product(FIDELITY_TARGETS.items(), BOUNDS):
        width = 1 << QUBITS if encoding == "amplitude" else QUBITS
        # Close enough to each other that the fidelities are not all near zero.
        x = math.pi - 0.3 * torch.rand(SAMPLES, width, device="cuda", dtype=dtype)
        states = torch.from_dlpack(qferry.encode(x, encoding))
        ours = partial(qferry.fidelity_kernel, x, encoding=encoding, wait=False)
        error = error_of(torch.from_dlpack(ours()), [x], encoding)
        ms, peer_ms = median_ms(ours, repeats), median_ms(partial(torch_fidelities, states), 3)
        figures = f"{ms:.2f}", f"{peer_ms:.1f}", f"{peer_ms / ms:.2f}"
        verdict = against(target if dtype == torch.float32 else None, peer_ms >= target * ms)
        print_row(encoding, name_of(dtype), *figures, verdict, f"{error:.0e}")


def time_entangled(repeats: int) -> None:
    print_head(f"qiskit-zz, {SAMPLES:,} samples", "ms", "Target", "Error")
    x, y = math.pi - 0.3 * torch.rand(2, SAMPLES, QUBITS, device="cuda")
    for name, other, target in zip(("x", "x and y"), (None, y), ENTANGLED_MS, strict=True):
        ours = partial(qferry.fidelity_kernel, x, other, "qiskit-zz", wait=False)
        error = error_of(torch.from_dlpack(ours()), [x] if other is None else [x, y], "qiskit-zz")
        ms = median_ms(ours, repeats)
        print_row(name, f"{ms:.2f}", against(round(target, 1), ms <= target), f"{error:.0e}")


def time_short_rows(repeats: int) -> None:
    rows, qubits = 20_000, 4
    floor = median_ms(partial(torch.empty(rows, rows, device="cuda").fill_, 0.5), repeats)
    print_head(f"{rows:,} samples, {qubits} qubits", "Tables", "ms", "Over writing", "Target")
    for encoding, count in itertools.product(FIDELITY_TARGETS, (1, 2)):
        width = 1 << qubits if encoding == "amplitude" else qubits
        tables = list(torch.rand(count, rows, width, device="cuda"))
        other = tables[1] if count > 1 else None
        ours = partial(qferry.fidelity_kernel, tables[0], other, encoding, wait=False)
        error_of(torch.from_dlpack(ours()), tables, encoding)
        ms = median_ms(ours, repeats)
        print_row(
            encoding, count, f"{ms:.3f}", f"{ms / floor:.2f}", against(2.5, ms <= 2.5 * floor)
        )


def address(tensor: Tensor) -> ctypes.c_void_p:
    return ctypes.c_void_p(tensor.data_ptr())


class InPlace:
    """potrf by qferry's C interface and by cuSOLVER's, on the same column-major matrices."""

    def __init__(self) -> None:
        self._qferry = ctypes.CDLL(str(Path(qferry.__file__).parent / "lib/libqferry.so"))
        major = int(str(torch.version.cuda).partition(".")[0])
        self._solver = ctypes.CDLL(f"libcusolver.so.{major - 1}")
        self._handle = ctypes.c_void_p()
        self._require(self._solver.cusolverDnCreate(ctypes.byref(self._handle)))

    @staticmethod
    def _require(status: int) -> None:
        if status != 0:
            raise SystemExit(f"a call failed with status {status}")

    def ours(self, uplo: str, a: Tensor, info: Tensor) -> Work:
        count, n = map(ctypes.c_int64, a.shape[:2])
        kind = 1 if a.dtype == torch.float32 else 2
        stride = ctypes.c_int64(a.stride(0))
        arguments = b"cuda", None, kind, ord(uplo), n, address(a), n, stride, count, address(info)
        return lambda: self._require(self._qferry.qferry_cholesky(*arguments))

    def cusolver(self, uplo: str, a: Tensor, info: Tensor) -> Work:
        count, n, _ = a.shape
        name = "cusolverDn" + ("S" if a.dtype == torch.float32 else "D") + "potrf"
        start = self._handle, "LU".index(uplo), n
        if count > 1:
            pointers = a.data_ptr() + a[0].nbytes * torch.arange(count, device="cuda")
            batched = self._solver[name + "Batched"]
            return lambda: self._require(
                batched(*start, address(pointers), n, address(info), count)
            )
        length = ctypes.c_int()
        self._require(
            self._solver[name + "_bufferSize"](*start, address(a), n, ctypes.byref(length))
        )
        scratch = a.new_empty(length.value)
        potrf = self._solver[name]
        return lambda: self._require(
            potrf(*start, address(a), n, address(scratch), length, address(info))
        )


def positive_matrices(count: int, order: int, dtype: torch.dtype) -> Tensor:
    a = torch.rand(count, order, order, device="cuda", dtype=dtype) - 0.5
    a = a + a.mT
    a.diagonal(dim1=1, dim2=2).add_(2 * math.sqrt(order) + 2)
    return a


def time_in_place(calls: InPlace, a: Tensor, uplo: str, repeats: int) -> list[float]:
    """Ours, then cuSOLVER's. PyTorch sees a column-major triangle as the other one."""
    work, info = a.clone(), torch.ones(len(a), device="cuda", dtype=torch.int32)
    times, factors = [], []
    for library in (calls.ours, calls.cusolver):
        times.append(median_ms(library(uplo, work, info), repeats, partial(work.copy_, a)))
        factors.append(work.triu() if uplo == "L" else work.tril())
        if info.any():
            raise SystemExit("a matrix was taken for indefinite")
    if not (factors[0] - factors[1]).norm() <= BOUNDS[a.dtype] * factors[1].norm():
        raise SystemExit(f"{tuple(a.shape)}, {a.dtype}: wrong factors")
    return times


def time_copying(a: Tensor, repeats: int) -> list[float]:
    works = partial(qferry.cholesky, a, wait=False), partial(torch.linalg.cholesky_ex, a)
    return [median_ms(work, repeats) for work in works]


def time_batches(calls: InPlace, orders: list[int], repeats: int) -> None:
    columns = "ms in place", "cuSOLVER ms", "Times", "ms copying", "PyTorch ms", "Times", "Target"
    print_head("Matrices", "Type", *columns)
    for order, dtype in itertools.product(orders, BOUNDS):
        count = 50_000 if order <= 32 else 20_000 * 64**2 // max(order, 64) ** 2
        a = positive_matrices(count, order, dtype)
        pairs = time_in_place(calls, a, "L", repeats), time_copying(a, repeats)
        figures = [(f"{ms:.3f}", f"{peer:.3f}", f"{peer / ms:.1f}") for ms, peer in pairs]
        target = 4 if order <= 32 else {64: 2, 512: 1}.get(order)
        verdict = against(target, all(peer >= (target or 0) * ms for ms, peer in pairs))
        print_row(f"{count:,} of {order}", name_of(dtype), *figures[0], *figures[1], verdict)


def time_large(calls: InPlace, order: int, repeats: int) -> None:
    print_head(f"One of {order:,}", "Call", "ms", "Peer ms", "Ratio", "Target")
    for dtype in BOUNDS:
        a = positive_matrices(1, order, dtype)
        for uplo in "LU":
            ms, peer = time_in_place(calls, a, uplo, repeats)
            figures = f"{ms:.1f}", f"{peer:.1f}", f"{ms / peer:.3f}"
            verdict = against(1.03, ms <= 1.03 * peer)
            print_row(name_of(dtype), f"in place, {uplo}, beside cuSOLVER", *figures, verdict)
        ms, peer = time_copying(a[0], repeats)
        figures = f"{ms:.1f}", f"{peer:.1f}", f"{ms / peer:.3f}"
        print_row(name_of(dtype), "copying, beside PyTorch", *figures, "")


def time_solves(repeats: int) -> None:
    print_head("Solve in float64, rows", "Columns", "ms", "PyTorch ms", "Ratio", "Target")
    for order, columns in itertools.product((1000, 4096), (1, 4, 10, 64, 256, 1000)):
        a = positive_matrices(1, order, torch.float64)[0]
        b = torch.rand(order, columns, device="cuda", dtype=a.dtype)
        ours = partial(qferry.cholesky_solve, qferry.cholesky(a), b, wait=False)
        if not (a @ torch.from_dlpack(ours()) - b).norm() <= BOUNDS[a.dtype] * b.norm():
            raise SystemExit(f"{order} rows, {columns} columns: wrong solution")
        peer = partial(torch.cholesky_solve, b, torch.linalg.cholesky(a))
        ms, peer_ms = median_ms(ours, repeats), median_ms(peer, repeats)
        figures = f"{ms:.3f}", f"{peer_ms:.3f}", f"{ms / peer_ms:.2f}"
        print_row(order, columns, *figures, against(1, ms <= peer_ms))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", choices=["fidelities", "solves", "batches", "large"], help="by default all")
    add("--orders", nargs="+", type=int, default=[4, 8, 16, 24, 32, 48, 64, 128, 256, 512])
    add("--large", type=int, default=16384, help="the order of the large matrix")
    add("--repeats", type=int, default=7)
    options = parser.parse_args()

    torch.manual_seed(0)
    print(f"{qferry.Device('cuda').description}; PyTorch {torch.__version__}")
    if options.only in (None, "fidelities"):
        time_fidelities(options.repeats)
        time_entangled(options.repeats)
        time_short_rows(options.repeats)
    if options.only in (None, "solves"):
        time_solves(options.repeats)
    if options.only in (None, "batches"):
        time_batches(InPlace(), options.orders, options.repeats)
    if options.only in (None, "large"):
        time_large(InPlace(), options.large, options.repeats)


if __name__ == "__main__":
    main()
