"""Time each encoding beside its floor and eager PyTorch, and transfers beside plain copies."""

import argparse
import ctypes
import dataclasses
import itertools
import json
import math
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from bench.runtime.transfers import time_transfers
from bench.support.machine import Machine
from bench.support.peers import numpy_iqp, torch_encode
from bench.support.tables import against, print_head, print_row

FEATURE_MAPS = ["pennylane-angle", "qiskit-z", "qiskit-zz"]
ENCODINGS = ["amplitude", "angle", "phase", "iqp-z", "basis", "iqp", *FEATURE_MAPS]
PRECISIONS = {"complex64": (torch.float32, 2e-5), "complex128": (torch.float64, 1e-12)}
# Whether the samples and the states are column-major, and how many rows the batch lacks.
LAYOUTS = {
    "rows": (False, False, 0),
    "columns": (True, True, 0),
    "columns-odd": (True, True, 1),
    "columns-in": (True, False, 0),
    "columns-out": (False, True, 0),
}
MIB = 1 << 20


@dataclasses.dataclass
class Result:
    encoding: str
    qubits: int
    dtype: str
    layout: str
    ms: float
    floor_ms: float
    torch_ms: float | None


def target_ratio(encoding: str, qubits: int, layout: str, is_gpu: bool) -> float | None:
    if layout != "rows":
        return 1.5 if is_gpu and encoding in ("amplitude", "angle") and qubits in (8, 12) else None
    if not is_gpu:
        return 2 if encoding not in ("iqp", *FEATURE_MAPS) and qubits >= 8 else None
    if qubits not in range(4, 25):
        return None
    if encoding == "qiskit-zz":
        return 3 if qubits <= 12 else 6
    if encoding in FEATURE_MAPS:
        return 1.15
    if encoding == "iqp":
        return 2 if qubits <= 12 else 4.5
    if encoding == "amplitude":
        return 1.15 if qubits <= 12 else 1.45
    return 1.4 if qubits == 4 else 1.15


def random_samples(machine: Machine, encoding: str, rows: int, qubits: int, dtype: str) -> Tensor:
    real = PRECISIONS[dtype][0]
    if encoding == "basis":
        # float32 holds no larger index exactly.
        return torch.randint(1 << min(qubits, 24), (rows, 1), device=machine.device, dtype=real)
    width = {"amplitude": 1 << qubits, "iqp": qubits * (qubits + 1) // 2}.get(encoding, qubits)
    return torch.empty(rows, width, device=machine.device, dtype=real).uniform_(-math.pi, math.pi)


def poisoned_states(machine: Machine, rows: int, qubits: int, dtype: str) -> Tensor:
    shape = (rows, 1 << qubits)
    return torch.full(shape, math.nan, device=machine.device, dtype=getattr(torch, dtype))


def laid_out(matrix: Tensor, column_major: bool) -> Tensor:
    return matrix.T.contiguous().T if column_major else matrix


def check(encoding: str, samples: Tensor, states: Tensor, qubits: int, dtype: str) -> None:
    """See that all was written, and compare rows from both ends and between with float64."""
    count = max(1, min(len(samples), MIB >> qubits))
    rows = torch.linspace(len(samples) - 1, 0, count, dtype=torch.float64).long()
    expected = torch_encode(encoding, samples[rows].double(), qubits)
    error = torch.view_as_real(states[rows] - expected).square().sum((1, 2)).sqrt().max().item()
    if not error <= PRECISIONS[dtype][1] or torch.view_as_real(states).sum().isnan():
        raise SystemExit(f"{encoding}, {qubits} qubits, {dtype}: wrong states (error {error:g})")


def time_encodings(machine: Machine, options: argparse.Namespace) -> list[Result]:
    size = options.mib * MIB
    fill, copy = machine.bandwidths(size, options.repeats)
    print(f"\n{machine.description}: fill {fill:,.0f} GB/s, copy {copy:,.0f} GB/s;", end=" ")
    print(f"{options.mib:,} MiB of states; PyTorch {torch.__version__}")
    print_head(
        "Encoding", "Layout", "Qubits", "Type", "ms", "Floor ms", "Ratio", "Target", "PyTorch ms"
    )
    results = []
    cases = itertools.product(options.layouts, options.encodings, PRECISIONS, options.qubits)
    for layout, encoding, dtype, wanted in cases:
        amplitudes = size // getattr(torch, dtype).itemsize
        qubits = wanted or amplitudes.bit_length() - 1
        columns_in, columns_out, lacking = LAYOUTS[layout]
        rows = max(1, (amplitudes >> qubits) - lacking)
        if rows == 1 and layout != "rows":
            continue
        samples = laid_out(random_samples(machine, encoding, rows, qubits, dtype), columns_in)
        states = laid_out(poisoned_states(machine, rows, qubits, dtype), columns_out)
        ms = machine.median_ms(partial(machine.encode, encoding, samples, states), options.repeats)
        machine.call("wait_for_encode")
        check(encoding, samples, states, qubits, dtype)
        floor = (samples.nbytes + states.nbytes) / (copy if encoding == "amplitude" else fill) / 1e6
        del states
        peer = None
        if machine.is_gpu and not options.no_peer and layout == "rows":
            peer = machine.median_ms(partial(torch_encode, encoding, samples, qubits), 3)

        target = target_ratio(encoding, qubits, layout, machine.is_gpu)
        figures = f"{ms:.3f}", f"{floor:.3f}", f"{ms / floor:.2f}"
        verdict = against(target, ms / floor <= (target or 0))
        print_row(encoding, layout, qubits, dtype, *figures, verdict, f"{peer:.2f}" if peer else "")
        results.append(Result(encoding, qubits, dtype, layout, ms, floor, peer))
    return results


def time_small_calls(machine: Machine, encodings: list[str]) -> None:
    print_head("64 rows, 10 qubits", "Host µs a call", "Empty launch µs", "Ratio", "Target")
    for encoding in encodings:
        samples = random_samples(machine, encoding, 64, 10, "complex64")
        states = poisoned_states(machine, 64, 10, "complex64")
        torch.cuda.synchronize()
        launch, call = ctypes.c_double(), ctypes.c_double()
        shapes = 64, samples, samples.shape[1], states, 1024
        machine.call("host_cost", encoding, *shapes, ctypes.byref(launch), ctypes.byref(call))
        check(encoding, samples, states, 10, "complex64")
        ratio = call.value / launch.value
        figures = (f"{figure:.2f}" for figure in (call.value, launch.value, ratio))
        print_row(encoding, *figures, against(2, ratio <= 2))


def measure_memory(machine: Machine, encodings: list[str]) -> None:
    print_head(
        "New array, 20 qubits, MiB", "Input", "Output", "More in use", "Target", "Idle in the pool"
    )
    for encoding, rows in itertools.product(encodings, [1, 257]):
        samples = random_samples(machine, encoding, rows, 20, "complex64")
        taken, idle = ctypes.c_int64(), ctypes.c_size_t()
        arguments = rows, samples, samples.shape[1], ctypes.c_int(20)
        machine.call("memory_taken", encoding, *arguments, ctypes.byref(taken), ctypes.byref(idle))
        given, made = samples.nbytes // MIB, rows * 8
        extra, allowed = (taken.value - idle.value) / MIB - made, max(16, (given + made) // 100)
        print_row(
            encoding,
            given,
            made,
            f"{extra:g}",
            against(allowed, extra <= allowed),
            idle.value // MIB,
        )


def time_numpy_iqp(machine: Machine, repeats: int) -> None:
    print_head("iqp, 2,048 rows, 12 qubits", "ms", "NumPy ms", "Times faster", "Target")
    for dtype in PRECISIONS:
        samples = random_samples(machine, "iqp", 2048, 12, dtype)
        states = poisoned_states(machine, 2048, 12, dtype)
        ms = machine.median_ms(partial(machine.encode, "iqp", samples, states), repeats)
        check("iqp", samples, states, 12, dtype)
        peer = machine.median_ms(partial(numpy_iqp, samples.numpy(), 12), 3)
        print_row(
            dtype, f"{ms:.1f}", f"{peer:.0f}", f"{peer / ms:.0f}", against(10, peer >= 10 * ms)
        )


def measure_encodings(machine: Machine, options: argparse.Namespace) -> None:
    options.qubits = options.qubits or [4, 8, 12, 16, 20, 24] + [0] * machine.is_gpu
    results = time_encodings(machine, options)
    if options.json:
        rows = [dataclasses.asdict(result) for result in results]
        options.json.write_text(json.dumps({"device": machine.description, "results": rows}))
    if machine.is_gpu:
        time_small_calls(machine, options.encodings)
        measure_memory(
            machine, [name for name in ("amplitude", "iqp") if name in options.encodings]
        )
    elif "iqp" in options.encodings and not options.no_peer:
        time_numpy_iqp(machine, options.repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path("build/auto"), help="CMake's build folder")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu", choices=["cuda", "cpu"])
    add("--encodings", nargs="+", default=ENCODINGS, choices=ENCODINGS)
    add("--layouts", nargs="+", default=["rows", "columns"], choices=LAYOUTS)
    add("--qubits", nargs="+", type=int, help="0 stands for one state that fills the output")
    add(
        "--mib", type=int, default=2048, help="the size of the output, and twice that of a transfer"
    )
    add("--repeats", type=int, default=11)
    add("--no-peer", action="store_true", help="time only qferry and the floor")
    add("--only", choices=["encodings", "transfers"], help="by default both")
    add("--json", type=Path, help="also save the results, for chart.py")
    options = parser.parse_args()

    torch.manual_seed(0)
    machine = Machine(options.build, options.device)
    if options.only == "transfers" and not machine.is_gpu:
        parser.error("transfers need a GPU")
    if options.only != "transfers":
        measure_encodings(machine, options)
    # Last: a fill that is timed just after them comes out slow, which would flatter every ratio.
    if options.only != "encodings" and machine.is_gpu:
        time_transfers(machine, options.mib * MIB // 2, options.repeats)


if __name__ == "__main__":
    main()
