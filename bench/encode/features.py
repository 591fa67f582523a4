"""Time gradients beside PyTorch's autograd, and qiskit-zz on the CPU beside Qiskit."""

import argparse
import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

import qferry.torch
from bench.support.machine import median_wall_ms
from bench.support.peers import torch_encode
from bench.support.tables import against, print_head, print_row

QUBITS = 12


def eager_encode(x: Tensor, encoding: str) -> Tensor:
    return torch_encode(encoding, x, QUBITS)


def there_and_back(
    encode: Callable[[Tensor, str], Tensor], encoding: str, x: Tensor, cotangents: Tensor
) -> Tensor:
    (gradient,) = torch.autograd.grad(encode(x, encoding), x, cotangents)
    if x.is_cuda:
        torch.cuda.synchronize()
    return gradient


def time_gradients(device: str, mib: int, repeats: int) -> None:
    title = f"Forward and backward, {mib:,} MiB of states on {device}"
    print_head(title, "Type", "wait", "ms", "PyTorch ms", "Times as fast", "Target")
    for encoding, width in [("angle", QUBITS), ("iqp", math.comb(QUBITS + 1, 2))]:
        for dtype, bound in [(torch.complex64, 1e-4), (torch.complex128, 1e-11)]:
            rows = (mib << 20) // dtype.itemsize >> QUBITS
            x = torch.rand(rows, width, device=device, dtype=dtype.to_real(), requires_grad=True)
            cotangents = torch.randn(rows, 1 << QUBITS, device=device, dtype=dtype)
            peer = partial(there_and_back, eager_encode, encoding, x, cotangents)
            expected = peer()
            peer_ms = median_wall_ms(peer, 3)
            for wait in (True, False):
                encode = partial(qferry.torch.encode, wait=wait)
                ours = partial(there_and_back, encode, encoding, x, cotangents)
                if not (ours() - expected).norm() <= bound * expected.norm():
                    raise SystemExit(f"{encoding}, {dtype}: wrong gradients")
                ms = median_wall_ms(ours, repeats)
                figures = f"{ms:.2f}", f"{peer_ms:.1f}", f"{peer_ms / ms:.1f}"
                verdict = against(None if device == "cpu" else 5, peer_ms >= 5 * ms)
                print_row(encoding, str(dtype).removeprefix("torch."), wait, *figures, verdict)


def time_qiskit(repeats: int) -> None:
    import qiskit
    from qiskit.circuit.library import zz_feature_map
    from qiskit.quantum_info import Statevector

    x = np.random.default_rng(0).uniform(-math.pi, math.pi, (2048, QUBITS))
    circuit = zz_feature_map(QUBITS).assign_parameters(x[-1])
    peer_us = 1e3 * median_wall_ms(partial(Statevector, circuit), repeats)
    title = f"qiskit-zz on {qferry.Device('cpu').description}"
    print_head(title, "µs a state", f"Qiskit {qiskit.__version__} µs", "Times as fast", "Target")
    for dtype, bound in [("complex64", 2e-5), ("complex128", 1e-12)]:
        work = partial(qferry.encode, x, "qiskit-zz", dtype=dtype)
        if not np.linalg.norm(work().numpy()[-1] - Statevector(circuit).data) <= bound:
            raise SystemExit(f"qiskit-zz, {dtype}: wrong states")
        us = 1e3 * median_wall_ms(work, repeats) / len(x)
        figures = f"{us:.1f}", f"{peer_us:,.0f}", f"{peer_us / us:,.0f}"
        print_row(dtype, *figures, against(500, peer_us >= 500 * us))


def main() -> None:
    has_gpu = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", default="cuda" if has_gpu else "cpu", choices=["cuda", "cpu"])
    add("--mib", type=int, default=2048 if has_gpu else 64, help="the size of the states")
    add("--repeats", type=int, default=11)
    add("--only", choices=["gradients", "qiskit"], help="by default both")
    options = parser.parse_args()

    torch.manual_seed(0)
    if options.only != "gradients":
        time_qiskit(options.repeats)
    if options.only != "qiskit":
        time_gradients(options.device, options.mib, options.repeats)


if __name__ == "__main__":
    main()
