"""PennyLane's operations as our gates. Their parameters may be numbers or our symbols."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import autoray
import numpy as np
import pennylane as qml

from qferry._circuit import Circuit
from qferry._core import Expression

# PennyLane then does its arithmetic on symbols with NumPy.
autoray.register_backend(Expression, "numpy")

_GATES = {
    qml.PauliX: "x",
    qml.PauliY: "y",
    qml.PauliZ: "z",
    qml.Hadamard: "h",
    qml.S: "s",
    qml.T: "t",
    qml.SX: "sx",
    qml.SWAP: "swap",
    qml.ISWAP: "iswap",
    qml.RX: "rx",
    qml.RY: "ry",
    qml.RZ: "rz",
    qml.PhaseShift: "p",
    qml.U1: "p",
    qml.U2: "u2",
    qml.U3: "u",
    qml.IsingXX: "rxx",
    qml.IsingYY: "ryy",
    qml.IsingZZ: "rzz",
}
_BASIS_STATES = (qml.BasisState, qml.BasisEmbedding)
NATIVE = {*_GATES, *_BASIS_STATES, qml.Identity, qml.GlobalPhase, qml.MultiRZ, qml.PauliRot}
"""What needs no decomposition."""


def trace(
    function: Callable[..., Any], symbols: Sequence[Any], target: Circuit, wires: Sequence[Any]
) -> None:
    if isinstance(function, qml.QNode):
        raise TypeError("pass the QNode's func; its device and its transforms would be lost")
    if len(set(wires)) < len(wires):
        raise ValueError("a wire is listed twice")
    writer = Writer(target, {wire: len(wires) - 1 - k for k, wire in enumerate(wires)})
    try:
        for operation in qml.tape.make_qscript(function)(*symbols).operations:
            writer.add(operation)
    except TypeError as error:
        raise TypeError(
            f"{error}. The features and weights are symbols, which may only make real angles, by "
            "arithmetic, sin, cos, tan, their inverses, exp, log and abs; in place of an "
            'AmplitudeEmbedding, pass start="amplitude"'
        ) from error


class Writer:
    def __init__(self, target: Circuit, qubit_of: Mapping[Any, int]) -> None:
        self._target, self._qubit_of = target, qubit_of

    def add(self, gate: Any, controls: tuple[int, ...] = (), inverse: bool = False) -> None:
        if unknown := [wire for wire in gate.wires if wire not in self._qubit_of]:
            raise ValueError(f"{gate.name} acts on {unknown[0]!r}, which is not among the wires")
        qubits = [self._qubit_of[wire] for wire in gate.wires]
        kind, sign = type(gate), -1 if inverse else 1
        given: dict[str, Any] = {"controls": controls, "inverse": inverse}
        if isinstance(gate, qml.ops.Controlled):
            own = [self._qubit_of[wire] for wire in gate.control_wires]
            zeros = [
                qubit for qubit, is_one in zip(own, gate.control_values, strict=True) if not is_one
            ]
            self._target.x(zeros)
            self.add(gate.base, (*controls, *own), inverse)
            self._target.x(zeros)
        elif isinstance(gate, qml.ops.Adjoint):
            self.add(gate.base, controls, not inverse)
        elif kind in _GATES:
            self._target.append(_GATES[kind], _scalars(gate), qubits, **given)
        elif kind is qml.GlobalPhase:
            self._target.global_phase(-sign * _scalars(gate)[0], controls=controls)
        elif kind in (qml.MultiRZ, qml.PauliRot):
            letters = gate.hyperparameters.get("pauli_word", "Z" * len(qubits))
            word = " ".join(
                f"{letter}{qubit}" for letter, qubit in zip(letters, qubits, strict=True)
            )
            self._target.pauli_rotation(sign * _scalars(gate)[0], word, controls=controls)
        elif kind in _BASIS_STATES:
            # X to the power of each bit, so that the bits may change from call to call.
            for qubit, bit in zip(qubits, gate.data[0], strict=True):
                self._target.append("rx", [math.pi * bit], qubit, **given)
                self._target.append("global_phase", [math.pi / 2 * bit], **given)
        elif kind is qml.QubitUnitary and len(qubits) <= 2:
            matrix = gate.data[0] if gate.has_matrix else gate.data[0].toarray()
            self._target.append(
                "unitary", (), qubits[::-1], matrix=qml.math.toarray(matrix), **given
            )
        elif kind is not qml.Identity:
            for part in _parts_of(gate)[::sign]:
                self.add(part, controls, inverse)


def _scalars(gate: Any) -> list[Any]:
    if any(np.ndim(each) for each in gate.data):
        raise ValueError(f"{gate.name} has a batch of angles; the function is for one row")
    return [each[()] if isinstance(each, np.ndarray) else each for each in gate.data]


def _parts_of(gate: Any) -> list[Any]:
    if not gate.has_decomposition:
        raise ValueError(
            f"the operation {gate.name} is no gate, or has no decomposition into gates"
        )
    with qml.QueuingManager.stop_recording():
        return list(gate.decomposition())
