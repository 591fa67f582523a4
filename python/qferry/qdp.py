"""Apache Mahout QDP's engine: in place of `import qumat.qdp as qdp`, `import qferry.qdp as qdp`."""

import importlib
from typing import Any

from qferry import _core
from qferry._array import Array
from qferry._calls import encode
from qferry._core import Device

__all__ = ["QdpEngine", "QdpTensor", "QuantumTensor", "is_cuda_available"]

_DTYPES = {
    **dict.fromkeys(("float32", "f32", "float"), "complex64"),
    **dict.fromkeys(("float64", "f64", "double"), "complex128"),
}
_DEVICES = {"cuda": "cuda", "amd": "hip", "triton_amd": "hip", "cpu": "cpu"}


class _RefusedValueError(RuntimeError, ValueError):
    """QDP's scripts catch RuntimeError."""


class _RefusedTypeError(RuntimeError, TypeError):
    """Likewise."""


class QuantumTensor(Array):
    """A `qferry.Array`, which unlike QDP's may be exported more than once."""

    __slots__ = ()

    def to_torch(self) -> Any:
        """Share it as a PyTorch tensor."""
        return importlib.import_module("torch").from_dlpack(self)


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

        Bad input raises what `qferry.encode` does, as an error that is also a RuntimeError.
        """
        if getattr(data, "requires_grad", False):
            data = data.detach()
        try:
            name = encoding_method.strip().lower()
            states = encode(data, name, num_qubits, dtype=self._dtype, device=self._device)
        except (ValueError, BufferError) as error:
            raise _RefusedValueError(str(error)) from error
        except TypeError as error:
            raise _RefusedTypeError(str(error)) from error
        return QuantumTensor(states._operand.as_matrix())
