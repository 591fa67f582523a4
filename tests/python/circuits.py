"""Random circuits of Qiskit's, whose own simulator is the oracle."""

import numpy as np
import pytest

import qferry

qiskit = pytest.importorskip("qiskit", reason="needs qiskit")
from qiskit.circuit.library import get_standard_gate_name_mapping  # noqa: E402
from qiskit.quantum_info import Statevector  # noqa: E402

STANDARD = {
    name: gate
    for name, gate in get_standard_gate_name_mapping().items()
    if isinstance(gate, qiskit.circuit.Gate)
}
FORMULAS = [
    lambda x, w: x,
    lambda x, w: w,
    lambda x, w: 0.7,
    lambda x, w: x * w - 1 / 3,
    lambda x, w: -(x - w) / (3 + w) - (2 - x) * (np.pi - w),
    lambda x, w: x.sin() * w.cos() + (w / 3).tan() - (x * x).exp(),
    lambda x, w: (x / 2).arcsin() - (w / 2).arccos() * x.arctan(),
    lambda x, w: (x + 2) ** (w - 1) + abs(w - 4).log() - (-w) ** 2 + 2 ** (-x),
]


class Model:
    def __init__(self, qubits, features=2, weights=3):
        self.theirs = qiskit.QuantumCircuit(qubits)
        self.x = qiskit.circuit.ParameterVector("x", features)
        self.w = qiskit.circuit.ParameterVector("θ", weights)

    def add_random(self, random, count):
        names = [n for n, gate in STANDARD.items() if gate.num_qubits <= self.theirs.num_qubits]
        for name in np.resize(random.permutation(names), count):
            like = STANDARD[name]
            angles = [
                random.choice(FORMULAS)(
                    self.x[random.integers(len(self.x))], self.w[random.integers(len(self.w))]
                )
                for _ in like.params
            ]
            qubits = random.permutation(self.theirs.num_qubits)[: like.num_qubits]
            self.theirs.append(like.base_class(*angles), qubits.tolist())
        return self

    def ours(self):
        return qferry.Circuit.from_qiskit(self.theirs, features=self.x, weights=self.w)

    def state(self, row, weights):
        values = dict(zip([*self.x, *self.w], [*row, *weights], strict=True))
        return Statevector(self.theirs.assign_parameters(values, strict=False))


def slopes(function, at, step=1e-4):
    """Of a function that gives one number, by central differences of the fourth order."""
    found = np.empty(np.shape(at))
    for index in np.ndindex(found.shape):
        move = np.zeros(found.shape)
        move[index] = step
        near, far = (function(at + k * move) - function(at - k * move) for k in (1, 2))
        found[index] = (8 * near - far) / (12 * step)
    return found
