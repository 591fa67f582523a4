"""The matrix of fidelities with a gradient, which PyTorch takes through one tile at a time."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from qferry._circuit import Circuit
from qferry._fidelity import fidelity_kernel

# These have a qubit for each feature and no entanglement, so their rows may be of any length.
_PRODUCTS = ("angle", "phase", "iqp-z", "pennylane-angle", "qiskit-z")
_USUAL_BUDGET = 512 << 20
# Arrays that exist at once, as large as a tile's states and as its overlaps.
_COPIES_OF_STATES = 12
_COPIES_OF_OVERLAPS = 8


class Job(NamedTuple):
    encoding: str | Circuit
    qubits: int | None
    dtype: torch.dtype | None
    memory_budget: int | None
    options: dict[str, Any]
    encode: Callable[..., torch.Tensor]

    def states(self, rows: torch.Tensor, weights: Any, dtype: torch.dtype) -> torch.Tensor:
        """[rows, factors, amplitudes], of which a row's state is the tensor product."""
        if self.encoding not in _PRODUCTS:
            given = {"weights": weights, "dtype": dtype, **self.options}
            return self.encode(rows, self.encoding, self.qubits, **given)[:, None]
        qubits = self.encode(rows.reshape(-1, 1), self.encoding, dtype=dtype, **self.options)
        return qubits.unflatten(0, (len(rows), -1))


def _tile_rows(state: torch.Tensor, budget: int | None) -> int:
    """The most whose two panels of such states, and their overlaps, fit the budget."""
    linear = _COPIES_OF_STATES * state.nbytes
    square = _COPIES_OF_OVERLAPS * len(state) * state.element_size()
    allowed = _USUAL_BUDGET if budget is None else budget
    if budget is not None and budget < linear + square:
        raise ValueError(
            f"the memory budget is too small: a gradient needs {linear + square:,} bytes"
        )
    return max(1, (math.isqrt(linear**2 + 4 * square * allowed) - linear) // (2 * square))


def _as_rows(table: torch.Tensor) -> torch.Tensor:
    return table[None] if table.dim() == 1 else table.flatten(1)


class _Kernel(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    @staticmethod
    def forward(ctx: Any, x: Any, y: Any, weights: Any, job: Job) -> torch.Tensor:
        ctx.save_for_backward(x, y, weights)
        ctx.job = job
        given = [each for each in (x, y, weights) if each is not None]
        is_double = any(each.dtype in (torch.float64, torch.complex128) for each in given)
        dtype = job.dtype or (torch.float64 if is_double else torch.float32)
        shape = len(_as_rows(x)), len(_as_rows(x if y is None else y))
        kernel: torch.Tensor = x.new_empty(shape, dtype=dtype)
        more = {"weights": weights, "memory_budget": job.memory_budget, **job.options}
        fidelity_kernel(x, y, job.encoding, job.qubits, out=kernel, **more)
        return kernel

    @staticmethod
    def backward(ctx: Any, cotangents: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise NotImplementedError("qferry.torch has no second derivative")
        given = ctx.saved_tensors
        gradients = [
            each.new_zeros(each.shape) if is_wanted else None
            for each, is_wanted in zip(given, ctx.needs_input_grad, strict=False)
        ]
        if cotangents.numel():
            with torch.autocast(cotangents.device.type, enabled=False):
                _Tiles(ctx.job, given, gradients, cotangents).add_gradients()
        return *gradients, None


class _Tiles:
    def __init__(self, job: Job, given: Any, gradients: Any, cotangents: torch.Tensor) -> None:
        self._job, self._given, self._gradients = job, given, gradients
        self._cotangents, self._dtype = cotangents, cotangents.dtype.to_complex()

    def add_gradients(self) -> None:
        is_symmetric = self._given[1] is None
        size = _tile_rows(self._panel(0, slice(1), [])[0], self._job.memory_budget)
        height, width = self._cotangents.shape
        for top in range(0, height, size):
            for left in range(0, top + 1 if is_symmetric else width, size):
                rows, columns = slice(top, top + size), slice(left, left + size)
                own = self._cotangents[rows, columns]
                if is_symmetric and left != top:
                    own = own + self._cotangents[columns, rows].T
                self._add_tile(rows, 0 if is_symmetric else 1, columns, own)

    def _add_tile(self, rows: slice, second: int, columns: slice, cotangents: Any) -> None:
        leaves: list[tuple[torch.Tensor, torch.Tensor]] = []
        with torch.enable_grad():
            panels = self._panel(0, rows, leaves).conj(), self._panel(second, columns, leaves)
            overlaps = torch.einsum("ifa,jfa->fij", *panels)
            tile = (overlaps.real.square() + overlaps.imag.square()).prod(0)
        found = torch.autograd.grad(tile, [leaf for leaf, _ in leaves], cotangents)
        for (_, total), part in zip(leaves, found, strict=True):
            total += part

    def _panel(self, table: int, rows: slice, leaves: list[Any]) -> torch.Tensor:
        """Adds each input that needs a gradient to `leaves`, with the place for that."""

        def part(index: int, choose: Callable[[Any], Any]) -> Any:
            if self._given[index] is None:
                return None
            own = choose(self._given[index].detach())
            if self._gradients[index] is not None:
                leaves.append((own.requires_grad_(), choose(self._gradients[index])))
            return own

        samples = part(table, lambda each: _as_rows(each)[rows])
        weights = part(2, lambda each: each[rows] if each.dim() == 2 and len(each) > 1 else each)
        return self._job.states(samples, weights, self._dtype)


@torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
def kernel(x: Any, y: Any, weights: Any, job: Job) -> torch.Tensor:
    return _Kernel.apply(x, y, weights, job)
