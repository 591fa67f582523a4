"""A tape's operations as a circuit, which is compiled once for all tapes of their structure."""

import copy
import math
import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pennylane as qml

from qferry._circuit import Circuit
from qferry._from_pennylane import NATIVE, Writer
from qferry._pennylane_interfaces import Interface

# Which gates these decompose into does not depend on their parameters' values.
_WHOLE = NATIVE | {
    qml.AngleEmbedding,
    qml.ArbitraryUnitary,
    qml.BasicEntanglerLayers,
    qml.IQPEmbedding,
    qml.IsingXY,
    qml.QAOAEmbedding,
    qml.RandomLayers,
    qml.Rot,
    qml.SimplifiedTwoDesign,
    qml.StronglyEntanglingLayers,
}
# These take batches of weights, and do not say so.
_AXES_OF_LAYERS = {qml.BasicEntanglerLayers: 2, qml.StronglyEntanglingLayers: 3}
_WRAPPERS = qml.ops.Controlled, qml.ops.Adjoint
_MAX_KEPT = 256


def _innermost(gate: Any) -> Any:
    return _innermost(gate.base) if isinstance(gate, _WRAPPERS) else gate


def is_traced(value: Any) -> bool:
    """Whether a framework follows it for a gradient or a compiler, so that it is no constant."""
    is_plain = isinstance(value, int | float | complex | np.ndarray | np.generic)
    return not is_plain and (qml.math.requires_grad(value) or qml.math.is_abstract(value))


def refuse_traced_matrix(gate: Any) -> None:
    if any(map(is_traced, gate.data)):
        raise qml.exceptions.DeviceError(
            f"{gate.name} is known only by its matrix, and is not supported with qferry where that "
            "is trainable or traced; write it as rotations, such as Rot or ArbitraryUnitary"
        )


def _frozen(setting: Any) -> object:
    """Raises TypeError for what may hold a state, such as a function or a random generator."""
    if isinstance(setting, list | tuple | range | qml.wires.Wires):
        return tuple(map(_frozen, setting))
    is_gate = isinstance(setting, type) and setting.__module__.startswith("pennylane.")
    if not (is_gate or isinstance(setting, str | int | float | np.number)):
        raise TypeError(type(setting))
    return setting


def is_taken_whole(gate: Any) -> bool:
    """PennyLane decomposes any other operation, in each call."""
    base = _innermost(gate)
    if type(base) is qml.QubitUnitary:
        refuse_traced_matrix(base)
        return len(base.wires) <= 2 and base.has_matrix and base.batch_size is None
    if type(base) not in _WHOLE:
        return False
    if any(isinstance(each, np.ndarray) and each.dtype == object for each in base.data):
        return False  # a list of autograd's boxes
    if type(base) in _AXES_OF_LAYERS and len(base.data[0].shape) > _AXES_OF_LAYERS[type(base)]:
        return False
    try:
        _structure(base)
    except TypeError:
        return False
    return True


def _structure(gate: Any) -> object:
    if isinstance(gate, _WRAPPERS):
        values = tuple(getattr(gate, "control_values", ()))
        return type(gate), gate.wires.labels, values, _structure(gate.base)
    if type(gate) is qml.QubitUnitary:
        return gate.wires.labels, np.asarray(qml.math.toarray(gate.data[0]), complex).tobytes()
    return type(gate), gate.wires.labels, _frozen(list(gate.hyperparameters.values()))


class _Group(NamedTuple):
    """Parameters that stack into one array. `shape` is that of one row's."""

    is_batched: bool
    is_plain: bool
    shape: tuple[int, ...]


class Program:
    """The circuit of some operations on the wires 0 to n - 1, and the values of its symbols."""

    def __init__(self, operations: Sequence[Any], wires: int) -> None:
        has_start = bool(operations) and isinstance(operations[0], qml.StatePrep)
        self._start = operations[0] if has_start else None
        self._gates, self._wires = operations[has_start:], wires
        self._groups: dict[_Group, list[Any]] = {}
        self._places = [self._add_parameters(gate) for gate in self._gates]
        start_wires = self._start.wires.labels if self._start else None
        key = wires, start_wires, tuple(map(_structure, self._gates)), tuple(self._places)
        with _lock:
            known = _kept.pop(key, None)
        self.circuit = known or self._compile()
        with _lock:
            _kept[key] = self.circuit
            if len(_kept) > _MAX_KEPT:
                _kept.popitem(last=False)

    def _add_parameters(self, gate: Any) -> tuple[tuple[_Group, int], ...]:
        base = _innermost(gate)
        if type(base) is qml.QubitUnitary:
            return ()
        places = []
        for value, axes in zip(base.data, base.ndim_params, strict=True):
            shape = tuple(getattr(value, "shape", ()))
            is_batched = len(shape) > axes
            is_plain = isinstance(value, int | float | np.ndarray | np.generic)
            group = _Group(is_batched, is_plain, shape[is_batched:])
            members = self._groups.setdefault(group, [])
            places.append((group, len(members)))
            members.append(value)
        return tuple(places)

    def _ordered_groups(self) -> list[tuple[_Group, list[Any]]]:
        return sorted(self._groups.items(), key=lambda item: item[0])

    def _compile(self) -> Circuit:
        circuit = Circuit(self._wires, "amplitude" if self._start else None)
        if self._start:
            _move_from_low_bits(circuit, self._start.wires.labels)
        symbols = {}
        for group, members in self._ordered_groups():
            # With a start, the samples are its amplitudes, and each row has weights of its own.
            make = circuit.features if group.is_batched and not self._start else circuit.weights
            count = len(members) * math.prod(group.shape)
            symbols[group] = make(count).reshape(len(members), *group.shape)
        writer = Writer(circuit, {wire: self._wires - 1 - wire for wire in range(self._wires)})
        for gate, places in zip(self._gates, self._places, strict=True):
            writer.add(_with_data(gate, [symbols[group][index] for group, index in places]))
        return circuit

    def inputs(self, arrays: Interface) -> tuple[Any, Any]:
        """The samples as a matrix, and the weights if there are any."""
        shared: list[Any] = []
        by_row: list[Any] = []
        for group, members in self._ordered_groups():
            stacked = arrays.stack(members, group.is_plain, int(group.is_batched))
            size = len(members) * math.prod(group.shape)
            (by_row if group.is_batched else shared).append(
                stacked.reshape((len(stacked), size) if group.is_batched else (size,))
            )
        if not self._start:
            x = arrays.join(by_row) if by_row else arrays.of(np.zeros((1, 0)))
            return x, arrays.join(shared) if shared else None
        amplitudes = self._start.data[0]
        x = arrays.of(amplitudes.toarray() if self._start.is_sparse else amplitudes)
        x = x.reshape(-1, 2 ** len(self._start.wires))
        if not by_row:
            return x, arrays.join(shared) if shared else None
        ones = arrays.of(np.ones((len(by_row[0]), 1)))
        return ones * x, arrays.join([ones * each for each in shared] + by_row)

    @property
    def has_start(self) -> bool:
        return self._start is not None


_kept: "OrderedDict[object, Circuit]" = OrderedDict()
_lock = threading.Lock()


def _with_data(gate: Any, values: list[Any]) -> Any:
    if not values:
        return gate
    with qml.QueuingManager.stop_recording():
        if isinstance(gate, qml.ops.Adjoint):
            return qml.ops.Adjoint(_with_data(gate.base, values))
        if isinstance(gate, qml.ops.Controlled):
            base = _with_data(gate.base, values)
            return qml.ops.Controlled(base, gate.control_wires, gate.control_values)
    own = copy.copy(gate)  # a constructor would look at the values
    own.data = tuple(values)
    return own


def _move_from_low_bits(circuit: Circuit, wires: Sequence[int]) -> None:
    """A start fills the lowest qubits, with the first of its wires on top."""
    held: list[int | None] = [*reversed(wires), *[None] * (circuit.num_qubits - len(wires))]
    for wire in wires:
        source, target = held.index(wire), circuit.num_qubits - 1 - wire
        if source != target:
            circuit.swap(source, target)
            held[source], held[target] = held[target], held[source]
