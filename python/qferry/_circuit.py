"""qferry.Circuit, and how calls take one in place of an encoding's name."""

import itertools
import math
import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from qferry import _core, _encodings, _numpy, _tables
from qferry._array import Array
from qferry._core import Encoding, Operand
from qferry._gates import Gates
from qferry._producers import take_input
from qferry._streams import StreamLike

_numbers = itertools.count()
alive: "weakref.WeakValueDictionary[str, Circuit]" = weakref.WeakValueDictionary()
"""By the first word of their stamps."""


class Circuit(Gates):
    """Your own encoding: gates whose angles depend on a row's features and on weights.

    Examples:
        >>> import qferry
        >>> c = qferry.Circuit(2)
        >>> x, w = c.features(1), c.weights(1)
        >>> c.ry(x[0] * w[0], 0)
        >>> c.cx(0, 1)
        >>> qferry.expectation([[0.0], [1.0]], c, ["Z1"], weights=[2.0]).numpy().round(3)
        array([[ 1.   ],
               [-0.416]])

    Args:
        qubits: Qubit k is bit k of an amplitude's index.
        start: A named encoding of the row to begin with, in place of |0...0>.
        options: That encoding's own.
    """

    __module__ = "qferry"

    def __init__(self, qubits: SupportsIndex, start: str | None = None, **options: Any) -> None:
        count = _encodings.checked_qubits(qubits)
        self._adopt(_core.Circuit(count, _start_of(start, options)), start, options)

    def _adopt(
        self, gates: _core.Circuit, start: str | None, options: Mapping[str, Any]
    ) -> "Circuit":
        self._gates, self._start = gates, start
        self._options = dict(_encodings.values_of(options))
        self._name = str(next(_numbers))
        alive[self._name] = self
        self._edit()
        return self

    def _edit(self) -> _core.Circuit:
        self._stamp = f"{self._name} {next(_numbers)}"  # by which torch.compile sees a change
        self._qasm: str | None = None
        return self._gates

    def _qasm_of_gates(self) -> str:
        if self._qasm is None:
            self._qasm = self._gates.without_start().to_qasm()
        return self._qasm

    @classmethod
    def from_qasm(
        cls,
        text: str | os.PathLike[str],
        features: str = "x",
        start: str | None = None,
        **options: Any,
    ) -> "Circuit":
        """Read OpenQASM 3 or 2, from its text or from a `pathlib.Path`.

        Args:
            features: The inputs of this vector, or with this stem as in x0 and x1, are the features
                by their numbers. The others are the weights, in the order of the text.
        """
        first = _start_of(start, options)
        if isinstance(text, os.PathLike):
            gates = _core.Circuit.read_qasm(os.fsencode(text), features, first)
        elif isinstance(text, str) and ";" not in text and text.endswith((".qasm", ".qasm3")):
            raise ValueError(f"{text!r:.80} is no OpenQASM; to read that file, pass a pathlib.Path")
        else:
            gates = _core.Circuit.from_qasm(text, features, first)
        return cls.__new__(cls)._adopt(gates, start, options)

    @classmethod
    def from_qiskit(
        cls,
        circuit: Any,
        features: Iterable[Any] | None = None,
        weights: Iterable[Any] | None = None,
        start: str | None = None,
        **options: Any,
    ) -> "Circuit":
        """Copy a `QuantumCircuit`, without its final measurements.

        Args:
            features, weights: Its parameters, in the order of their columns. A list that is left
                out has all the other parameters in Qiskit's order; if both are, all are features.
        """
        from qferry import _from_qiskit

        own = cls(circuit.num_qubits, start, **options)
        _from_qiskit.copy(circuit, own, features, weights)
        return own

    @classmethod
    def from_pennylane(
        cls,
        function: Callable[..., Any],
        wires: SupportsIndex | Iterable[Any],
        features: SupportsIndex,
        weights: SupportsIndex | tuple[int, ...] = 0,
        start: str | None = None,
        **options: Any,
    ) -> "Circuit":
        """Trace `function(x)`, or `function(x, w)` if there are weights, without its measurements.

        Args:
            wires: Their number, or their labels. As in `qml.state()`, the first is the top bit.
                So of n wires, the first is qubit n - 1 in an observable, and the last is qubit 0.
            features: The length of `x`.
            weights: The shape of `w`. Calls then take its values flattened.
        """
        from qferry import _from_pennylane

        labels = list(wires if isinstance(wires, Iterable) else range(wires))
        own = cls(len(labels), start, **options)
        count = math.prod(weights) if isinstance(weights, tuple) else weights
        symbols = [own.features(features), own.weights(count).reshape(weights)]
        _from_pennylane.trace(function, symbols[: 2 if count else 1], own, labels)
        return own

    def to_qasm(self) -> str:
        """OpenQASM 3, with the vectors x and w as inputs. It cannot hold a start."""
        return self._gates.to_qasm()

    def without_start(self) -> "Circuit":
        """A copy that begins with |0...0>."""
        return Circuit.__new__(Circuit)._adopt(self._gates.without_start(), None, {})

    def copy(self) -> "Circuit":
        """One that changes apart from this one, and takes the same symbols."""
        return Circuit.__new__(Circuit)._adopt(self._gates.copy(), self._start, self._options)

    def features(self, count: SupportsIndex) -> NDArray[Any]:
        """An array of symbols for the next `count` columns of the samples."""
        return np.array(self._edit().features(_tables.whole_number("count", count, 31)), object)

    def weights(self, count: SupportsIndex) -> NDArray[Any]:
        """An array of symbols for the next `count` weights."""
        return np.array(self._edit().weights(_tables.whole_number("count", count, 31)), object)

    @property
    def num_qubits(self) -> int:
        """Those that it was made with."""
        return self._gates.qubit_count

    @property
    def num_features(self) -> int:
        """The columns of the samples that it reads."""
        return self._gates.feature_count

    @property
    def num_weights(self) -> int:
        """How many values `weights=` takes for a row."""
        return self._gates.weight_count

    @property
    def num_gates(self) -> int:
        """As they were added or read."""
        return self._gates.gate_count

    def draw(self, width: int = 100) -> str:
        """A line for each qubit, folded to `width` characters. It shows the first 500 gates."""
        return self._gates.draw(width)

    def __str__(self) -> str:
        return self.draw()

    def __repr__(self) -> str:
        return (
            f"<Circuit: qubits={self.num_qubits}, gates={self.num_gates}, "
            f"features={self.num_features}, weights={self.num_weights}>"
        )

    def __copy__(self) -> "Circuit":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Circuit":
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._qasm_of_gates(), self._start, self._options)


def _restore(qasm: str, start: str | None, options: Mapping[str, Any]) -> Circuit:
    """Stored pickles name this function."""
    return Circuit.from_qasm(qasm, "x", start, **options)


def _start_of(start: str | None, options: Mapping[str, Any]) -> Encoding | None:
    if start is None and options:
        raise TypeError(f"{next(iter(options))} would be an option of a start, and there is none")
    return None if start is None else _encodings.encoding_of(start, options)


def chosen(encoding: str | Circuit, options: Mapping[str, Any], weights: object) -> Encoding:
    """For a call that passes any weights beside it."""
    if isinstance(encoding, Circuit):
        if options:
            raise TypeError(f"a circuit takes no option {next(iter(options))}")
        return _core.encoding_of_circuit(encoding._gates)
    if weights is not None and isinstance(encoding, str):
        raise TypeError("only a circuit takes weights")
    return _encodings.encoding_of(encoding, options)


def take_weights(weights: Any, stream: StreamLike | None) -> Operand | None:
    operand = None if weights is None else take_input(weights, stream)
    if operand is not None and len(operand.shape) > 2:
        raise ValueError(
            f"weights are [weights] or [rows, weights], not {tuple(operand.shape)}; flatten them"
        )
    return operand


def no_features(weights: Operand | None) -> Operand:
    """In place of the samples: a row for each row of weights."""
    return _numpy.take_input(np.empty((*(weights.shape[:-1] if weights else ()), 0), np.float32))


def with_fixed_weights(
    encoding: str | Circuit, options: Mapping[str, Any], weights: Any
) -> Encoding:
    """For work that outlasts its call, and may go to other processes."""
    unbound = chosen(encoding, options, weights)
    if not isinstance(encoding, Circuit):
        return unbound
    given = take_weights(np.empty(0, np.float32) if weights is None else weights, None)
    assert given is not None
    values = np.array(Array(_core.copy(given, _core.Device("cpu"), None, True)))
    reduced: tuple[Any, ...] = with_fixed_weights, (encoding.copy(), {}, values)
    return _core.bind_on_host(encoding._gates, _numpy.take_input(values), reduced)
