"""qferry.Grids, and its calls that give arrays."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qferry import _core
from qferry._array import Array
from qferry._core import Interpolation, Operand, Stream
from qferry._grid_batch import Which, storage_of
from qferry._grid_building import GridBuilding
from qferry._grid_inputs import (
    Offsets,
    chosen,
    factor_of,
    holds_places_of_each,
    small_number,
    take_one,
    take_places,
    take_rows,
)
from qferry._producers import refuse_gradient
from qferry._streams import StreamLike

Mode: TypeAlias = Literal["trilinear", "nearest"]


class Grids(GridBuilding):
    """A batch of NanoVDB grids on one device, which never change.

    Features lie beside it, as an array with a row for each active voxel, grid after grid. Points
    and voxels are a list with an array for each grid, or flat rows with `offsets`. Results are
    flat.

    An index, a name, a slice or a list of those copies the grids into a new batch. `stream` and
    `wait` are as in `qferry.encode`.
    """

    __module__ = "qferry"
    __slots__ = ()

    @property
    def offsets(self) -> NDArray[np.int64]:
        """Where each grid's rows of features start, and where the last end."""
        return np.array(self._storage.offsets(), np.int64)

    def voxels(self, *, stream: StreamLike | None = None, wait: bool = True) -> Array:
        """The voxel of each row of features: `[rows, 3]`."""
        return Array(self._storage.voxels(self._queue(stream), bool(wait)))

    def index(
        self,
        voxels: Any,
        *,
        offsets: Any = None,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> Array:
        """Each voxel's row in the batch's features, or -1 if its grid lacks it."""
        return self._at(self._storage.index, voxels, offsets, stream, wait)

    def neighbors(
        self, radius: int = 1, *, stream: StreamLike | None = None, wait: bool = True
    ) -> Array:
        """`index` of the cube around each voxel: `[rows, side, side, side]`, of 2 radius + 1."""
        reach = small_number("a radius", radius, 0)
        return Array(self._storage.neighbors(reach, self._queue(stream), bool(wait)))

    def world_to_voxel(
        self,
        points: Any,
        *,
        offsets: Any = None,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> Array:
        """Points in units of voxels, not rounded. A voxel's centre is a whole number."""
        return self._at(self._storage.world_to_voxel, points, offsets, stream, wait)

    def voxel_to_world(
        self,
        voxels: Any,
        *,
        offsets: Any = None,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> Array:
        """The inverse of `world_to_voxel`. It gives float64, but float32 for float32."""
        return self._at(self._storage.voxel_to_world, voxels, offsets, stream, wait)

    def features(
        self, grid: Which | None = None, *, stream: StreamLike | None = None, wait: bool = True
    ) -> Array:
        """Those that one grid holds, or all: its active values, or an index grid's channel."""
        index = None if grid is None else self._position(grid)
        return Array(self._storage.features(index, self._queue(stream), bool(wait)))

    def lookup(
        self,
        voxels: Any,
        grid: Which | None = None,
        *,
        offsets: Any = None,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> Array:
        """The grids' own value at each row of three integers: `[rows]`, or `[rows, 3]` for vectors.

        Flat rows without `offsets` are those of `grid`, by default the first.
        """
        return self._own_values(voxels, grid, offsets, None, stream, wait)

    def sample(
        self,
        points: Any,
        grid: Which | None = None,
        *,
        features: Any = None,
        mode: Mode = "trilinear",
        offsets: Any = None,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> Array:
        """The value at each row of x, y and z in the world: `[points, channels]`.

        A data frame's columns go by their names. A point that is not finite is a bad row.

        Args:
            grid: The one grid in which all the points lie.
            features: The batch's, in which an absent voxel counts as 0. Without them, this reads
                the grids' own values, as `lookup` does.
        """
        how = chosen("mode", mode, Interpolation.__members__)
        if features is None:
            return self._own_values(points, grid, offsets, how, stream, wait)
        refuse_gradient(features, ", or use qferry.torch.sample")
        places, starts = self._places(points, grid, offsets, stream)
        rows, queue = self._rows("features", features, stream), self._queue(stream)
        return Array(self._storage.sample(places, starts, rows, how, queue, bool(wait)))

    def splat(
        self,
        points: Any,
        values: Any,
        *,
        mode: Mode = "trilinear",
        offsets: Any = None,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> Array:
        """The transpose of `sample`: features that sum the `values` of the points around them."""
        how = chosen("mode", mode, Interpolation.__members__)
        refuse_gradient(values, ", or use qferry.torch.splat")
        places, starts = self._places(points, None, offsets, stream)
        rows, queue = take_rows("values", values, starts, self.device, stream), self._queue(stream)
        return Array(self._storage.splat(places, starts, rows, how, queue, bool(wait)))

    def pool(
        self,
        features: Any,
        factor: int | Sequence[int] = 2,
        *,
        mode: Literal["mean", "sum", "max"] = "mean",
        onto: "Grids | None" = None,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> "tuple[Grids, Array]":
        """The coarse grids and their features. The mean counts an absent voxel as 0.

        Args:
            onto: The coarse grids, by default `coarsen(factor)`.
        """
        how = chosen("mode", mode, _core.Pooling.__members__)
        coarse = self.coarsen(factor, stream=stream) if onto is None else onto
        return coarse, self._resample(features, coarse, factor, how, stream, wait)

    def upsample(
        self,
        features: Any,
        factor: int | Sequence[int] = 2,
        *,
        onto: "Grids | None" = None,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> "tuple[Grids, Array]":
        """The fine grids, and for each voxel the features of the one that it lies in, or zeros.

        Args:
            onto: The fine grids, by default `refine(factor)`. With a factor of 1 this carries
                features to grids that were dilated, pruned or united.
        """
        fine = self.refine(factor, stream=stream) if onto is None else onto
        return fine, self._resample(features, fine, factor, None, stream, wait)

    def to_dense(
        self,
        grid: Which = 0,
        box: tuple[Sequence[int], Sequence[int]] | None = None,
        *,
        features: Any = None,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> Array:
        """Every voxel of `box`, by default the grid's own: `[x, y, z]`, or `[x, y, z, channels]`.

        Args:
            features: The batch's or this grid's, in place of the grid's own values.
        """
        index, corners = self._position(grid), None if box is None else _checked_box(box)
        rows = None if features is None else self._rows("features", features, stream)
        return Array(self._storage.to_dense(index, corners, rows, self._queue(stream), bool(wait)))

    def _places(
        self, places: Any, grid: Which | None, offsets: Any, stream: StreamLike | None
    ) -> tuple[Operand, Offsets]:
        rows, starts = take_places(places, offsets, self.device, stream)
        if grid is None:
            return rows, starts
        before = self._position(grid) + 1
        if len(starts) != 2:
            raise TypeError("give either one grid and its rows, or rows for each grid")
        return rows, [0] * before + starts[1:] * (len(self) + 1 - before)

    def _at(
        self,
        read: Callable[[Operand, Offsets, Stream | None, bool], Operand],
        places: Any,
        offsets: Any,
        stream: StreamLike | None,
        wait: bool,
    ) -> Array:
        rows, starts = self._places(places, None, offsets, stream)
        return Array(read(rows, starts, self._queue(stream), bool(wait)))

    def _own_values(
        self,
        places: Any,
        grid: Which | None,
        offsets: Any,
        mode: Interpolation | None,
        stream: StreamLike | None,
        wait: bool,
    ) -> Array:
        if offsets is None and not (holds_places_of_each(places) and len(places)):
            index, rows = self._position(0 if grid is None else grid), take_one(places, stream)
            return Array(self._storage.read_at(index, rows, mode, self._queue(stream), bool(wait)))
        rows, starts = self._places(places, grid, offsets, stream)
        return Array(
            self._storage.read_each_at(rows, starts, mode, self._queue(stream), bool(wait))
        )

    def _resample(
        self,
        features: Any,
        onto: "Grids",
        factor: int | Sequence[int],
        pooling: _core.Pooling | None,
        stream: StreamLike | None,
        wait: bool,
    ) -> Array:
        rows, queue = self._rows("features", features, stream), self._queue(stream)
        target, each = storage_of(onto), factor_of(factor)
        return Array(self._storage.resample(rows, target, each, pooling, queue, bool(wait)))


def _checked_box(box: Sequence[Sequence[int]]) -> tuple[list[int], list[int]]:
    corners = [[operator.index(place) for place in corner] for corner in box]
    fits = all(-(1 << 31) <= place < 1 << 31 for corner in corners for place in corner)
    if [len(corner) for corner in corners] != [3, 3] or not fits:
        raise ValueError(f"a box is two corners of three 32-bit integers, not {box!r:.80}")
    return corners[0], corners[1]
