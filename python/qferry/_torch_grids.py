"""Sampling and splatting with gradients. Each is the other's gradient in its rows."""

import itertools
from typing import Any, NamedTuple

import torch

from qferry import _core
from qferry._array import Array
from qferry._grid_batch import storage_of
from qferry._grid_inputs import (
    Offsets,
    holds_places_of_each,
    holds_rows_of_each,
    require_lengths,
    take_one,
    whole_numbers,
)
from qferry._grids import Grids, Mode
from qferry._producers import take_input


class _Job(NamedTuple):
    grids: Grids
    offsets: Offsets
    mode: Mode

    def run(self, splats: bool, points: Any, rows: Any, wait: bool) -> torch.Tensor:
        how: Any = {"mode": self.mode, "offsets": self.offsets, "wait": wait}
        points, rows = points.detach(), rows.detach()
        if splats:
            return torch.from_dlpack(self.grids.splat(points, rows, **how))
        return torch.from_dlpack(self.grids.sample(points, features=rows, **how))

    def gradient_of_points(self, points: Any, of_voxels: Any, of_points: Any) -> torch.Tensor:
        if self.mode == "nearest":
            return torch.zeros_like(points)
        places, *rows = (take_input(each.detach(), None) for each in (points, of_voxels, of_points))
        gradient = storage_of(self.grids).sample_vjp(places, self.offsets, *rows)
        return torch.from_dlpack(Array(gradient)).to(points.dtype)


class _Move(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    @staticmethod
    def forward(ctx: Any, points: Any, rows: Any, splats: bool, job: _Job, wait: bool) -> Any:
        ctx.save_for_backward(points, rows if ctx.needs_input_grad[0] else None)
        ctx.splats, ctx.job, ctx.dtype = splats, job, rows.dtype
        result = job.run(splats, points, rows, wait)
        return result.to(rows.dtype) if rows.is_floating_point() else result

    @staticmethod
    def backward(ctx: Any, cotangents: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise NotImplementedError("qferry.torch has no second derivative")
        points, rows = ctx.saved_tensors
        of_points = of_rows = None
        if ctx.needs_input_grad[0]:
            pair = (cotangents, rows) if ctx.splats else (rows, cotangents)
            of_points = ctx.job.gradient_of_points(points, *pair)
        if ctx.needs_input_grad[1]:
            of_rows = ctx.job.run(not ctx.splats, points, cotangents, False).to(ctx.dtype)
        return of_points, of_rows, None, None, None


def _tensor(data: Any, device: torch.device, take: Any = take_input) -> torch.Tensor:
    """A copy to the grids' device is a step of the graph, so the gradient finds its way back."""
    if not isinstance(data, torch.Tensor):
        copy = Array(_core.copy(take(data, None), None, None, True))
        data = torch.from_dlpack(copy)
    tensor: torch.Tensor = data.to(device)
    return tensor


def _flat_points(points: Any, offsets: Any, device: torch.device) -> tuple[torch.Tensor, Offsets]:
    if not holds_places_of_each(points):
        flat = _tensor(points, device, take_one)
        if flat.dim() != 2:
            raise ValueError(f"points are [rows, 3], not {list(flat.shape)}")
        return flat, [0, len(flat)] if offsets is None else whole_numbers("offsets", offsets)
    if offsets is not None:
        raise TypeError("offsets divide flat rows, and these are already apart for each grid")
    parts = [_tensor(part, device, take_one) for part in points]
    filled = [part for part in parts if len(part)] or [torch.empty(0, 3, device=device)]
    if len(types := {part.dtype for part in filled}) > 1 and torch.float32 in types:
        raise ValueError("only some of the grids' points are float32; give them one type")
    return torch.cat(filled), [0, *itertools.accumulate(map(len, parts))]


@torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
def apply(
    splats: bool, grids: Grids, points: Any, rows: Any, mode: Mode, offsets: Any, wait: bool
) -> torch.Tensor:
    kind, _, number = storage_of(grids).stream.device.name.partition(":")
    device = torch.device("cpu" if kind in ("cpu", "check") else f"cuda:{number}")
    flat, starts = _flat_points(points, offsets, device)
    if holds_rows_of_each(rows):
        what, due = ("values", starts) if splats else ("features", grids.offsets.tolist())
        require_lengths(what, [len(part) for part in rows], due)
        rows = torch.cat([_tensor(part, device) for part in rows])
    return _Move.apply(flat, _tensor(rows, device), splats, _Job(grids, starts, mode), wait)
