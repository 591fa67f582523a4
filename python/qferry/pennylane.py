"""The device behind `qml.device("qferry")`. Only this module and its parts import PennyLane."""

import dataclasses
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.devices import ExecutionConfig
from pennylane.devices.modifiers import simulator_tracking, single_tape_support

from qferry import _numpy, _pennylane_transforms
from qferry._pennylane_results import Run, has_sparse_observable
from qferry._streams import DeviceLike, as_device

__all__ = ["QferryDevice"]

_REALS = {"complex64": "float32", "complex128": "float64"}


@simulator_tracking
@single_tape_support
class QferryDevice(qml.devices.Device):  # type: ignore[misc]
    """A state-vector simulator that runs a batch of inputs at once, in place of `default.qubit`.

    Args:
        wires, shots: As for `default.qubit`.
        seed: For `numpy.random.default_rng`. By default it is drawn from NumPy's global state.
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
        if circuit is not None and (circuit.shots or has_sparse_observable(circuit)):
            return False
        return method in ("best", "backprop", "adjoint")

    def setup_execution_config(self, config: Any = None, circuit: Any = None) -> Any:
        """Higher derivatives take the parameter-shift rule, which is exact too."""
        config = config or ExecutionConfig()
        method = config.gradient_method
        if method is not None and self.supports_derivatives(config, circuit):
            method = (
                "backprop" if config.derivative_order == 1 else _pennylane_transforms.shift_rule
            )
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
        return _pennylane_transforms.preparation(self.wires)

    def execute(self, circuits: Any, execution_config: Any = None) -> Any:
        """Run tapes that `preprocess_transforms` has prepared."""
        runs = (Run(tape.map_to_standard_wires(), self._device, self._real) for tape in circuits)
        return tuple(run.results(self._random) for run in runs)
