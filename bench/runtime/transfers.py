"""Time transfers between the host and a GPU, beside the vendor's plain copy."""

import ctypes
import math
from functools import partial

import torch
from torch import Tensor

from bench.support.machine import Machine, median_wall_ms
from bench.support.peers import torch_encode
from bench.support.tables import against, print_head, print_row

# The least speed, as a multiple of the plain copy's.
TARGETS = {
    ("pinned", "upload"): 0.95,
    ("pinned", "download"): 0.95,
    ("pageable", "upload"): 4,
    ("pageable", "download"): 2,
}
QUBITS = 8  # where the kernel takes about as long as the upload


def _in_host_memory(kind: str, values: Tensor) -> Tensor:
    return torch.empty(values.shape, pin_memory=kind == "pinned").copy_(values)


def _driver_allocations(machine: Machine) -> tuple[int, int]:
    blocks, pool_bytes = ctypes.c_uint64(), ctypes.c_uint64()
    machine.call("driver_allocations", ctypes.byref(blocks), ctypes.byref(pool_bytes))
    return blocks.value, pool_bytes.value


def _time_copies(machine: Machine, size: int, repeats: int) -> None:
    title = f"{size >> 20:,} MiB"
    print_head(title, "GB/s", "Plain copy GB/s", "Times as fast", "Target", "ms to queue")
    values = torch.rand(size // 4, device=machine.device)
    for (kind, direction), least in TARGETS.items():
        ends = [_in_host_memory(kind, values), values.clone()]
        source, target = ends if direction == "upload" else ends[::-1]
        torch.cuda.synchronize()
        plain = median_wall_ms(partial(machine.call, "plain_copy", target, source, size), repeats)
        target.fill_(math.nan)
        torch.cuda.synchronize()
        queueing = ctypes.c_double()
        arguments = target, source, len(values), ctypes.byref(queueing)
        ms = median_wall_ms(partial(machine.call, "transfer", *arguments), repeats)
        if not torch.equal(target.to(machine.device), values):
            raise SystemExit(f"the {kind} {direction} gave wrong values")
        print_row(
            f"{kind} {direction}",
            f"{size / ms / 1e6:.1f}",
            f"{size / plain / 1e6:.1f}",
            f"{plain / ms:.2f}",
            against(least, plain / ms >= least),
            f"{queueing.value:.2f}",
        )


def _time_overlap(machine: Machine, size: int, repeats: int) -> None:
    title = f"angle, {QUBITS} qubits, {size >> 20} MiB of samples"
    print_head(title, "ms", "Upload alone", "Kernel alone", "Pools grew when warm", "Target")
    rows = size // (4 * QUBITS)
    samples = torch.rand(rows, QUBITS, device=machine.device)
    states = torch.empty(rows, 1 << QUBITS, device=machine.device, dtype=torch.complex64)
    torch.cuda.synchronize()
    encode = partial(machine.call, "encode_angles", states)
    kernel = median_wall_ms(partial(encode, samples, rows, QUBITS), repeats)
    for kind in "pinned", "pageable":
        host = _in_host_memory(kind, samples)
        arguments = samples, host, samples.numel(), ctypes.byref(ctypes.c_double())
        upload = median_wall_ms(partial(machine.call, "transfer", *arguments), repeats)
        encode(host, rows, QUBITS)
        states.fill_(math.nan)
        torch.cuda.synchronize()
        warm = _driver_allocations(machine)
        ms = median_wall_ms(partial(encode, host, rows, QUBITS), repeats)
        grew = _driver_allocations(machine) != warm
        some = slice(None, None, 997)
        expected = torch_encode("angle", samples[some].double(), QUBITS)
        if not (states[some] - expected).abs().max() <= 2e-5:
            raise SystemExit(f"encoding from {kind} memory gave wrong states")
        times = (f"{time:.2f}" for time in (ms, upload, kernel))
        print_row(f"from {kind}", *times, int(grew), against(0, not grew))


def time_transfers(machine: Machine, size: int, repeats: int) -> None:
    _time_copies(machine, size, repeats)
    _time_overlap(machine, size // 8, repeats)
