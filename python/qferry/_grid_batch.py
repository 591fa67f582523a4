"""The part of qferry.Grids that stores grids: files, bytes, copies and choices."""

import dataclasses
import operator
import os
from collections.abc import Iterable, Iterator
from typing import Any, Literal, SupportsIndex, TypeAlias, TypeVar

from qferry import _core
from qferry._array import Array
from qferry._calls import array
from qferry._core import Device, GridStorage, Operand, Stream
from qferry._grid_inputs import chosen, detached, holds_rows_of_each, take_rows
from qferry._producers import take_input
from qferry._streams import DeviceLike, StreamLike, as_device, as_stream

Batch = TypeVar("Batch", bound="GridBatch")
Which: TypeAlias = SupportsIndex | str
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
    feature_shape: tuple[int, ...] | None = None
    """Of one voxel's row in `Grids.features`; None if the grid holds none."""


class GridBatch:
    __slots__ = ("__weakref__", "_storage")

    def __init__(self, storage: GridStorage) -> None:
        """Not for users: batches come from calls such as `Grids.read` and `from_points`."""
        if not isinstance(storage, GridStorage):
            raise TypeError("make Grids with Grids.read(path) or Grids.from_points(clouds, size)")
        self._storage = storage

    @classmethod
    def read(
        cls: type[Batch],
        path: str | os.PathLike[str],
        device: DeviceLike | None = None,
        *,
        stream: StreamLike | None = None,
        indices: Iterable[int] | None = None,
        max_bytes: int | None = None,
        repair: bool = False,
    ) -> Batch:
        """Read and check a .nvdb file, onto the best device unless told otherwise.

        Args:
            indices: The grids to read, in this order; by default all.
            max_bytes: The most that those may unpack to; by default the host's free memory.
            repair: Recompute stale checksums in place of checking them.
        """
        wanted = None if indices is None else [_counted("a grid's index", i) for i in indices]
        limit = None if max_bytes is None else _counted("max_bytes", max_bytes)
        queue = _stream_for(device, stream)
        return cls(GridStorage.read(queue, os.fspath(path), wanted, limit, bool(repair)))

    @classmethod
    def from_bytes(
        cls: type[Batch],
        data: Any,
        device: DeviceLike | None = None,
        *,
        stream: StreamLike | None = None,
        max_bytes: int | None = None,
        repair: bool = False,
    ) -> Batch:
        """Check and copy the bytes of a .nvdb file, or of grids end to end, as `read` does.

        They may be any library's array on any device, which is then the default for the grids.
        """
        source = None
        if not isinstance(data, bytes | bytearray | memoryview):
            source = take_input(data, None).device
            values = array(data, "cpu").numpy()
            if values.dtype.kind not in "iu":
                raise TypeError(f"grids are bytes, not {values.dtype}")
            data = values.tobytes()
        if device is None and stream is None and source != "cpu":
            device = source
        limit = None if max_bytes is None else _counted("max_bytes", max_bytes)
        queue = _stream_for(device, stream)
        return cls(GridStorage.from_bytes(queue, bytes(data), limit, bool(repair)))

    @classmethod
    def merge(
        cls: type[Batch], batches: Iterable["GridBatch"], *, stream: StreamLike | None = None
    ) -> Batch:
        """Queue one copy that joins batches of one device."""
        storages = [storage_of(batch) for batch in batches]
        usual = storages[0].stream if storages else _core.own_stream(Device("cpu"))
        queue = usual if stream is None else as_stream(stream, usual.device)
        return cls(GridStorage.merge(queue, storages))

    @property
    def device(self) -> Device:
        """Where the grids are."""
        return self._storage.stream.device

    @property
    def nbytes(self) -> int:
        """The size of the grids together."""
        return self._storage.bytes

    def info(self, grid: Which = 0) -> GridInfo:
        """Describe one grid, without reading the device's memory."""
        name, kind, size, active, low, high, voxel_size, matrix, origin, axes = (
            self._storage.describe(self._position(grid))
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
            feature_shape=None if axes is None else tuple(axes),
        )

    def write(
        self,
        path: str | os.PathLike[str],
        codec: Literal["none", "zip", "blosc", "raw"] = "none",
        *,
        features: Any = None,
    ) -> None:
        """Write a whole .nvdb file, or leave `path` as it was.

        Args:
            features: A row for each voxel, to store in place of what the grids hold.
        """
        if getattr(codec, "ndim", 0) > 0:
            raise TypeError("the second argument is the codec; give an array as features=")
        how, storage = chosen("codec", codec, _core.GridCodec.__members__), self._storage
        if features is not None:
            storage = storage.with_features(self._rows("features", detached(features), None))
        storage.write(os.fspath(path), how)

    def to_buffer(self, *, stream: StreamLike | None = None) -> Array:
        """Queue a copy of the grids end to end, as bytes on their device, for your own kernels."""
        return Array(_core.copy(self._storage.memory(), self.device, self._queue(stream), False))

    def to_bytes(self) -> bytes:
        """The same on the host."""
        return Array(self._storage.memory()).numpy().tobytes()

    def to(
        self: Batch, device: DeviceLike | None = None, *, stream: StreamLike | None = None
    ) -> Batch:
        """Queue a copy. Without a `stream`, a batch that is there already is returned as it is."""
        if stream is None and as_device(device) in (None, self.device):
            return self
        return type(self)(self._storage.to(_stream_for(device, stream, self.device)))

    def __len__(self) -> int:
        return self._storage.size

    def __getitem__(self: Batch, which: Which | slice | Iterable[Which]) -> Batch:
        if isinstance(which, slice):
            which = range(len(self))[which]
        given: Any = which.tolist() if hasattr(which, "tolist") else which
        indices = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        return type(self)(self._storage.select([self._position(index) for index in indices]))

    def __iter__(self: Batch) -> Iterator[Batch]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Stored pickles name `Grids.from_bytes`, and hold standard grids."""
        return type(self).from_bytes, (self.to_bytes(), self.device)

    def __repr__(self) -> str:
        names = [repr(self.info(index).name) for index in range(min(len(self), 4))]
        listed = ", ".join(names + ["..."] * (len(self) > 4))
        return f"<qferry.Grids: {len(self)} on {self.device}, {self.nbytes:,} bytes [{listed}]>"

    def _position(self, index: Which) -> int:
        if isinstance(index, str):
            try:
                return self._storage.find(index)
            except ValueError as error:
                raise KeyError(str(error)) from None
        if getattr(index, "ndim", 0) > 0:
            raise TypeError("a grid is chosen by its index or its name; give an array as features=")
        if isinstance(index, bool) or not hasattr(index, "__index__"):
            raise TypeError(f"a grid is chosen by its index or its name, not by {index!r:.40}")
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no grid {index} among {len(self)}")
        return operator.index(index) % len(self)

    def _queue(self, stream: StreamLike | None) -> Stream | None:
        return None if stream is None else as_stream(stream, self.device)

    def _rows(self, what: str, rows: Any, stream: StreamLike | None) -> Operand:
        """A row for each voxel."""
        offsets = self._storage.offsets() if holds_rows_of_each(rows) else []
        return take_rows(what, rows, offsets, self.device, stream)


def storage_of(batch: object) -> GridStorage:
    if not isinstance(batch, GridBatch):
        raise TypeError(f"this takes Grids, not a {type(batch).__name__}")
    return batch._storage


def _counted(what: str, number: SupportsIndex) -> int:
    if not hasattr(number, "__index__"):
        raise TypeError(f"{what} is a whole number, not {number!r:.40}")
    if not 0 <= operator.index(number) < 1 << 63:
        raise ValueError(f"{what} cannot be {number}")
    return operator.index(number)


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
