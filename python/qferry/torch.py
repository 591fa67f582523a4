"""qferry with PyTorch, which only this module imports."""

import copy
import math
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar

from qferry import (
    _core,
    _encodings,
    _numpy,
    _torch_circuits,
    _torch_fidelity,
    _torch_grids,
    _torch_operators,
)
from qferry._circuit import Circuit, chosen
from qferry._core import Stream
from qferry._gates import Qubits, qubit_list
from qferry._grids import Grids, Mode
from qferry._measure import Observables, plain_observables
from qferry._streams import DeviceLike

__all__ = [
    "Layer",
    "encode",
    "expectation",
    "fidelity_kernel",
    "probabilities",
    "sample",
    "splat",
    "use_caching_allocator",
]

# PyTorch keeps a freed block under its stream's handle, so that stream must never be destroyed.
_streams_with_blocks: dict[int, Stream] = {}


def encode(
    x: torch.Tensor | None,
    encoding: str | Circuit = "amplitude",
    qubits: int | None = None,
    *,
    weights: torch.Tensor | None = None,
    dtype: Any = None,
    wait: bool = True,
    **options: Any,
) -> torch.Tensor:
    """`qferry.encode` as an operator: differentiable in `x` and `weights`, and fit to compile.

    It runs on the current stream of `x`'s device, and PyTorch allocates the states. Only the
    inputs are kept for the backward pass. There is no gradient for "basis", no second derivative
    and no forward mode.

    Args:
        wait: If false, neither block nor raise BadRow. A bad row's state and gradient are NaN.
            While a CUDA graph is captured, it is false.
    """
    if isinstance(encoding, Circuit):
        if qubits is not None and qubits != encoding.num_qubits:
            raise ValueError(f"the circuit has {encoding.num_qubits} qubits, not {qubits}")
        return _results(x, encoding, "states", [], weights, None, dtype, wait, None, options)
    if not isinstance(x, torch.Tensor):
        raise TypeError(f"x is a tensor, not a {type(x).__name__}; qferry.encode takes the rest")
    if weights is not None:
        raise TypeError("only a circuit takes weights")
    return _torch_operators.Encode.apply(
        x, encoding, _settings(options), qubits, _dtype(dtype), wait
    )


def expectation(
    x: torch.Tensor | None,
    encoding: str | Circuit,
    observables: Observables,
    *,
    weights: torch.Tensor | None = None,
    qubits: int | None = None,
    dtype: Any = None,
    wait: bool = True,
    memory_budget: int | None = None,
    **options: Any,
) -> torch.Tensor:
    """`qferry.expectation` as an operator, like `encode`."""
    what = [
        each if isinstance(each, str) else [(word, guard_scalar(weight)) for word, weight in each]
        for each in plain_observables(observables)
    ]
    return _results(
        x, encoding, "expectation", what, weights, qubits, dtype, wait, memory_budget, options
    )


def probabilities(
    x: torch.Tensor | None,
    encoding: str | Circuit,
    measured: Qubits,
    *,
    weights: torch.Tensor | None = None,
    qubits: int | None = None,
    dtype: Any = None,
    wait: bool = True,
    memory_budget: int | None = None,
    **options: Any,
) -> torch.Tensor:
    """`qferry.probabilities` as an operator, like `encode`."""
    what = qubit_list(measured)
    return _results(
        x, encoding, "probabilities", what, weights, qubits, dtype, wait, memory_budget, options
    )


def fidelity_kernel(
    x: torch.Tensor,
    y: torch.Tensor | None = None,
    encoding: str | Circuit | None = None,
    qubits: int | None = None,
    *,
    weights: torch.Tensor | None = None,
    dtype: Any = None,
    memory_budget: int | None = None,
    **options: Any,
) -> torch.Tensor:
    """`qferry.fidelity_kernel`, differentiable in `x`, `y` and `weights`.

    The backward pass makes the states again, in tiles that fit `memory_budget`: there 512 MiB by
    default. It waits for each, so it cannot be captured in a graph.
    """
    if encoding is None:
        raise TypeError("name an encoding, or give a circuit")
    for name, given in ("x", x), ("y", y), ("weights", weights):
        if not isinstance(given, torch.Tensor) and (given is not None or name == "x"):
            raise TypeError(f"{name} is a tensor, not a {type(given).__name__}")
    chosen(encoding, options, weights)  # refuses what the backward pass would
    own, options = copy.deepcopy((encoding, options))  # which comes later
    job = _torch_fidelity.Job(own, qubits, _dtype(dtype), memory_budget, options, encode)
    return _torch_fidelity.kernel(x, y, weights, job)


def sample(
    grids: Grids,
    points: Any,
    features: Any,
    *,
    mode: Mode = "trilinear",
    offsets: Any = None,
    wait: bool = True,
) -> torch.Tensor:
    """`Grids.sample`, differentiable once in the features and in the points.

    The tensors are on the grids' device, and the result has the features' type.
    """
    return _torch_grids.apply(False, grids, points, features, mode, offsets, wait)


def splat(
    grids: Grids,
    points: Any,
    values: Any,
    *,
    mode: Mode = "trilinear",
    offsets: Any = None,
    wait: bool = True,
) -> torch.Tensor:
    """`Grids.splat`, differentiable as `sample` is."""
    return _torch_grids.apply(True, grids, points, values, mode, offsets, wait)


class Layer(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """The expectation values of a circuit, as a module that owns its `weights`.

    Those start uniform in [0, 2 pi). Like `torch.nn.Linear`, it takes `[..., features]`. It keeps
    a copy of the circuit as it is now.
    """

    def __init__(
        self,
        circuit: Circuit,
        observables: Observables,
        *,
        wait: bool = True,
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(circuit, Circuit):
            raise TypeError(f"a layer takes a Circuit, not {circuit!r:.40}")
        self.circuit, self.wait = circuit.copy(), wait
        self.observables = [
            each if isinstance(each, str) else dict(each) for each in plain_observables(observables)
        ]
        self.weights = torch.nn.Parameter(
            torch.empty(circuit.num_weights, device=device, dtype=dtype)
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weights anew."""
        torch.nn.init.uniform_(self.weights, 0, 2 * math.pi)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Gives `[..., observables]`."""
        has_batches = torch.is_tensor(x) and x.dim() > 2
        rows = x.flatten(0, -2) if has_batches else x
        values = expectation(
            rows, self.circuit, self.observables, weights=self.weights, wait=self.wait
        )
        return values.unflatten(0, x.shape[:-1]) if has_batches else values

    def extra_repr(self) -> str:
        """For the module's repr."""
        return f"{self.circuit!r}, observables={len(self.observables)}"


def _settings(options: dict[str, Any]) -> str:
    # Options become text, for which torch.compile must fix any float that it took for a variable.
    for name, value in options.items():
        options[name] = guard_scalar(value) if isinstance(value, float) else value
    return _encodings.settings_text(_encodings.values_of(options))


def _dtype(dtype: Any) -> torch.dtype | None:
    is_ready = dtype is None or isinstance(dtype, torch.dtype)
    return dtype if is_ready else getattr(torch, _numpy.dtype_name(dtype))


def _results(
    x: Any,
    encoding: str | Circuit,
    kind: str,
    what: list[Any],
    weights: Any,
    qubits: int | None,
    dtype: Any,
    wait: bool,
    memory_budget: int | None,
    options: dict[str, Any],
) -> torch.Tensor:
    for name, given in ("x", x), ("weights", weights):
        if given is not None and not isinstance(given, torch.Tensor):
            raise TypeError(f"{name} is a tensor, not a {type(given).__name__}")
    if weights is not None and weights.dim() not in (1, 2):
        raise ValueError(f"weights are [weights] or [rows, weights], not {tuple(weights.shape)}")
    if x is None:
        x = torch.empty(0) if weights is None else weights.new_empty((*weights.shape[:-1], 0))
    if x.dim() == 0:
        raise ValueError("a sample has at least one axis")
    if weights is not None and weights.device != x.device:
        raise ValueError(f"x is on {x.device}, but the weights are on {weights.device}")

    if isinstance(encoding, Circuit):
        if options:
            raise TypeError(f"a circuit takes no option {next(iter(options))}")
        text = _torch_circuits.text_of_circuit(encoding._stamp)
    elif weights is not None:
        raise TypeError("only a circuit takes weights")
    else:
        text = _torch_circuits.as_json(encoding, _settings(options))
    double = torch.float64, torch.complex128
    is_double = x.dtype in double or (weights is not None and weights.dtype in double)
    allowed = (
        (torch.complex64, torch.complex128) if kind == "states" else (torch.float32, torch.float64)
    )
    chosen = _dtype(dtype) or allowed[1 if is_double else 0]
    if chosen not in allowed:
        raise ValueError(f"the {kind} are {allowed[0]} or {allowed[1]}, not {chosen}")

    readout = _torch_circuits.as_json(kind, what, qubits, memory_budget)
    rows = x[None] if x.dim() == 1 else x.flatten(1)
    is_one_value = kind == "expectation" and len(what) == 1
    found = _torch_circuits.results(rows, weights, text, readout, chosen, wait, is_one_value)
    return found[0] if x.dim() == 1 else found


class _CachingAllocator:
    def __init__(self, index: int) -> None:
        self._index = index

    def allocate(self, size: int, stream: Stream) -> int:
        """Gives 0 if it does not fit."""
        # PyTorch knows the legacy default stream only as 0.
        handle = 0 if stream.handle == 1 else stream.handle
        _streams_with_blocks.setdefault(handle, stream)
        try:
            return int(torch.cuda.caching_allocator_alloc(size, self._index, handle))
        except torch.cuda.OutOfMemoryError:
            return 0

    def deallocate(self, address: int) -> None:
        torch.cuda.caching_allocator_delete(address)

    def trim(self) -> None:
        torch.cuda.empty_cache()


def use_caching_allocator(device: DeviceLike = "auto", enable: bool = True) -> None:
    """Take a GPU's new arrays from PyTorch's allocator, so two pools do not starve each other.

    Each block is kept under its array's own stream, whichever is current in PyTorch, and that
    stream then lives until the process ends. Existing arrays keep the pool that they came from.
    Enabling it waits for the GPU, to give back what qferry's own pool holds idle.
    """
    gpu = _core.open_device(device)
    if gpu not in _core.devices()[:-1]:
        raise ValueError(f"PyTorch's caching allocator serves only GPUs, not {gpu}")
    if enable and not torch.cuda.is_available():
        raise ValueError("this build of PyTorch finds no GPU")
    _core.set_allocator(gpu, None)
    if enable:
        torch.cuda.init()
        gpu.trim()
        _core.set_allocator(gpu, _CachingAllocator(_core.id_of(gpu)[1]))
