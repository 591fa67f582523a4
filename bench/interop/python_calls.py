"""Time qferry.encode on CUDA tensors: small calls beside PyTorch, and large ones beside C++."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

import qferry
import qferry.torch
from bench.encode.kernels import ENCODINGS, MIB, check, poisoned_states, random_samples
from bench.support.machine import Machine, median_call_us
from bench.support.peers import torch_encode
from bench.support.tables import against, print_head, print_row


def time_small_calls(machine: Machine) -> None:
    x = random_samples(machine, "amplitude", 64, 10, "complex64")
    out = poisoned_states(machine, 64, 10, "complex64")
    check("amplitude", x, torch.from_dlpack(qferry.encode(x, wait=False)), 10, "complex64")

    def report(name: str, call: Callable[[], object], target: float | None = None) -> None:
        us = median_call_us(call, 200, 100)
        print_row(name, f"{us:.1f}", against(target, us <= (target or 0)))

    print_head("64 x 1,024, amplitude", "µs a call", "Target")
    report("wait=False", lambda: qferry.encode(x, wait=False), 15)
    report("wait=True", lambda: qferry.encode(x), 30)
    with torch.cuda.stream(torch.cuda.Stream()):
        report("wait=False, on a side stream", lambda: qferry.encode(x, wait=False), 15)
        report("wait=True, on a side stream", lambda: qferry.encode(x), 30)
    report("wait=False, out=", lambda: qferry.encode(x, out=out, wait=False))
    qferry.torch.use_caching_allocator()
    report("wait=False, PyTorch's allocator", lambda: qferry.encode(x, wait=False))
    qferry.torch.use_caching_allocator(enable=False)
    report("eager PyTorch, unchecked", lambda: torch_encode("amplitude", x, 10))


def time_large_calls(machine: Machine, size: int, repeats: int) -> None:
    print_head("12 qubits", "C++ ms", "out= ms", "New array ms", "Worse ratio", "Target")
    rows = size // 8 >> 12
    for encoding in ENCODINGS:
        x = random_samples(machine, encoding, rows, 12, "complex64")
        out = poisoned_states(machine, rows, 12, "complex64")
        call = partial(qferry.encode, x, encoding, 12, wait=False)
        into = machine.median_ms(partial(call, out=out), repeats)
        check(encoding, x, out, 12, "complex64")
        new = machine.median_ms(call, repeats)
        check(encoding, x, torch.from_dlpack(call()), 12, "complex64")
        native = machine.median_ms(partial(machine.encode, encoding, x, out), repeats)
        ratio = max(into, new) / native
        figures = (f"{figure:.3f}" for figure in (native, into, new, ratio))
        print_row(encoding, *figures, against(1.03, ratio <= 1.03))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a CUDA build of the library")
    parser.add_argument("--mib", type=int, default=2048, help="of states in a large call")
    parser.add_argument("--repeats", type=int, default=30)
    options = parser.parse_args()
    machine = Machine(options.build, "cuda")
    print(f"{machine.description}; PyTorch {torch.__version__}")
    time_small_calls(machine)
    time_large_calls(machine, options.mib * MIB, options.repeats)


if __name__ == "__main__":
    main()
