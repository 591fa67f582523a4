"""Kernels and a network for Qiskit Machine Learning, which only this module imports.

They are exact, and work in double precision on the best device unless you name another.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp
from qiskit_machine_learning import kernels, neural_networks
from qiskit_machine_learning.primitives import QMLEstimator

from qferry._circuit import Circuit
from qferry._fidelity import fidelity_kernel
from qferry._measure import expectation, expectation_vjp

__all__ = ["QNN", "Kernel", "TrainableKernel"]

Reals: TypeAlias = NDArray[np.float64]


class Kernel(kernels.BaseKernel):  # type: ignore[misc]
    """In place of `FidelityQuantumKernel` or `FidelityStatevectorKernel`.

    It copies `feature_map` as it is now. An exact matrix is positive semidefinite but for
    rounding, so `enforce_psd` changes nothing.
    """

    def __init__(self, *, feature_map: Any, enforce_psd: bool = True, device: str = "auto") -> None:
        super().__init__(feature_map=feature_map, enforce_psd=enforce_psd)
        self._circuit, self._device = self._own_circuit(), device

    def _own_circuit(self) -> Circuit:
        return Circuit.from_qiskit(self.feature_map)

    def _weights(self) -> Reals | None:
        return None

    def evaluate(self, x_vec: ArrayLike, y_vec: ArrayLike | None = None) -> Reals:
        """Give the fidelities of each row of `x_vec` with each of `y_vec`, by default the same."""
        x = _rows(x_vec)
        # scikit-learn passes a training set twice.
        y = None if y_vec is None or np.array_equal(x, _rows(y_vec)) else _rows(y_vec)
        given = {"weights": self._weights(), "device": self._device}
        return fidelity_kernel(x, y, self._circuit, **given).numpy()


class TrainableKernel(kernels.TrainableKernel, Kernel):  # type: ignore[misc]
    """In place of `TrainableFidelityQuantumKernel`, with `Kernel`'s other arguments."""

    def __init__(self, *, training_parameters: Sequence[Any] | None = None, **more: Any) -> None:
        self._trained = [] if training_parameters is None else list(training_parameters)
        super().__init__(training_parameters=training_parameters, **more)
        self._num_features = self._circuit.num_features

    def _own_circuit(self) -> Circuit:
        return Circuit.from_qiskit(self.feature_map, weights=self._trained)

    def _weights(self) -> Reals:
        self._check_trainable_parameters()
        return np.asarray(self.parameter_values, float)


def _rows(data: ArrayLike) -> Reals:
    rows = np.atleast_2d(data)
    if rows.ndim > 2:
        raise ValueError(f"the samples have one axis or two, not {rows.ndim}")
    return rows.astype(float, casting="same_kind" if rows.dtype != object else "unsafe", copy=False)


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
                f"qferry is exact, and cannot stand in for a {type(estimator).__name__}; leave it out"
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
        self.circuit = circuit.copy()
        self.observables = (
            tuple(observables) if isinstance(observables, Sequence) else (observables,)
        )
        self.input_params = [] if input_params is None else list(input_params)
        self.weight_params = [] if weight_params is None else list(weight_params)
        self._circuit = Circuit.from_qiskit(circuit, self.input_params, self.weight_params)
        self._sums = [_words_of(each, circuit.num_qubits) for each in self.observables]
        self._device = device
        counts = len(self.input_params), len(self.weight_params)
        super().__init__(*counts, False, len(self._sums), input_gradients)

    def _forward(self, input_data: Reals | None, weights: Reals | None) -> Reals:
        x = np.empty((1, 0)) if input_data is None else input_data
        return expectation(
            x, self._circuit, self._sums, weights=weights, device=self._device
        ).numpy()

    def _backward(
        self, input_data: Reals | None, weights: Reals | None
    ) -> tuple[Reals | None, Reals]:
        x = np.empty((1, 0)) if input_data is None else input_data
        given = {"weights": weights, "device": self._device, "per_row": True}
        # Unasked, a derivative in an input could be infinite and raise for nothing.
        given["of_x"] = self.input_gradients
        ones = np.ones((len(x), 1))
        found = [expectation_vjp(x, self._circuit, each, ones, **given) for each in self._sums]
        of_x = np.stack([each.x for each in found], 1) if self.input_gradients else None
        return of_x, np.stack([each.weights for each in found], 1)


def _words_of(observable: Any, qubits: int) -> dict[str, float]:
    if not isinstance(observable, SparsePauliOp):
        is_matrix = hasattr(observable, "data") and not hasattr(observable, "to_label")
        observable = (
            SparsePauliOp.from_operator(observable, 0, 0)
            if is_matrix
            else SparsePauliOp(observable)
        )
    if observable.num_qubits != qubits:
        raise ValueError(f"an observable has {observable.num_qubits} qubits, not {qubits}")
    words: dict[str, complex] = {}
    for letters, own, weight in observable.to_sparse_list():
        word = " ".join(f"{letter}{qubit}" for letter, qubit in zip(letters, own, strict=True))
        words[word] = words.get(word, 0) + complex(weight)
    if any(abs(weight.imag) > 1e-12 * max(1, abs(weight)) for weight in words.values()):
        raise ValueError("an observable is not Hermitian")
    return {word: weight.real for word, weight in words.items()}
