"""Apache Mahout QDP's loader and benchmark. Their settings are chained methods."""

import copy
import dataclasses
import importlib
import itertools
import math
import os
import time
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qferry import _core, _tables
from qferry._calls import encode
from qferry._core import Device
from qferry._loader import load
from qferry._qdp_results import QuantumTensor, as_runtime_errors

_METHODS = "amplitude", "angle", "basis", "iqp", "iqp-z", "phase"
_NULLS: dict[str, _tables.Nulls] = {"fill_zero": "zero", "reject": "error"}


def _count(name: str, value: Any, least: int = 1, bits: int = 62) -> int:
    if not isinstance(value, int | np.integer) or not least <= value < 1 << bits:
        raise ValueError(f"{name} is a whole number of {least} or more, not {value!r:.40}")
    return int(value)


def _choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.strip().lower() not in choices:
        raise ValueError(f"{name} is one of {', '.join(choices)}, not {value!r:.40}")
    return value.strip().lower()


class QuantumDataLoader:
    """Gives batches of states, of made-up rows or of a file. Without a GPU it works on the CPU."""

    def __init__(
        self,
        device_id: int = 0,
        num_qubits: int = 16,
        batch_size: int = 64,
        total_batches: int = 100,
        encoding_method: str = "amplitude",
        seed: int | None = None,
    ) -> None:
        self._device_id = _count("device_id", device_id, 0)
        self._path: str | None = None
        self._is_synthetic, self._gives_tensors = False, False
        self.qubits(num_qubits).batches(total_batches, batch_size).encoding(encoding_method)
        self.seed(seed).null_handling("fill_zero")

    def qubits(self, n: int) -> "QuantumDataLoader":
        """Of each state."""
        self._qubits = _count("num_qubits", n)
        return self

    def encoding(self, method: str) -> "QuantumDataLoader":
        """One of QDP's six."""
        self._method = _choice("encoding_method", method, _METHODS)
        return self

    def batches(self, total: int, size: int = 64) -> "QuantumDataLoader":
        """As in QDP, `total` cuts a file short only with the "pytorch" backend."""
        self._total, self._size = _count("total_batches", total), _count("batch_size", size)
        return self

    def seed(self, s: int | None = None) -> "QuantumDataLoader":
        """The number of the first made-up row."""
        self._seed = 0 if s is None else _count("seed", s, 0, 64)
        return self

    def source_synthetic(self, total_batches: int | None = None) -> "QuantumDataLoader":
        """Make the rows up, as QDP does. This is the default."""
        self._is_synthetic = True
        return self if total_batches is None else self.batches(total_batches, self._size)

    def source_file(
        self, path: str | os.PathLike[str], streaming: bool = False
    ) -> "QuantumDataLoader":
        """Any path or URL that `qferry.load` takes. It always streams."""
        if not _tables.is_path(path) or not path:
            raise ValueError(f"path names a file, and is not {path!r:.40}")
        self._path = os.fspath(path)
        return self

    def null_handling(self, policy: str) -> "QuantumDataLoader":
        """A missing value gets a zero and a warning with "fill_zero", or an error with "reject"."""
        self._nulls = _NULLS[_choice("null_handling", policy, _NULLS)]
        return self

    def dtype(self, name: str) -> "QuantumDataLoader":
        """Changes nothing, as a file is read in its own precision."""
        _choice("dtype", name, ("float32", "f32", "float64", "f64"))
        return self

    def backend(self, name: str) -> "QuantumDataLoader":
        """With "pytorch" it gives PyTorch's tensors of complex128, and else ours of complex64."""
        self._gives_tensors = _choice("backend", name, ("rust", "pytorch", "auto")) == "pytorch"
        return self

    def as_torch_dataset(self) -> Any:
        """An IterableDataset of PyTorch's tensors, for a DataLoader without workers."""
        torch = importlib.import_module("torch")

        def tensors(_: object) -> Iterator[Any]:
            if torch.utils.data.get_worker_info() is not None:
                raise ValueError(
                    "each worker would give every batch; use num_workers=0, or qferry.load"
                )
            return map(torch.from_dlpack, self)

        return type("QdpDataset", (torch.utils.data.IterableDataset,), {"__iter__": tensors})()

    def __iter__(self) -> Iterator[Any]:
        if self._path is not None and self._is_synthetic:
            raise ValueError("choose source_synthetic or source_file, not both")
        if self._path and "://" not in self._path:
            os.stat(self._path)  # QDP raises FileNotFoundError here
        return copy.copy(self)._batches(self._device())

    def _batches(self, device: Device) -> Iterator[Any]:
        given: dict[str, Any] = {
            "dtype": "complex128" if self._gives_tensors else "complex64",
            "device": device,
        }
        how = self._method, self._qubits
        with as_runtime_errors():
            if self._path is None:
                states = (encode(self._made_up(k), *how, **given) for k in range(self._total))
            else:
                loader = load(self._path, *how, batch_size=self._size, nulls=self._nulls, **given)
                limit = self._total if self._gives_tensors else None
                states = (batch.states for batch in itertools.islice(loader, limit))
            for each in states:
                tensor = QuantumTensor(each._operand)
                yield tensor.to_torch() if self._gives_tensors else tensor

    def _device(self) -> Device:
        *gpus, cpu = _core.devices()
        if self._device_id >= max(1, len(gpus)):
            raise ValueError(f"device_id is {self._device_id}, but there are {len(gpus)} GPUs")
        return gpus[self._device_id] if gpus else cpu

    def _made_up(self, batch: int) -> NDArray[Any]:
        """Row k counts up from k, round its own length; a basis index, round the state's."""
        qubits, first = self._qubits, self._seed + batch * self._size
        if qubits > 40:
            raise ValueError(f"no state has {qubits} qubits")
        widths = {"amplitude": 1 << qubits, "basis": 1 << qubits, "iqp": qubits * (qubits + 1) // 2}
        width = widths.get(self._method, qubits)
        starts = (first % width + np.arange(self._size)) % width
        if self._method == "basis":
            return starts[:, None]
        ramp = np.arange(width) * ((1 if self._method == "amplitude" else 2 * math.pi) / width)
        return np.lib.stride_tricks.sliding_window_view(np.tile(ramp, 2), width)[starts]


@dataclasses.dataclass
class ThroughputResult:
    """Of the batches after the warm-up."""

    duration_sec: float
    vectors_per_sec: float


@dataclasses.dataclass
class LatencyResult:
    """Of the batches after the warm-up."""

    duration_sec: float
    latency_ms_per_vector: float


class QdpBenchmark:
    """Times a `QuantumDataLoader` of made-up rows, from making them to their finished states."""

    def __init__(self, device_id: int = 0) -> None:
        self._loader = QuantumDataLoader(device_id)
        self._unset, self._warmup, self._total, self._size = {"qubits", "batches"}, 0, 0, 0

    def qubits(self, n: int) -> "QdpBenchmark":
        """Of each state."""
        self._loader.qubits(n)
        self._unset.discard("qubits")
        return self

    def encoding(self, method: str) -> "QdpBenchmark":
        """One of QDP's six."""
        self._loader.encoding(method)
        return self

    def batches(self, total: int, size: int = 64) -> "QdpBenchmark":
        """Those that are timed."""
        self._total, self._size = _count("total_batches", total), _count("batch_size", size)
        self._unset.discard("batches")
        return self

    def warmup(self, n: int) -> "QdpBenchmark":
        """Batches that come before them."""
        self._warmup = _count("warmup", n, 0)
        return self

    def prefetch(self, n: int) -> "QdpBenchmark":
        """Changes nothing, as in QDP."""
        return self

    def dtype(self, dtype: str) -> "QdpBenchmark":
        """As the loader's."""
        self._loader.dtype(dtype)
        return self

    def backend(self, name: str) -> "QdpBenchmark":
        """As the loader's: it is qferry that is timed, with either."""
        self._loader.backend(name)
        return self

    def run_throughput(self) -> ThroughputResult:
        """Run it."""
        if self._unset:
            raise ValueError(f"set the {' and the '.join(sorted(self._unset))} first")
        batches = iter(self._loader.batches(self._warmup + self._total, self._size))
        for _ in itertools.islice(batches, self._warmup):
            pass
        start = time.perf_counter()
        rows = sum(len(batch) for batch in batches)
        seconds = time.perf_counter() - start
        return ThroughputResult(seconds, rows / seconds)

    def run_latency(self) -> LatencyResult:
        """Run it."""
        found = self.run_throughput()
        return LatencyResult(found.duration_sec, 1e3 / found.vectors_per_sec)
