"""A tape's measurements. What we have no call for, PennyLane takes from our states."""

import functools
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.devices.qubit import measure, measure_with_samples
from pennylane.measurements import ExpectationMP, ProbabilityMP

from qferry._pennylane_interfaces import interface_for
from qferry._pennylane_tapes import Program, is_traced


def words_of(measurement: Any) -> Any:
    """None unless it is the expectation of a sum of Pauli words."""
    if type(measurement) is not ExpectationMP or measurement.obs is None:
        return None
    return measurement.obs.pauli_rep


def _is_sparse(observable: Any) -> bool:
    if hasattr(observable, "base"):
        return _is_sparse(observable.base)
    parts = getattr(observable, "operands", ())
    return isinstance(observable, qml.SparseHamiltonian) or any(map(_is_sparse, parts))


def has_sparse_observable(tape: Any) -> bool:
    """PennyLane measures those with SciPy, which passes no gradient on."""
    return any(map(_is_sparse, tape.observables))


class Run:
    """One tape, on the wires 0 to n - 1, of which the first is the top qubit."""

    def __init__(self, tape: Any, device: Any, real: str) -> None:
        self._measurements, self._wires = tape.measurements, max(1, tape.num_wires)
        self._is_batched, self._shots = tape.batch_size is not None, tape.shots
        program = Program(tape.operations, self._wires)
        self._interface = interface_for(tape.get_parameters(trainable_only=False), device, real)
        self._circuit = program.circuit
        self._x, self._weights = program.inputs(self._interface)
        # Our start has length 1, and PennyLane's the length that it was given.
        self._squares = None
        if program.has_start:
            squares = qml.math.real(self._x * qml.math.conj(self._x))
            self._squares = qml.math.sum(squares, axis=1)[:, None]

    def _call(self, name: str, *what: Any) -> Any:
        found = self._interface.call(name, self._x, self._circuit, self._weights, *what)
        if self._squares is not None:
            power = 0.5 if name == "encode" else 1
            found = found * qml.math.convert_like(self._squares, found) ** power
        return found if self._is_batched else found[0]

    @functools.cached_property
    def _state(self) -> Any:
        """With an axis for each wire."""
        flat = self._call("encode")
        return flat.reshape((*flat.shape[:-1], *[2] * self._wires))

    def results(self, random: np.random.Generator) -> Any:
        def shaped(results: Any) -> Any:
            return results[0] if len(self._measurements) == 1 else results

        if not self._shots:
            return shaped(self._exact_results())
        state = qml.math.toarray(self._state)
        found = measure_with_samples(
            self._measurements, state, self._shots, self._is_batched, random
        )
        return tuple(map(shaped, found)) if self._shots.has_partitioned_shots else shaped(found)

    def _exact_results(self) -> tuple[Any, ...]:
        sums = [self._observable(each) for each in self._measurements]
        wanted = [each for each in sums if each is not None]
        values = iter(self._interface.columns(self._call("expectation", wanted)) if wanted else ())
        return tuple(
            self._other_result(measurement) if own is None else next(values)
            for measurement, own in zip(self._measurements, sums, strict=True)
        )

    def _observable(self, measurement: Any) -> dict[str, float] | None:
        words = words_of(measurement)
        if words is None or any(is_traced(each) or np.ndim(each) for each in words.values()):
            return None
        if any(abs(complex(each).imag) > 1e-10 * max(1, abs(each)) for each in words.values()):
            raise qml.exceptions.DeviceError(f"{measurement.obs!s:.80} is not Hermitian")
        return {self._text_of(word): complex(weight).real for word, weight in words.items()}

    def _text_of(self, word: Any) -> str:
        return " ".join(f"{letter}{self._wires - 1 - wire}" for wire, letter in word.items())

    def _other_result(self, measurement: Any) -> Any:
        is_of_wires = measurement.obs is None and measurement.mv is None
        if type(measurement) is ProbabilityMP and is_of_wires:
            wires = measurement.wires or range(self._wires)
            return self._call("probabilities", [self._wires - 1 - wire for wire in wires][::-1])
        if _is_sparse(measurement.obs) and is_traced(self._state):
            raise qml.exceptions.DeviceError(
                'a SparseHamiltonian needs diff_method="parameter-shift" with qferry'
            )
        return measure(measurement, self._state, self._is_batched)
