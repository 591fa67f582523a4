"""Encode a batch in one call, and hand it to PennyLane in place of its embedding's gates."""

from typing import Any

import numpy as np
import pennylane as qml

import qferry

WIRES = range(6)
SIMULATOR = qml.device("default.qubit", wires=WIRES)


def expectations() -> tuple[Any, Any]:
    """Of one circuit: after qferry's states, and after PennyLane's own embedding."""
    random = np.random.default_rng(0)
    samples = random.uniform(-1, 1, (4, len(WIRES)))
    weights = random.uniform(0, np.pi, (2, len(WIRES), 3))

    @qml.qnode(SIMULATOR)
    def circuit(prepare: Any, data: Any, **options: Any) -> Any:
        prepare(data, wires=WIRES, **options)
        qml.StronglyEntanglingLayers(weights, wires=WIRES)
        return qml.expval(qml.PauliZ(0))

    states = qferry.encode(samples, "pennylane-iqp", reps=2, device="auto").numpy()
    return circuit(qml.StatePrep, states), circuit(qml.IQPEmbedding, samples, n_repeats=2)


if __name__ == "__main__":
    ours, theirs = expectations()
    print("after StatePrep:   ", ours)
    print("after IQPEmbedding:", theirs)
