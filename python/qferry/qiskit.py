"""Kernels and a network for Qiskit Machine Learning, which only this module imports.

They are exact, and work in double precision on the best device unless you name another.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from qiskit.quantum_info import PauliList, SparsePauliOp
from qiskit_machine_learning import kernels, neural_networks
from qiskit_machine_learning.primitives import QMLEstimator, QMLSampler
from qiskit_machine_learning.state_fidelities import ComputeUncompute

from qferry._circuit import Circuit
from qferry._fidelity import fidelity_kernel
from qferry._from_qiskit import as_pauli_sum
from qferry._measure import expectation, expectation_vjp

__all__ = ["QNN", "Kernel", "TrainableKernel"]

Reals: TypeAlias = NDArray[np.float64]


def _circuit_of(source: Any, features: list[Any], weights: list[Any]) -> Circuit:
    """A leading `raw_feature_vector` becomes the start."""
    if foreign := [each for each in features + weights if each not in source.parameters]:
        raise ValueError(f"the parameter {foreign[0]} is not in the circuit")
    first = source.data[0] if source.data else None
    if first is None or first.name != "ParameterizedInitialize":
        return Circuit.from_qiskit(source, features, weights)
    if list(first.params) != features or list(first.qubits) != source.qubits:
        raise ValueError("a raw_feature_vector must take all the inputs, and act on all qubits")
    rest = source.copy()
    del rest.data[0]
    return Circuit.from_qiskit(rest, [], weights, start="amplitude")


class Kernel(kernels.BaseKernel):  # type: ignore[misc]
    """In place of `FidelityQuantumKernel` or `FidelityStatevectorKernel`, with their arguments.

    It copies `feature_map` as it is now.

    Args:
        fidelity: None, or a global `ComputeUncompute` on an ideal sampler, whose limit it gives.
        shots: Only None, since it adds no noise.
        enforce_psd, evaluate_duplicates, max_circuits_per_job, cache_size, auto_clear_cache:
            These change nothing in an exact matrix.
    """

    _trained: Sequence[Any] = ()

    def __init__(
        self,
        *,
        feature_map: Any,
        fidelity: Any = None,
        shots: int | None = None,
        enforce_psd: bool = True,
        evaluate_duplicates: str = "off_diagonal",
        max_circuits_per_job: int | None = None,
        cache_size: int | None = None,
        auto_clear_cache: bool = True,
        device: str = "auto",
    ) -> None:
        super().__init__(feature_map=feature_map, enforce_psd=enforce_psd)
        if shots is not None:
            raise ValueError("qferry is exact, and adds no noise; leave shots out")
        if fidelity is not None and not (
            type(fidelity) is ComputeUncompute
            and type(fidelity._sampler) in (StatevectorSampler, QMLSampler)
            and not fidelity._local
        ):
            raise ValueError(
                "qferry gives the exact global fidelity, and cannot stand in for this one"
            )
        features = [each for each in feature_map.parameters if each not in self._trained]
        self._circuit = _circuit_of(feature_map, features, list(self._trained))
        self._num_features, self._device = len(features), device

    def _weights(self) -> Reals | None:
        return None

    def evaluate(self, x_vec: ArrayLike, y_vec: ArrayLike | None = None) -> Reals:
        """Give the fidelities of each row of `x_vec` with each of `y_vec`, by default the same."""
        x = self._rows(x_vec)
        y = x if y_vec is None else self._rows(y_vec)
        others = None if np.array_equal(x, y) else y  # scikit-learn passes a training set twice
        return fidelity_kernel(
            x, others, self._circuit, weights=self._weights(), dtype=float, device=self._device
        ).numpy()

    def _rows(self, data: ArrayLike) -> NDArray[Any]:
        rows = np.atleast_2d(data)
        if rows.shape[1:] != (self.num_features,):
            raise ValueError(
                f"the samples are dense rows of {self.num_features} features, not {rows.shape}"
            )
        return rows


class TrainableKernel(kernels.TrainableKernel, Kernel):  # type: ignore[misc]
    """In place of `TrainableFidelityQuantumKernel`, with `Kernel`'s other arguments."""

    def __init__(self, *, training_parameters: Sequence[Any] | None = None, **more: Any) -> None:
        self._trained = [] if training_parameters is None else list(training_parameters)
        kernels.TrainableKernel.__init__(self, training_parameters=training_parameters, **more)

    def _weights(self) -> Reals:
        self._check_trainable_parameters()
        return np.asarray(self.parameter_values, float)


@neural_networks.EstimatorQNN.register  # by which Qiskit knows its outputs for expectation values
class QNN(neural_networks.NeuralNetwork):  # type: ignore[misc]
    """In place of `EstimatorQNN`, with its arguments.

    Args:
        estimator: None, or an exact one, which is not used. Any other is refused.
        gradient: Not used, as the gradients are exact.
        default_precision: Only 0, since it adds no noise.
    """

    def __init__(
        self,
        *,
        circuit: Any,
        estimator: Any = None,
        observables: Any = None,
        input_params: Sequence[Any] | None = None,
        weight_params: Sequence[Any] | None = None,
        gradient: Any = None,
        input_gradients: bool = False,
        default_precision: float = 0.0,
        pass_manager: Any = None,
        device: str = "auto",
    ) -> None:
        if estimator is not None and type(estimator) not in (StatevectorEstimator, QMLEstimator):
            raise ValueError(
                f"qferry is exact, and cannot stand in for a {type(estimator).__name__}"
            )
        if default_precision or getattr(estimator, "default_precision", 0):
            raise ValueError("qferry is exact, and adds no noise; leave default_precision out")
        if pass_manager is not None and circuit.layout is None:
            circuit = pass_manager.run(circuit)
        if observables is None:
            layout = circuit.layout
            own = range(circuit.num_qubits) if layout is None else layout.final_index_layout()
            observables = SparsePauliOp.from_sparse_list(
                [("Z" * len(own), own, 1)], circuit.num_qubits
            )
        is_several = isinstance(observables, Sequence | PauliList) and not isinstance(
            observables, str
        )
        self._source = circuit.copy()
        self._observables = tuple(observables) if is_several else (observables,)
        self._inputs = [] if input_params is None else list(input_params)
        self._trained = [] if weight_params is None else list(weight_params)
        self._circuit, self._device = _circuit_of(circuit, self._inputs, self._trained), device
        self._sums = [_words_of(each, circuit.num_qubits) for each in self._observables]
        counts = len(self._inputs), len(self._trained)
        super().__init__(*counts, False, len(self._sums), input_gradients)

    @property
    def circuit(self) -> Any:
        """A copy."""
        return self._source.copy()

    @property
    def observables(self) -> tuple[Any, ...]:
        """One for each output."""
        return self._observables

    @property
    def input_params(self) -> list[Any]:
        """In the order of the inputs."""
        return list(self._inputs)

    @property
    def weight_params(self) -> list[Any]:
        """In the order of the weights."""
        return list(self._trained)

    def _forward(self, input_data: Reals | None, weights: Reals | None) -> Reals:
        x = np.empty((1, 0)) if input_data is None else input_data
        return expectation(
            x, self._circuit, self._sums, weights=weights, device=self._device
        ).numpy()

    def _backward(
        self, input_data: Reals | None, weights: Reals | None
    ) -> tuple[Reals | None, Reals]:
        x = np.empty((1, 0)) if input_data is None else input_data
        given: dict[str, Any] = {"weights": weights, "device": self._device, "per_row": True}
        # Unasked, a derivative in an input could be infinite and raise for nothing.
        given["of_x"] = self.input_gradients
        ones = np.ones((len(x), 1))
        found = [expectation_vjp(x, self._circuit, each, ones, **given) for each in self._sums]
        of_x = np.stack([np.asarray(each.x) for each in found], 1) if self.input_gradients else None
        return of_x, np.stack([each.weights for each in found], 1)


def _words_of(observable: Any, qubits: int) -> dict[str, float]:
    observable = as_pauli_sum(observable)
    if observable.num_qubits != qubits:
        raise ValueError(f"an observable has {observable.num_qubits} qubits, not {qubits}")
    words: dict[str, complex] = {}
    for letters, own, weight in observable.to_sparse_list():
        word = " ".join(f"{letter}{qubit}" for letter, qubit in zip(letters, own, strict=True))
        words[word] = words.get(word, 0) + complex(weight)
    if any(abs(weight.imag) > 1e-12 * max(1, abs(weight)) for weight in words.values()):
        raise ValueError("an observable is not Hermitian")
    return {word: weight.real for word, weight in words.items()}
