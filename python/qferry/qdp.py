"""Apache Mahout QDP's interface, in place of `qumat.qdp` or `qumat_qdp`."""

from typing import Any

from qferry import _core, _tables
from qferry._calls import encode
from qferry._core import Device
from qferry._qdp_loader import LatencyResult, QdpBenchmark, QuantumDataLoader, ThroughputResult
from qferry._qdp_tensor import QuantumTensor

__all__ = [
    "LatencyResult",
    "QdpBenchmark",
    "QdpEngine",
    "QdpTensor",
    "QuantumDataLoader",
    "QuantumTensor",
    "ThroughputResult",
    "is_cuda_available",
]

_DTYPES = {
    **dict.fromkeys(("float32", "f32", "float"), "complex64"),
    **dict.fromkeys(("float64", "f64", "double"), "complex128"),
}
_DEVICES = {"cuda": "cuda", "amd": "hip", "triton_amd": "hip", "cpu": "cpu"}


class _RefusedValueError(RuntimeError, ValueError):
    """QDP's scripts catch RuntimeError."""


class _RefusedTypeError(RuntimeError, TypeError):
    """Likewise."""


QdpTensor = QuantumTensor


def is_cuda_available() -> bool:
    """Whether an engine with the "cuda" backend can be made."""
    return _core.devices()[0] == "cuda:0"


class QdpEngine:
    """Encodes on one device, in one precision.

    Args:
        device_id: Which GPU.
        precision: "float32" gives complex64 states, and "float64" complex128.
        backend: "cuda", "amd" or "cpu".
    """

    def __init__(
        self, device_id: int = 0, precision: str = "float32", backend: str = "cuda"
    ) -> None:
        kind = _DEVICES.get(backend.strip().lower())
        if kind is None:
            raise ValueError(f"unknown backend {backend!r}; use one of: cuda, amd, cpu")
        dtype = _DTYPES.get(precision.strip().lower())
        if dtype is None:
            raise _RefusedValueError(f"unknown precision {precision!r}; use float32 or float64")
        self.device_id = device_id
        self.precision = precision
        self.backend = "amd" if kind == "hip" else kind
        self._dtype = dtype
        self._device = Device("cpu" if kind == "cpu" else f"{kind}:{device_id}")

    def encode(
        self, data: Any, num_qubits: int, encoding_method: str = "amplitude"
    ) -> QuantumTensor:
        """Encode a list, array, tensor or file into `[rows, 2**num_qubits]`, one sample too.

        A file's missing values become zeros, with a warning. Bad input raises what
        `qferry.encode` does, as an error that is also a RuntimeError.
        """
        if getattr(data, "requires_grad", False):
            data = data.detach()
        nulls: _tables.Nulls = "zero" if _tables.is_path(data) else "error"
        try:
            name = encoding_method.strip().lower()
            states = encode(
                data, name, num_qubits, dtype=self._dtype, device=self._device, nulls=nulls
            )
        except (ValueError, BufferError) as error:
            raise _RefusedValueError(str(error)) from error
        except TypeError as error:
            raise _RefusedTypeError(str(error)) from error
        return QuantumTensor(states._operand.as_matrix())
