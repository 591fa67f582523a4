"""Estimators for scikit-learn, which only this module imports."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import base
from sklearn.utils.validation import check_is_fitted, validate_data

from qferry import _calls
from qferry._cholesky import cholesky, cholesky_solve
from qferry._circuit import Circuit
from qferry._fidelity import fidelity_kernel
from qferry._measure import expectation

__all__ = ["ProjectedFeatures", "QuantumKernel", "QuantumKernelRidge"]

Reals: TypeAlias = NDArray[np.floating[Any]]

_PRECISIONS = [np.float64, np.float32]
_ENTRIES_AT_ONCE = 1 << 25


class _Encoder(base.BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        encoding: str | Circuit = "qiskit-zz",
        bandwidth: float = 1,
        *,
        reps: int | None = None,
        options: Mapping[str, Any] | None = None,
        weights: ArrayLike | None = None,
        device: str = "auto",
    ) -> None:
        self.encoding = encoding
        self.bandwidth = bandwidth
        self.reps = reps
        self.options = options
        self.weights = weights
        self.device = device

    def _arguments(self) -> dict[str, Any]:
        reps = {} if self.reps is None else {"reps": self.reps}
        return {
            "encoding": self.encoding,
            "weights": self.weights,
            "device": self.device,
            **(self.options or {}),
            **reps,
        }

    def _first_rows(self, rows: Reals) -> Reals:
        self.bandwidth_ = float(self.bandwidth)
        return rows * self.bandwidth_

    def _new_rows(self, x: ArrayLike) -> Reals:
        check_is_fitted(self)
        rows: Reals = validate_data(self, x, dtype=_PRECISIONS, reset=False)
        return rows * self.bandwidth_


class _Transformer(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, _Encoder):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class QuantumKernel(_Transformer):
    """Gives each row's fidelities with the training rows, for a `kernel="precomputed"` after it.

    Args:
        encoding: A name, or a circuit.
        bandwidth: Multiplies the features. Smaller ones make a wider kernel.
        reps, options: The named encoding's `reps`, and its other options.
        weights: A circuit's.
    """

    def fit(self, X: ArrayLike, y: object = None) -> "QuantumKernel":
        """Keep the rows."""
        self.rows_ = self._first_rows(validate_data(self, X, dtype=_PRECISIONS))
        self._n_features_out = len(self.rows_)
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> Reals:
        """The matrix is exactly symmetric, and takes half the work."""
        return fidelity_kernel(self.fit(X).rows_, **self._arguments()).numpy()

    def transform(self, X: ArrayLike) -> Reals:
        """Give `[rows, training rows]`."""
        return fidelity_kernel(self._new_rows(X), self.rows_, **self._arguments()).numpy()


class ProjectedFeatures(_Transformer):
    """Gives the expectations X0, Y0, Z0, X1 and so on. The arguments are `QuantumKernel`'s.

    A Circuit may be far wider than any state, if it is shallow. A named encoding makes its states.
    """

    def fit(self, X: ArrayLike, y: object = None) -> "ProjectedFeatures":
        """Count the qubits."""
        rows = self._first_rows(validate_data(self, X, dtype=_PRECISIONS))
        if isinstance(self.encoding, Circuit):
            self.n_qubits_ = self.encoding.num_qubits
        else:
            self.n_qubits_ = _calls.encode(rows[:0], **self._arguments()).shape[1].bit_length() - 1
        self._n_features_out = 3 * self.n_qubits_
        return self

    def transform(self, X: ArrayLike) -> Reals:
        """Give `[rows, 3 * qubits]`."""
        rows = self._new_rows(X)
        words = [f"{letter}{qubit}" for qubit in range(self.n_qubits_) for letter in "XYZ"]
        return expectation(rows, observables=words, **self._arguments()).numpy()


class QuantumKernelRidge(base.MultiOutputMixin, base.RegressorMixin, _Encoder):  # type: ignore[misc]
    """`KernelRidge` on the fidelities, whose matrix is made, factored and solved on the device.

    It works in float64, since a small ridge magnifies rounding.

    Args:
        alpha: The ridge. The other arguments are `QuantumKernel`'s.
    """

    def __init__(
        self,
        encoding: str | Circuit = "qiskit-zz",
        bandwidth: float = 1,
        *,
        alpha: float = 1,
        reps: int | None = None,
        options: Mapping[str, Any] | None = None,
        weights: ArrayLike | None = None,
        device: str = "auto",
    ) -> None:
        super().__init__(
            encoding, bandwidth, reps=reps, options=options, weights=weights, device=device
        )
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike) -> "QuantumKernelRidge":
        """Raises NotPositiveDefinite if `alpha` is too small for equal or close rows."""
        rows, targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True
        )
        if np.ndim(self.alpha) or not self.alpha >= 0:
            raise ValueError(f"alpha is one number, of 0 or more, not {self.alpha}")
        rows = self._first_rows(rows)
        kernel = fidelity_kernel(rows, **self._arguments())
        factor, _ = cholesky(kernel, ridge=self.alpha, overwrite=True)
        self.dual_coef_ = cholesky_solve(factor, targets.astype(kernel.dtype)).numpy()
        self.rows_ = rows
        return self

    def predict(self, X: ArrayLike) -> Reals:
        """It takes the rows a few at a time, so any number fit."""
        rows = self._new_rows(X)
        parts = np.array_split(rows, len(rows) * len(self.rows_) // _ENTRIES_AT_ONCE + 1)
        kernels = (fidelity_kernel(part, self.rows_, **self._arguments()) for part in parts)
        return np.concatenate([kernel.numpy() @ self.dual_coef_ for kernel in kernels])
