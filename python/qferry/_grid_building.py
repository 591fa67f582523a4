"""The part of qferry.Grids that builds index grids."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from qferry import _core
from qferry._array import Array
from qferry._grid_batch import GridBatch, storage_of
from qferry._grid_inputs import (
    detached,
    factor_of,
    frames_of,
    small_number,
    take_places,
    take_volumes,
)
from qferry._streams import DeviceLike, StreamLike, as_device, as_stream

Built = TypeVar("Built", bound="GridBuilding")


class GridBuilding(GridBatch):
    __slots__ = ()

    @classmethod
    def from_points(
        cls: type[Built],
        points: Any,
        voxel_size: Any,
        origin: Any = 0,
        *,
        offsets: Any = None,
        names: str | Iterable[str] | None = None,
        device: DeviceLike | None = None,
        stream: StreamLike | None = None,
    ) -> Built:
        """Build a grid of the voxels that hold each cloud's points, all at once.

        Args:
            points: A list with a cloud for each grid, or flat rows of x, y and z. A cloud is an
                array of any library, a data frame or a file.
            voxel_size, origin: A number, three for the axes, or a row for each grid. The origin
                is the centre of voxel (0, 0, 0).
            offsets: Where each grid's flat rows start, and where the last end.
            device: By default that of `stream` or of the points.

        Raises:
            BadRow: A point is not finite, or its voxel lies beyond 32-bit coordinates.
            MemoryError: The grids would not fit, as when the voxel size is far too small.
        """
        return cls(_build(points, False, voxel_size, origin, offsets, names, device, stream))

    @classmethod
    def from_voxels(
        cls: type[Built],
        voxels: Any,
        voxel_size: Any = 1,
        origin: Any = 0,
        *,
        offsets: Any = None,
        names: str | Iterable[str] | None = None,
        device: DeviceLike | None = None,
        stream: StreamLike | None = None,
    ) -> Built:
        """As `from_points`, from rows of three integers in any order and with any repeats."""
        return cls(_build(voxels, True, voxel_size, origin, offsets, names, device, stream))

    @classmethod
    def from_dense(
        cls: type[Built],
        volume: Any,
        voxel_size: Any = 1,
        origin: Any = 0,
        *,
        mask: Any = None,
        names: str | Iterable[str] | None = None,
        device: DeviceLike | None = None,
        stream: StreamLike | None = None,
    ) -> tuple[Built, Array]:
        """The grid of a volume's voxels, from (0, 0, 0) on, and its features.

        Args:
            volume: `[x, y, z]` or `[x, y, z, channels]`, or a list with one for each grid.
            mask: Likewise `[x, y, z]`, and true for the voxels to keep. By default all are kept.
        """
        place = as_device(device)
        rows, extents = take_volumes(volume, place, stream)
        kept, covered = (None, extents) if mask is None else take_volumes(mask, place, stream)
        if covered != extents:
            raise ValueError(f"the mask covers {covered} voxels, and the volume {extents}")
        frames = frames_of(voxel_size, origin, names, len(extents))
        queue = None if stream is None else as_stream(stream, place, rows.device)
        storage, features = _core.grids_from_dense(rows, extents, kept, frames, place, queue)
        return cls(storage), Array(features)

    def dilate(self: Built, radius: int = 1, *, stream: StreamLike | None = None) -> Built:
        """With every voxel that is within `radius` of one of these along each axis."""
        reach = small_number("a radius", radius, 0)
        return type(self)(self._storage.dilate(reach, self._queue(stream)))

    def coarsen(
        self: Built, factor: int | Sequence[int] = 2, *, stream: StreamLike | None = None
    ) -> Built:
        """The voxels `ijk // factor`, which are that much larger and cover these in the world."""
        return type(self)(self._storage.coarsen(factor_of(factor), self._queue(stream)))

    def refine(
        self: Built, factor: int | Sequence[int] = 2, *, stream: StreamLike | None = None
    ) -> Built:
        """With each voxel cut into `factor` along each axis."""
        return type(self)(self._storage.refine(factor_of(factor), self._queue(stream)))

    def prune(self: Built, mask: Any, *, stream: StreamLike | None = None) -> Built:
        """The voxels whose row of `mask` is true. They keep their order."""
        kept = self._rows("mask", mask, stream)
        return type(self)(self._storage.prune(kept, self._queue(stream)))

    def union(self: Built, other: GridBatch, *, stream: StreamLike | None = None) -> Built:
        """The voxels of either batch, grid by grid. Each pair has one voxel size and origin."""
        return type(self)(self._storage.unite(storage_of(other), self._queue(stream)))


def _build(
    places: Any,
    are_voxels: bool,
    voxel_size: Any,
    origin: Any,
    offsets: Any,
    names: Any,
    device: DeviceLike | None,
    stream: StreamLike | None,
) -> _core.GridStorage:
    place = as_device(device)
    rows, starts = take_places(detached(places), offsets, place, stream)
    frames = frames_of(voxel_size, origin, names, max(0, len(starts) - 1))
    queue = None if stream is None else as_stream(stream, place, rows.device)
    return _core.grids_from_places(rows, starts, are_voxels, frames, place, queue)
