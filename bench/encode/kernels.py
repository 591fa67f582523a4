"""Time each encoding beside its floor and its compiled peers, and transfers beside plain copies."""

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
from bench.support.machine import Machine, median_call_us
from bench.support.peers import numpy_iqp, torch_encode
from bench.support.tables import against, print_head, print_row

FEATURE_MAPS = ["pennylane-angle", "qiskit-z", "qiskit-zz"]
ENTANGLED = ["iqp", "qiskit-zz"]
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
    peer_ms: dict[str, float]


def target_ratio(encoding: str, qubits: int, dtype: str, is_gpu: bool) -> float | None:
    """Of row-major batches."""
    if not is_gpu:
        return 2 if encoding not in ("iqp", *FEATURE_MAPS) and qubits >= 8 else None
    if qubits not in range(4, 25):
        return None
    is_single = dtype == "complex64"
    if encoding in ENTANGLED:
        if qubits > (16 if is_single else 12):
            return 4.5 if encoding == "iqp" else 6
        iqp = 2 if not is_single else 1.6 if qubits <= 12 else 2.5 if qubits <= 14 else 3.25
        return iqp if encoding == "iqp" else iqp + 0.7
    if encoding in FEATURE_MAPS:
        return 1.15
    if encoding == "amplitude":
        if qubits > (20 if is_single else 12):
            return 1.45
        return 1.15 if qubits <= 12 else 1.2 if qubits <= 18 else 1.3
    return 1.4 if qubits == 4 else 1.15


def column_major_target(by_rows: Result) -> float | None:
    if by_rows.qubits not in range(4, 17) or by_rows.dtype != "complex64":
        return None
    ratio = by_rows.ms / by_rows.floor_ms
    return 1.5 * ratio + (2.2 if by_rows.encoding in ENTANGLED and by_rows.qubits > 10 else 0)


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


def check(
    encoding: str, samples: Tensor, states: Tensor, qubits: int, dtype: str, slack: float = 1
) -> None:
    """See that all was written, and compare rows from both ends and between with float64."""
    count = max(1, min(len(samples), MIB >> qubits))
    rows = torch.linspace(len(samples) - 1, 0, count, dtype=torch.float64).long()
    expected = torch_encode(encoding, samples[rows].double(), qubits)
    error = torch.view_as_real(states[rows] - expected).square().sum((1, 2)).sqrt().max().item()
    if not error <= slack * PRECISIONS[dtype][1] or torch.view_as_real(states).sum().isnan():
        raise SystemExit(f"{encoding}, {qubits} qubits, {dtype}: wrong states (error {error:g})")


def time_peers(encoding: str, samples: Tensor, qubits: int, dtype: str) -> dict[str, float]:
    from bench.support.compiled_peers import ENCODINGS, PEERS  # only now is JAX needed

    times = {}
    for name, prepare in PEERS.items() if encoding in ENCODINGS else ():
        work = prepare(encoding, samples, qubits)
        check(encoding, samples, work(), qubits, dtype, slack=100)
        times[name] = median_call_us(work, 4, 3) / 1e3
        torch.cuda.empty_cache()
    return times


def time_encodings(machine: Machine, options: argparse.Namespace) -> list[Result]:
    size = options.mib * MIB
    fill, copy = machine.bandwidths(size, options.repeats)
    print(f"\n{machine.description}: fill {fill:,.0f} GB/s, copy {copy:,.0f} GB/s;", end=" ")
    print(f"{options.mib:,} MiB of states; PyTorch {torch.__version__}")
    print_head("Encoding", "Layout", "Qubits", "Type", "ms", "Floor ms", "Ratio", "Target", "Peers")
    results: dict[tuple[str, str, str, int], Result] = {}
    cases = itertools.product(options.layouts, options.encodings, options.types, options.qubits)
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
        peers = {}
        if machine.is_gpu and not options.no_peer and layout == "rows" and rows > 1:
            peers = time_peers(encoding, samples, qubits, dtype)

        target = None
        if layout == "rows":
            target = target_ratio(encoding, qubits, dtype, machine.is_gpu)
        elif machine.is_gpu and (by_rows := results.get(("rows", encoding, dtype, qubits))):
            target = column_major_target(by_rows)
        figures = f"{ms:.3f}", f"{floor:.3f}", f"{ms / floor:.2f}"
        verdict = against(target and round(target, 2), ms / floor <= (target or 0))
        others = ", ".join(f"{name} {peer / floor:.2f}" for name, peer in peers.items())
        print_row(encoding, layout, qubits, dtype, *figures, verdict, others)
        results[layout, encoding, dtype, qubits] = Result(
            encoding, qubits, dtype, layout, ms, floor, peers
        )
    return list(results.values())


def time_images(machine: Machine, options: argparse.Namespace) -> None:
    """Rows of narrow types, which amplitude pads to the next power of two."""
    _, copy = machine.bandwidths(options.mib * MIB, options.repeats)
    print_head("amplitude from", "Values", "pad_with", "ms", "Floor ms", "Ratio", "Target")
    kinds = (torch.uint8, ""), (torch.float16, ""), (torch.uint8, "0.5"), (torch.float32, "0.5")
    for (kind, pad_with), width in itertools.product(kinds, [784, 3072, 12288, 50176, 150528]):
        qubits = (width - 1).bit_length()
        rows = options.mib * MIB // 8 >> qubits
        samples = torch.randint(256, (rows, width), device=machine.device, dtype=kind)
        states = poisoned_states(machine, rows, qubits, "complex64")
        encode = partial(machine.encode, "amplitude", samples, states, pad_with)
        ms = machine.median_ms(encode, options.repeats)
        machine.call("wait_for_encode")
        padding = 0, (1 << qubits) - width
        padded = torch.nn.functional.pad(samples.float(), padding, value=float(pad_with or 0))
        check("amplitude", padded, states, qubits, "complex64")
        floor = (samples.nbytes + states.nbytes) / copy / 1e6
        figures = f"{ms:.3f}", f"{floor:.3f}", f"{ms / floor:.2f}"
        print_row(kind, width, pad_with, *figures, against(1.2, ms <= 1.2 * floor))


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
    add("--types", nargs="+", default=list(PRECISIONS), choices=PRECISIONS)
    add("--qubits", nargs="+", type=int, help="0 stands for one state that fills the output")
    add(
        "--mib", type=int, default=2048, help="the size of the output, and twice that of a transfer"
    )
    add("--repeats", type=int, default=11)
    add("--no-peer", action="store_true", help="time only qferry and the floor")
    add("--only", choices=["encodings", "images", "transfers"], help="by default all")
    add("--json", type=Path, help="also save the results, for chart.py")
    options = parser.parse_args()

    torch.manual_seed(0)
    machine = Machine(options.build, options.device)
    if options.only in ("images", "transfers") and not machine.is_gpu:
        parser.error(f"{options.only} need a GPU")
    if options.only in (None, "encodings"):
        measure_encodings(machine, options)
    if options.only in (None, "images") and machine.is_gpu:
        time_images(machine, options)
    # Last: a fill that is timed just after them comes out slow, which would flatter every ratio.
    if options.only in (None, "transfers") and machine.is_gpu:
        time_transfers(machine, options.mib * MIB // 2, options.repeats)


if __name__ == "__main__":
    main()
