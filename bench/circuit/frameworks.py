"""Time the adapters for PennyLane, Qiskit Machine Learning and JAX beside what they replace."""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from bench.circuit import circuits, models
from bench.support.machine import DEVICE, finished, median_wall_ms
from bench.support.tables import against, print_head, print_row


def compare(
    job: str, ours: Callable[[], Any], theirs: Callable[[], Any], target: int | None, repeats: int
) -> None:
    """Each gives one array. The slow side is timed less often."""
    found, expected = (np.asarray(work().tolist()) for work in (ours, theirs))
    if not np.linalg.norm(found - expected) <= 1e-3 * np.linalg.norm(expected):
        raise SystemExit(f"{job}: the results differ")
    ms, peer_ms = median_wall_ms(finished(ours), repeats), median_wall_ms(finished(theirs), 3)
    verdict = against(target, peer_ms >= (target or 0) * ms)
    print_row(job, f"{ms:.2f}", f"{peer_ms:,.1f}", f"{peer_ms / ms:,.1f}", verdict)


def pennylane_step(name: str, qubits: int, rows: int) -> Callable[[], Any]:
    import pennylane as qml

    zero_state = torch.eye(1, 2**qubits, dtype=torch.complex128, device=DEVICE)[0]

    def gates(inputs: Any, weights: Any) -> Any:
        if name == "default.qubit" and DEVICE == "cuda":
            qml.StatePrep(zero_state, range(qubits))  # or its state would begin on the host
        qml.AngleEmbedding(inputs, range(qubits))
        qml.StronglyEntanglingLayers(weights, range(qubits))
        return [qml.expval(qml.Z(wire)) for wire in range(qubits)]

    torch.manual_seed(0)
    node = qml.QNode(gates, qml.device(name, wires=qubits))
    layer = qml.qnn.TorchLayer(node, {"weights": (3, qubits, 3)}).to(DEVICE)
    x, optimizer = torch.rand(rows, qubits).to(DEVICE), torch.optim.SGD(layer.parameters(), 0.01)

    def step() -> Any:
        optimizer.zero_grad()
        layer(x).square().mean().backward()
        optimizer.step()
        return layer.weights.grad

    return step


def time_pennylane(repeats: int) -> None:
    for qubits, target in (4, 1), (12, 20 if DEVICE == "cuda" else 10):
        ours, theirs = (pennylane_step(name, qubits, 256) for name in ("qferry", "default.qubit"))
        compare(f"default.qubit: a step of {qubits} qubits", ours, theirs, target, repeats)


def time_qiskit(repeats: int) -> None:
    from qiskit.circuit.library import real_amplitudes, zz_feature_map
    from qiskit_machine_learning import kernels, neural_networks

    import qferry.qiskit

    x = np.random.default_rng(0).random((200, 8))
    feature_map, ansatz = zz_feature_map(8), real_amplitudes(8, reps=1)
    ours = qferry.qiskit.Kernel(feature_map=feature_map)
    for kind, rows in (kernels.FidelityStatevectorKernel, 200), (kernels.FidelityQuantumKernel, 12):
        both = [
            functools.partial(each.evaluate, x[:rows])
            for each in (ours, kind(feature_map=feature_map))
        ]
        compare(f"{kind.__name__}: {rows} rows", both[0], both[1], 100, repeats)
    given = {
        "circuit": feature_map.compose(ansatz),
        "input_params": feature_map.parameters,
        "weight_params": ansatz.parameters,
        "default_precision": 0.0,
    }
    own, peer = qferry.qiskit.QNN(**given), neural_networks.EstimatorQNN(**given)
    w = np.linspace(0, 1, ansatz.num_parameters)
    compare(
        "EstimatorQNN: forward, 32 rows",
        lambda: own.forward(x[:32], w),
        lambda: peer.forward(x[:32], w),
        100,
        repeats,
    )
    compare(
        "EstimatorQNN: backward, 4 rows",
        lambda: own.backward(x[:4], w)[1],
        lambda: peer.backward(x[:4], w)[1],
        100,
        repeats,
    )


def time_jax(repeats: int) -> None:
    import jax

    import qferry.jax

    for qubits, layers, rows in (8, 3, 32), (4, 5, 65536), (12, 5, 4096):
        model = models.benchmark(qubits, layers)
        count = rows if DEVICE == "cuda" else max(32, rows // 64)
        x, w = jax.device_put(circuits.random_inputs(model.circuit, count))
        word = " ".join(f"Z{q}" for q in range(qubits))

        def loss(w: Any, x: Any, circuit: Any = model.circuit, word: str = word) -> Any:
            return qferry.jax.expectation(x, circuit, word, weights=w).sum()

        def gradient(step: Any, w: Any = w, x: Any = x) -> Any:
            return jax.block_until_ready(step(w, x))[1]

        ours = functools.partial(gradient, jax.jit(jax.value_and_grad(loss)))
        theirs = functools.partial(gradient, models.parity_in_jax(model))
        compare(f"JAX, fused by hand: {qubits}, {layers}, {count:,}", ours, theirs, None, repeats)


def main() -> None:
    jobs = {"pennylane": time_pennylane, "qiskit": time_qiskit, "jax": time_jax}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(jobs), nargs="+", help="by default all")
    parser.add_argument("--repeats", type=int, default=21)
    options = parser.parse_args()
    print_head(f"Peer and job, on {DEVICE}", "ms", "Its ms", "Times as fast", "Target")
    for name in options.only or jobs:
        jobs[name](options.repeats)


if __name__ == "__main__":
    main()
