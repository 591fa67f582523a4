"""The device behind `qml.device("qferry")`. Only this module and its parts import PennyLane."""

import dataclasses
import functools
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.devices import ExecutionConfig, preprocess
from pennylane.devices.modifiers import simulator_tracking, single_tape_support
from pennylane.devices.qubit import measure, measure_with_samples
from pennylane.measurements import (
    ClassicalShadowMP,
    ExpectationMP,
    ProbabilityMP,
    SampleMeasurement,
    ShadowExpvalMP,
)

from qferry import _numpy
from qferry._pennylane_interfaces import interface_for
from qferry._pennylane_tapes import Program, is_taken_whole
from qferry._streams import DeviceLike, as_device

__all__ = ["QferryDevice"]

_SHADOWS = ClassicalShadowMP, ShadowExpvalMP
_REALS = {"complex64": "float32", "complex128": "float64"}


@simulator_tracking
@single_tape_support
class QferryDevice(qml.devices.Device):  # type: ignore[misc]
    """A state-vector simulator that runs a batch of inputs at once, in place of `default.qubit`.

    Args:
        wires, shots, seed: As for `default.qubit`.
        device: Where to work. By default where the data is, so on the CPU for NumPy's arrays.
        c_dtype: complex128, as `default.qubit` works in, or the faster complex64.
    """

    name = "qferry"

    def __init__(
        self,
        wires: Any = None,
        shots: Any = None,
        seed: Any = "global",
        device: DeviceLike | None = None,
        c_dtype: Any = "complex128",
    ) -> None:
        super().__init__(wires, shots)
        if _numpy.dtype_name(c_dtype) not in _REALS:
            raise ValueError(f"c_dtype is complex64 or complex128, not {c_dtype!r:.40}")
        self._real, self._device = _REALS[_numpy.dtype_name(c_dtype)], as_device(device)
        is_global = isinstance(seed, str) and seed == "global"
        self._random = np.random.default_rng(np.random.randint(1 << 31) if is_global else seed)

    def supports_derivatives(self, execution_config: Any = None, circuit: Any = None) -> bool:
        """Its own operators take the gradient, which PennyLane calls backprop."""
        method = "best" if execution_config is None else execution_config.gradient_method
        return method in ("best", "backprop", "adjoint") and not (circuit and circuit.shots)

    def setup_execution_config(self, config: Any = None, circuit: Any = None) -> Any:
        """Higher derivatives take the parameter-shift rule, which is exact too."""
        config = config or ExecutionConfig()
        method = config.gradient_method
        if method is not None and self.supports_derivatives(config, circuit):
            method = "backprop" if config.derivative_order == 1 else qml.gradients.param_shift
        return dataclasses.replace(
            config,
            gradient_method=method,
            use_device_gradient=method == "backprop",
            use_device_jacobian_product=False,
            grad_on_execution=False,
            mcm_config=dataclasses.replace(config.mcm_config, mcm_method="deferred"),
        )

    def preprocess_transforms(self, execution_config: Any = None) -> Any:
        """It keeps batches and the common templates whole."""
        steps = qml.CompilePipeline()
        steps.add_transform(preprocess.validate_device_wires, self.wires, name=self.name)
        steps.add_transform(qml.defer_measurements, allow_postselect=False)
        steps.add_transform(_split_where_needed)
        steps.add_transform(
            preprocess.decompose,
            stopping_condition=is_taken_whole,
            decomposer=_decomposition,
            name=self.name,
        )
        steps.add_transform(
            preprocess.validate_measurements,
            sample_measurements=lambda each: isinstance(each, (SampleMeasurement, *_SHADOWS)),
            name=self.name,
        )
        return steps

    def execute(self, circuits: Any, execution_config: Any = None) -> Any:
        """Run tapes that `preprocess_transforms` has prepared."""
        return tuple(self._execute(tape.map_to_standard_wires()) for tape in circuits)

    def _execute(self, tape: Any) -> Any:
        run = _Run(tape, self._device, self._real)
        is_one = len(tape.measurements) == 1
        if not tape.shots:
            results = run.exact_results()
            return results[0] if is_one else results
        state = qml.math.toarray(run.state)
        results = measure_with_samples(
            tape.measurements, state, tape.shots, run.is_batched, self._random
        )
        if tape.shots.has_partitioned_shots:
            return tuple(each[0] if is_one else each for each in results)
        return results[0] if is_one else results


def _decomposition(gate: Any) -> Any:
    if (
        gate.has_decomposition
        or not gate.has_matrix
        or isinstance(gate, qml.QubitUnitary | qml.Projector)
    ):
        return gate.decomposition()
    return [qml.QubitUnitary(gate.matrix(), gate.wires)]


def _words_of(measurement: Any) -> Any:
    """None unless it is the expectation of a sum of Pauli words."""
    if type(measurement) is not ExpectationMP or measurement.obs is None:
        return None
    return measurement.obs.pauli_rep


def _is_constant(weight: Any) -> bool:
    return isinstance(weight, int | float | complex | np.generic) or not (
        qml.math.requires_grad(weight) or qml.math.is_abstract(weight)
    )


@qml.transform  # type: ignore[untyped-decorator]
def _split_where_needed(tape: Any) -> Any:
    """PennyLane itself then adds up words with trainable weights, and takes a shadow of each row."""
    if any(isinstance(each, _SHADOWS) for each in tape.measurements):
        return qml.transforms.broadcast_expand(tape)
    sums = [words for each in tape.measurements if (words := _words_of(each))]
    if not tape.shots and not all(
        _is_constant(weight) for words in sums for weight in words.values()
    ):
        return qml.transforms.split_to_single_terms(tape)
    return [tape], lambda results: results[0]


class _Run:
    """One tape, on the wires 0 to n - 1, of which the first is the top qubit."""

    def __init__(self, tape: Any, device: Any, real: str) -> None:
        self._measurements, self._wires = tape.measurements, max(1, tape.num_wires)
        self.is_batched = tape.batch_size is not None
        program = Program(tape.operations, self._wires)
        self._interface = interface_for(tape.get_parameters(trainable_only=False), device, real)
        self._circuit = program.circuit
        self._x, self._weights = program.inputs(self._interface)
        # Our start has length 1, and PennyLane's the length that it was given.
        self._squares = None
        if program.has_start:
            self._squares = qml.math.sum(qml.math.real(self._x * qml.math.conj(self._x)), axis=1)[
                :, None
            ]

    def _call(self, name: str, *what: Any) -> Any:
        found = self._interface.call(name, self._x, self._circuit, self._weights, *what)
        if self._squares is not None:
            found = found * qml.math.convert_like(self._squares, found) ** (
                0.5 if name == "encode" else 1
            )
        return found if self.is_batched else found[0]

    @functools.cached_property
    def state(self) -> Any:
        """With an axis for each wire."""
        flat = self._call("encode")
        return flat.reshape((*flat.shape[:-1], *[2] * self._wires))

    def exact_results(self) -> tuple[Any, ...]:
        sums = [self._observable(each) for each in self._measurements]
        wanted = [each for each in sums if each is not None]
        values = iter(self._interface.columns(self._call("expectation", wanted)) if wanted else ())
        return tuple(
            self._other_result(measurement) if own is None else next(values)
            for measurement, own in zip(self._measurements, sums, strict=True)
        )

    def _observable(self, measurement: Any) -> dict[str, float] | None:
        words = _words_of(measurement)
        if words is None or not all(
            _is_constant(each) and not np.ndim(each) for each in words.values()
        ):
            return None
        # As in default.qubit, only the Hermitian part counts.
        return {
            " ".join(f"{letter}{self._wires - 1 - wire}" for wire, letter in word.items()): complex(
                weight
            ).real
            for word, weight in words.items()
        }

    def _other_result(self, measurement: Any) -> Any:
        if (
            type(measurement) is ProbabilityMP
            and measurement.obs is None
            and measurement.mv is None
        ):
            wires = measurement.wires or range(self._wires)
            return self._call("probabilities", [self._wires - 1 - wire for wire in wires][::-1])
        return measure(measurement, self.state, self.is_batched)
