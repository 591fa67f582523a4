"""qferry.Grids."""

import dataclasses
import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NoReturn, SupportsIndex, TypeAlias

from qferry import _core
from qferry._array import Array
from qferry._core import Device, GridStorage, Stream
from qferry._streams import DeviceLike, StreamLike, as_device, as_stream
from qferry._tables import take_points

Voxel: TypeAlias = tuple[int, int, int]
Vector: TypeAlias = tuple[float, float, float]


@dataclasses.dataclass(frozen=True, kw_only=True)
class GridInfo:
    """What a grid's header says. Later releases may add fields."""

    name: str
    type: str
    """NanoVDB's name for what the voxels hold: "float", "Vec3f", "OnIndex"."""
    nbytes: int
    active_voxels: int
    box: tuple[Voxel, Voxel]
    """The lowest and the highest corner of the active voxels, both included."""
    voxel_size: Vector
    matrix: tuple[Vector, Vector, Vector]
    """A voxel lies in the world at `matrix` times its index, plus `origin`."""
    origin: Vector


class Grids:
    """A batch of NanoVDB grids on one device, which never change.

    An index, a slice or a list of indices copies those grids into a new batch. `stream` and `wait`
    are as in `qferry.encode`.
    """

    __module__ = "qferry"
    __slots__ = ("__weakref__", "_storage")

    def __init__(self, storage: GridStorage) -> None:
        """Not for users: batches come from `Grids.read`."""
        if not isinstance(storage, GridStorage):
            raise TypeError("make Grids with Grids.read(path)")
        self._storage = storage

    @staticmethod
    def read(
        path: str | os.PathLike[str],
        device: DeviceLike | None = None,
        *,
        stream: StreamLike | None = None,
        indices: Iterable[int] | None = None,
        max_bytes: int | None = None,
        repair: bool = False,
    ) -> "Grids":
        """Read and check a .nvdb file, onto the best device unless told otherwise.

        Args:
            indices: The grids to read, in this order; by default all.
            max_bytes: The most that those may unpack to; by default the host's free memory.
            repair: Recompute stale checksums in place of checking them.
        """
        chosen = None if indices is None else [_counted("a grid's index", i) for i in indices]
        limit = None if max_bytes is None else _counted("max_bytes", max_bytes)
        queue = _stream_for(device, stream)
        return Grids(GridStorage.read(queue, os.fspath(path), chosen, limit, bool(repair)))

    @staticmethod
    def merge(batches: Iterable["Grids"], *, stream: StreamLike | None = None) -> "Grids":
        """Queue one copy that joins batches of one device."""
        storages = [_storage_of(batch) for batch in batches]
        usual = storages[0].stream if storages else _core.own_stream(Device("cpu"))
        queue = usual if stream is None else as_stream(stream, usual.device)
        return Grids(GridStorage.merge(queue, storages))

    @property
    def device(self) -> Device:
        """Where the grids are."""
        return self._storage.stream.device

    @property
    def nbytes(self) -> int:
        """The size of the grids together."""
        return self._storage.bytes

    def info(self, grid: SupportsIndex = 0) -> GridInfo:
        """Describe one grid, without reading the device's memory."""
        name, kind, size, active, low, high, voxel_size, matrix, origin = self._storage.describe(
            self._position(grid)
        )
        return GridInfo(
            name=name,
            type=kind,
            nbytes=size,
            active_voxels=active,
            box=(tuple(low), tuple(high)),
            voxel_size=tuple(voxel_size),
            matrix=(tuple(matrix[:3]), tuple(matrix[3:6]), tuple(matrix[6:])),
            origin=tuple(origin),
        )

    def write(
        self, path: str | os.PathLike[str], codec: Literal["none", "zip", "blosc", "raw"] = "none"
    ) -> None:
        """Write a whole .nvdb file, or leave `path` as it was."""
        codecs = _core.GridCodec.__members__
        if codec not in codecs:
            raise ValueError(f"unknown codec {codec!r}; use one of: {', '.join(codecs)}")
        self._storage.write(os.fspath(path), codecs[codec])

    def to(self, device: DeviceLike | None = None, *, stream: StreamLike | None = None) -> "Grids":
        """Queue a copy. Without a `stream`, a batch that is there already is returned as it is."""
        if stream is None and as_device(device) in (None, self.device):
            return self
        return Grids(self._storage.to(_stream_for(device, stream, self.device)))

    def lookup(
        self,
        voxels: Any,
        grid: SupportsIndex = 0,
        *,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> Array:
        """The value at each row of three integers: `[rows]`, or `[rows, 3]` for vectors."""
        places, queue = take_points(voxels, stream), self._queue(stream)
        return Array(self._storage.lookup(self._position(grid), places, queue, bool(wait)))

    def sample(
        self,
        points: Any,
        grid: SupportsIndex = 0,
        *,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> Array:
        """The trilinear value at each row of x, y and z in the world.

        A data frame's columns go by their names. A point that is not finite is a bad row.
        """
        places, queue = take_points(points, stream), self._queue(stream)
        return Array(self._storage.sample(self._position(grid), places, queue, bool(wait)))

    def to_dense(
        self,
        grid: SupportsIndex = 0,
        box: tuple[Sequence[int], Sequence[int]] | None = None,
        *,
        stream: StreamLike | None = None,
        wait: bool = True,
    ) -> Array:
        """Every voxel of `box`, by default the grid's own: `[x, y, z]`, or `[x, y, z, 3]`."""
        corners = None if box is None else _checked_box(box)
        queue = self._queue(stream)
        return Array(self._storage.to_dense(self._position(grid), corners, queue, bool(wait)))

    def __len__(self) -> int:
        return self._storage.size

    def __getitem__(self, which: SupportsIndex | slice | Iterable[SupportsIndex]) -> "Grids":
        if isinstance(which, slice):
            which = range(len(self))[which]
        chosen: Any = which.tolist() if hasattr(which, "tolist") else which
        indices = (
            chosen if isinstance(chosen, Iterable) and not isinstance(chosen, str) else [chosen]
        )
        return Grids(self._storage.select([self._position(index) for index in indices]))

    def __iter__(self) -> Iterator["Grids"]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> NoReturn:
        raise TypeError("Grids are not pickled; write() them, and read them in the other process")

    def __repr__(self) -> str:
        names = [repr(self.info(index).name) for index in range(min(len(self), 4))]
        listed = ", ".join(names + ["..."] * (len(self) > 4))
        return f"<qferry.Grids: {len(self)} on {self.device}, {self.nbytes:,} bytes [{listed}]>"

    def _position(self, index: SupportsIndex) -> int:
        if isinstance(index, bool) or not hasattr(index, "__index__"):
            raise TypeError(f"a grid is chosen by its index, not by {index!r:.40}")
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no grid {index} among {len(self)}")
        return operator.index(index) % len(self)

    def _queue(self, stream: StreamLike | None) -> Stream | None:
        return None if stream is None else as_stream(stream, self.device)


def _storage_of(batch: object) -> GridStorage:
    if not isinstance(batch, Grids):
        raise TypeError(f"only Grids are merged, not a {type(batch).__name__}")
    return batch._storage


def _counted(what: str, number: SupportsIndex) -> int:
    if not hasattr(number, "__index__"):
        raise TypeError(f"{what} is a whole number, not {number!r:.40}")
    if not 0 <= operator.index(number) < 1 << 63:
        raise ValueError(f"{what} cannot be {number}")
    return operator.index(number)


def _checked_box(box: Sequence[Sequence[int]]) -> tuple[list[int], list[int]]:
    corners = [[operator.index(place) for place in corner] for corner in box]
    fits = all(-(1 << 31) <= place < 1 << 31 for corner in corners for place in corner)
    if [len(corner) for corner in corners] != [3, 3] or not fits:
        raise ValueError(f"a box is two corners of three 32-bit integers, not {box!r:.80}")
    return corners[0], corners[1]


def _stream_for(
    device: DeviceLike | None, stream: StreamLike | None, source: Device | None = None
) -> Stream:
    place = as_device(device)
    if stream is None:
        return _core.own_stream(place or Device())
    queue = as_stream(stream, place, source)
    if place not in (None, queue.device):
        raise ValueError(f"the stream is on {queue.device}, not on {place}")
    return queue
