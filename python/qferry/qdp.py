"""Apache Mahout QDP's interface, in place of `qumat.qdp` or `qumat_qdp`."""

import functools
from typing import Any

from qferry import _core, _tables
from qferry._calls import encode
from qferry._core import Device
from qferry._qdp_loader import LatencyResult, QdpBenchmark, QuantumDataLoader, ThroughputResult
from qferry._qdp_results import QuantumTensor, as_runtime_errors

__all__ = [
    "LatencyResult",
    "NativeQuantumTensor",
    "QdpBenchmark",
    "QdpEngine",
    "QdpTensor",
    "QuantumDataLoader",
    "QuantumTensor",
    "RustQdpEngine",
    "ThroughputResult",
    "TritonAmdEngine",
    "is_cuda_available",
    "is_triton_amd_available",
    "run_throughput_pipeline_py",
]

_DTYPES = {
    **dict.fromkeys(("float32", "f32", "float"), "complex64"),
    **dict.fromkeys(("float64", "f64", "double"), "complex128"),
}
_DEVICES = {"cuda": "cuda", "amd": "hip", "triton_amd": "hip", "cpu": "cpu"}


QdpTensor = NativeQuantumTensor = QuantumTensor


def is_cuda_available() -> bool:
    """Whether an engine with the "cuda" backend can be made."""
    return _core.devices()[0] == "cuda:0"


def is_triton_amd_available() -> bool:
    """Whether one with the "amd" backend can."""
    return _core.devices()[0] == "hip:0"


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
            with as_runtime_errors():
                raise ValueError(f"unknown precision {precision!r}; use float32 or float64")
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
        with as_runtime_errors():
            name = encoding_method.strip().lower()
            states = encode(
                data, name, num_qubits, dtype=self._dtype, device=self._device, nulls=nulls
            )
        return QuantumTensor(states._operand.as_matrix())


RustQdpEngine = QdpEngine
TritonAmdEngine = functools.partial(QdpEngine, backend="amd")


def run_throughput_pipeline_py(
    device_id: int = 0,
    num_qubits: int = 16,
    batch_size: int = 64,
    total_batches: int = 100,
    encoding_method: str = "amplitude",
    warmup_batches: int = 0,
    seed: int | None = None,
    float32_pipeline: bool = False,
) -> tuple[float, float, float]:
    """Gives a `QdpBenchmark`'s seconds, its rows a second, and its milliseconds a row."""
    benchmark = QdpBenchmark(device_id).qubits(num_qubits).encoding(encoding_method)
    found = benchmark.batches(total_batches, batch_size).warmup(warmup_batches).run_throughput()
    return found.duration_sec, found.vectors_per_sec, 1e3 / found.vectors_per_sec
