"""Time circuits with their gradients beside JAX and PennyLane, and measure their error by depth."""

import argparse
import os
import time
from collections.abc import Callable
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np
import torch

import qferry.torch
from bench.circuit import models
from bench.support.machine import DEVICE, finished, median_wall_ms
from bench.support.tables import against, print_head, print_row

CASES = [
    (models.benchmark, 12, 5, 4096, 10),
    (models.benchmark, 8, 5, 4096, 5),
    (models.benchmark, 4, 5, 65536, 5),
    (models.benchmark, 16, 5, 256, 6),
    (models.benchmark, 20, 5, 16, 6),
    (models.benchmark, 8, 3, 32, 2),
    (models.strongly_entangling, 12, 5, 4096, 5),
    (models.qaoa, 12, 5, 4096, 5),
    (models.random_gates, 12, 5, 4096, 5),
]


def steady_ms(work: Callable[[], Any], repeats: int) -> float:
    """A short step is repeated for half a second, as the host's threads disturb it in bursts."""
    return median_wall_ms(work, max(repeats, int(500 / median_wall_ms(work, 3))))


def random_inputs(circuit: qferry.Circuit, rows: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    shapes = (rows, circuit.num_features), circuit.num_weights
    x, w = (random.uniform(-np.pi, np.pi, shape).astype(np.float32) for shape in shapes)
    return x, w


def step_of(
    circuit: qferry.Circuit, x: Any, w: Any, dtype: torch.dtype = torch.float32
) -> Callable[[], Any]:
    """The value and the gradient of the rows' summed parity."""
    samples = torch.tensor(x, device=DEVICE, dtype=dtype)
    weights = torch.tensor(w, device=DEVICE, dtype=dtype, requires_grad=True)
    word = " ".join(f"Z{q}" for q in range(circuit.num_qubits))

    def step() -> Any:
        loss = qferry.torch.expectation(samples, circuit, word, weights=weights).sum()
        return loss.detach(), torch.autograd.grad(loss, weights)[0]

    return step


def require_agreement(ours: Any, theirs: Any, rows: int) -> None:
    found = np.append(ours[1].cpu(), ours[0].cpu())
    expected = np.append(theirs[1], theirs[0])
    if not np.linalg.norm(found - expected) <= 1e-3 * np.linalg.norm(expected) + 1e-8 * rows:
        raise SystemExit("the values or the gradients differ from the peer's")


def as_graph(step: Callable[[], Any]) -> tuple[Callable[[], None], Any]:
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(side):
        finished(step)()
    with torch.cuda.graph(graph):
        results = step()
    return graph.replay, results


class Idle(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """An operator that computes nothing, and scales given slopes in its backward call."""

    @staticmethod
    def forward(ctx: Any, weights: torch.Tensor, slopes: torch.Tensor) -> torch.Tensor:
        ctx.slopes = slopes
        return slopes.new_empty(len(slopes), 1)

    @staticmethod
    def backward(ctx: Any, cotangents: torch.Tensor) -> tuple[torch.Tensor, None]:
        return (cotangents * ctx.slopes).sum(0), None


def floor_ms(repeats: int) -> float:
    """What PyTorch itself takes for a step."""
    weights = torch.zeros(72, device=DEVICE, requires_grad=True)
    slopes = torch.rand(32, 72, device=DEVICE)
    return steady_ms(
        finished(lambda: torch.autograd.grad(Idle.apply(weights, slopes).sum(), weights)), repeats
    )


def time_beside_jax(repeats: int) -> None:
    """The CPU gets a 64th of the rows, and has no targets here."""
    head = "Qubits, layers, rows", "ms", "JAX ms", "Times as fast", "Target", "complex128 over 64"
    print_head(f"Value and gradient on {DEVICE}", *head)
    for make, qubits, layers, all_rows, target in CASES:
        rows = all_rows if DEVICE == "cuda" else max(1, all_rows // 64)
        model = make(qubits, layers)
        x, w = random_inputs(model.circuit, rows)
        peer, given = models.parity_in_jax(model), jax.device_put((w, x))
        peer_ms = steady_ms(lambda: jax.block_until_ready(peer(*given)), repeats)  # noqa: B023
        step = step_of(model.circuit, x, w)
        require_agreement(step(), peer(*given), rows)
        ms = steady_ms(finished(step), repeats)
        wide = steady_ms(finished(step_of(model.circuit, x, w, torch.float64)), repeats) / ms
        timed: list[tuple[str, float, int | None, str]] = [
            (make.__name__, ms, target, f"{wide:.1f}" + " MISSED" * (wide > 3))
        ]
        if DEVICE == "cuda" and qubits < 12:
            with torch.autograd.set_multithreading_enabled(False):
                timed.append(
                    ("autograd on one thread", steady_ms(finished(step), repeats), None, "")
                )
        if DEVICE == "cuda" and make is models.benchmark:
            replay, results = as_graph(step_of(model.circuit, x, w))
            ms = steady_ms(finished(replay), repeats)
            timed.append(("as a graph", ms, 10 if rows == 32 else None, ""))
            require_agreement(results, peer(*given), rows)
        for name, own, goal, note in timed:
            verdict = against(goal if DEVICE == "cuda" else None, peer_ms >= (goal or 0) * own)
            figures = f"{own:.3f}", f"{peer_ms:.2f}", f"{peer_ms / own:.1f}"
            print_row(name, f"{qubits}, {layers}, {rows:,}", *figures, verdict, note)
    print_row("floor: an operator that does nothing", "", f"{floor_ms(repeats):.3f}", *[""] * 4)


def time_beside_pennylane(repeats: int) -> None:
    import pennylane as qml

    title = f"Qubits, for 64 rows and 3 layers on {len(os.sched_getaffinity(0))} cores"
    print_head(title, "ms", "PennyLane in jax.jit ms", "Times as fast", "Target")
    for qubits in 4, 8, 12:
        wires = range(qubits)

        def gates(w: Any, x: Any, wires: range = wires) -> Any:
            qml.AngleEmbedding(x, wires)
            qml.StronglyEntanglingLayers(w.reshape(3, -1, 3), wires)
            return qml.expval(qml.prod(*map(qml.Z, wires)))

        node = qml.QNode(gates, qml.device("default.qubit", wires=qubits), interface="jax")
        circuit = models.strongly_entangling(qubits, 3).circuit
        x, w = random_inputs(circuit, 64)
        peer = jax.jit(jax.value_and_grad(lambda w, x, node=node: node(w, x).sum()))
        step = step_of(circuit, x, w)
        require_agreement(step(), peer(w, x), 64)
        peer_ms = median_wall_ms(lambda: jax.block_until_ready(peer(w, x)), repeats)  # noqa: B023
        ms = median_wall_ms(step, repeats)
        verdict = against(3 if qubits > 4 else None, peer_ms >= 3 * ms)
        print_row(qubits, f"{ms:.2f}", f"{peer_ms:.1f}", f"{peer_ms / ms:.1f}", verdict)


def time_single_jobs(repeats: int) -> None:
    print_head(f"Job on {DEVICE}", "ms", "Target ms")
    firsts: list[float] = []
    for _ in range(repeats):
        circuit = models.benchmark(8, 25).circuit
        circuit.rx(len(firsts), 0)  # so that nothing compiled before serves it
        step = finished(step_of(circuit, *random_inputs(circuit, 32)))
        start = time.perf_counter()
        step()
        firsts.append(1e3 * (time.perf_counter() - start))
    ms = float(np.median(firsts))
    print_row("the first step of a new circuit of 1,000 gates", f"{ms:.1f}", against(50, ms < 50))

    x = torch.rand(16384 if DEVICE == "cuda" else 256, 12, device=DEVICE)
    out = torch.empty(len(x), 4096, dtype=torch.complex64, device=DEVICE)
    ms = median_wall_ms(
        lambda: qferry.encode(x, "qiskit-pauli", paulis=["Y", "ZZ"], out=out), repeats
    )
    verdict = against(33 / 20 if DEVICE == "cuda" else None, ms <= 33 / 20)
    print_row(f"qiskit-pauli of Y and ZZ, 12 qubits, {out.nbytes >> 20} MiB", f"{ms:.2f}", verdict)

    chain = qferry.Circuit(100)
    features = chain.features(100)
    for layer in chain.weights(300).reshape(3, 100):
        for q, angle in enumerate(features + layer):
            chain.ry(angle, q)
        chain.cz(range(99), range(1, 100))
    x, w = (torch.tensor(each, device=DEVICE) for each in random_inputs(chain, 256))
    words = [f"Z{q}" for q in range(100)]
    ms = median_wall_ms(lambda: qferry.expectation(x, chain, words, weights=w), repeats)
    print_row("100 Z of a chain of 100 qubits and depth 3, 256 rows", f"{ms:.2f}", "")


def measure_errors(repeats: int) -> None:
    """The length of a state's error. Going there and back again needs no finer reference."""
    print_head("Gates, on 8 qubits", "complex64", "complex128, there and back")
    for layers in 1, 5, 25, 250, 2500:
        circuit = models.benchmark(8, layers).circuit
        x, w = random_inputs(circuit, repeats)
        narrow, wide = (
            qferry.encode(x, circuit, weights=w, dtype=dtype, device="auto").numpy()
            for dtype in ("complex64", "complex128")
        )
        back = qferry.Circuit(8)
        features, weights = back.features(8), back.weights(len(w)).reshape(layers, 8, 3)
        gates = []
        for layer in weights:
            for q in range(8):
                angles = zip("yxyz", [features[q], *layer[q]], strict=True)
                gates += [("r" + axis, [angle], [q]) for axis, angle in angles]
            gates += [("cz", [], [q, (q + 1) % 8]) for q in range(8)]
        for is_inverse in False, True:
            for gate in gates[:: -1 if is_inverse else 1]:
                back.append(*gate, inverse=is_inverse)
        home = qferry.encode(x, back, weights=w, dtype="complex128", device="auto").numpy()
        errors = (
            np.linalg.norm(each, axis=1).max() for each in (narrow - wide, home - np.eye(1, 256))
        )
        print_row(f"{circuit.num_gates:,}", *(f"{error:.1e}" for error in errors))


def main() -> None:
    jobs = {"jax": time_beside_jax, "single": time_single_jobs, "errors": measure_errors}
    if DEVICE == "cpu":
        jobs["pennylane"] = time_beside_pennylane
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(jobs), nargs="+", help="by default all")
    parser.add_argument("--repeats", type=int, default=11)
    options = parser.parse_args()
    for name in options.only or jobs:
        jobs[name](options.repeats)


if __name__ == "__main__":
    main()
