"""qferry.Array."""

import math
import operator
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qferry import _core, _frameworks, _numpy, _producers
from qferry._as_numpy import AsNumPy
from qferry._core import Device, Operand, Stream
from qferry._errors import DeviceError
from qferry._storage import Storage, storage_of
from qferry._streams import DeviceLike, StreamLike, as_device, as_stream, owner_of


class Array(AsNumPy):
    """The result of a call, on one device.

    Use it on any stream or thread, and drop it while work is queued: qferry orders both. Other
    libraries share it through their `from_dlpack`, any number of times.

    An index or a slice of the first axis gives a view on the same device. Other indices, operators
    and NumPy's methods work on the host, and give NumPy's results.
    """

    __module__ = "qferry"
    __slots__ = ("__weakref__", "_exports", "_held", "_storage")

    def __init__(self, operand: Operand, storage: Storage | None = None) -> None:
        """Not for users: arrays come from calls such as `qferry.encode` and `qferry.array`."""
        if type(operand) is not Operand:
            raise TypeError("make an Array with qferry.array(data, device)")
        self._held, self._storage = operand, storage
        self._exports: dict[int, object] | None = None

    @property
    def _operand(self) -> Operand:
        if self._storage is not None:
            self._storage, self._held = self._storage.follow(self._held)
        return self._held

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(self._operand.shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._operand.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type. NumPy knows bfloat16 only once ml_dtypes is imported."""
        return _numpy.dtype_named(self._operand.dtype)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._operand.shape)

    @property
    def nbytes(self) -> int:
        """The size of its elements together."""
        return self.size * self._operand.itemsize

    @property
    def itemsize(self) -> int:
        """The size of one element."""
        return self._operand.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """The step along each axis, in bytes."""
        return tuple(step * self.itemsize for step in self._operand.strides)

    @property
    def flags(self) -> Any:
        """Those of a NumPy array with this layout."""
        return np.lib.stride_tricks.as_strided(
            np.empty(1, self.dtype), self.shape, self.strides
        ).flags

    @property
    def device(self) -> Device:
        """Where its memory is."""
        return self._operand.device

    @property
    def stream(self) -> Stream:
        """The stream that orders its uses, and that calls on it run on unless told otherwise."""
        return self._operand.stream

    def wait(self) -> None:
        """Block until it has been written. Raises BadRow, each time, if a row was bad."""
        self._operand.wait()

    def numpy(self) -> NDArray[Any]:
        """Wait, and give the values on the host: shared if they are there, and else a copy."""
        operand, dtype = self._operand, self.dtype
        operand.wait()
        if operand.device != "cpu":
            operand = _core.copy(operand, Device("cpu"), None, True)
        elif self._storage is not None:
            self._storage.fix_in_place()
        capsule = _core.export_capsule(operand, None, True, False)
        return _numpy.expose(capsule, operand.address, dtype, self.shape, operand.strides)

    def to(self, device: DeviceLike | None = None, *, stream: StreamLike | None = None) -> "Array":
        """Queue a copy to `device`, or to that of `stream`. Its `wait()` raises as this one's does.

        Without a `stream`, an array that is there already is returned as it is.
        """
        place = as_device(device)
        if stream is None and place in (None, self.device):
            return self
        queue = None if stream is None else as_stream(stream, place, self.device)
        return Array(_core.copy(self._operand, place, queue, False))

    def copy_to(self, out: Any, *, stream: StreamLike | None = None, wait: bool = True) -> "Array":
        """Copy into an array of any library that has this shape and type.

        Returns an Array over `out`. With `wait=False` the copy is only queued: leave a NumPy
        array alone until that result's `wait()` has returned.
        """
        target = _producers.take_output(out, stream)
        queue = None if stream is None else as_stream(stream, target.device, self.device)
        written = _core.copy_into(self._operand, target, queue, bool(wait))
        return result_in(out, written)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        is_on_host = self.device == "cpu"
        keeps_type = dtype is None or np.dtype(dtype) == self.dtype
        if copy is False and not (is_on_host and keeps_type):
            raise ValueError(f"NumPy cannot have {self!r} in that form without a copy")
        values = self.numpy()
        return values.astype(
            values.dtype if dtype is None else dtype, copy=is_on_host and bool(copy)
        )

    def __jax_array__(self) -> Any:
        """Or JAX would take the CUDA array interface, without keeping this array alive."""
        return sys.modules["jax"].numpy.asarray(self.numpy())

    def __dlpack_device__(self) -> tuple[int, int]:
        return _core.id_of(self._operand.device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Give a capsule for work on `stream`, which waits for the array while the host goes on.

        On the CPU it blocks. It does not raise for a bad row, whose state is NaN.
        """
        operand = self._operand
        device = operand.device
        try:
            target = device if dl_device is None else _core.device_of(*map(int, dl_device))
        except DeviceError as error:
            raise BufferError(str(error)) from None
        if dl_device is not None and _core.id_of(target) != tuple(dl_device):
            raise BufferError(f"qferry exports no pinned or managed memory, as in {dl_device}")
        if copy is False and target != device:
            raise BufferError(f"the array is on {device}, and reaches {target} only as a copy")
        number = None if stream is None else operator.index(stream)
        if abs(number or 0) >= 1 << 63:
            raise ValueError(f"{number} is not the handle of a stream")
        consumer = _core.stream_of(target, number, owner_of(number, target))
        is_reversed = copy is None and min(operand.strides, default=0) < 0  # PyTorch has no such
        is_copy = bool(copy) or target != device or is_reversed
        if is_copy:
            operand = _core.copy(operand, target, None, False)
        elif self._storage is not None:
            self._storage.fix_in_place()
        is_versioned = max_version is not None and max_version[0] >= 1
        return _core.export_capsule(operand, consumer, is_versioned, is_copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Waits, since not every consumer heeds the stream that this names."""
        operand = self._operand
        if not operand.device.name.startswith(("cuda", "hip")) or operand.dtype == "bfloat16":
            raise AttributeError("only a GPU's array of one of NumPy's types has that interface")
        operand.wait()
        # The consumer tells neither its stream nor when it is done, but it keeps this array.
        exports = self._exports = self._exports or {}
        for stream in _frameworks.current_streams(operand.device):
            if stream.handle not in exports:
                exports[stream.handle] = _core.export_capsule(operand, stream, True, False)
        return {
            "version": 3,
            "data": (operand.address if self.size else 0, False),
            "shape": self.shape,
            "strides": self.strides if self.size else None,
            "typestr": self.dtype.str,
            "stream": _core.number_of(operand.stream) or None,
        }

    def __len__(self) -> int:
        if not (shape := self._operand.shape):
            raise TypeError("an array without axes has no length")
        return shape[0]

    def __iter__(self) -> Iterator[Any]:
        if self.ndim < 2:
            return iter(self._values())
        return (self[row] for row in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        rows, rest = self._narrowed(index)
        if rows.ndim and all(item is ... or _is_whole_axis(item) for item in rest):
            np.broadcast_to(0, rows.shape)[rest]  # raises if there are too many
            return rows
        return rows._values()[rest]

    def __setitem__(self, index: Any, value: Any) -> None:
        rows, rest = self._narrowed(index)
        values = rows.numpy().copy()
        values[rest] = value
        rows._assign(values)

    def _narrowed(self, index: Any) -> "tuple[Array, tuple[Any, ...]]":
        """A view of the rows that `index` needs, and what then remains of it."""
        items = index if isinstance(index, tuple) else (index,)
        first = items[0] if items and self.ndim else None
        if isinstance(first, slice):
            chosen = range(len(self))[first]
            step = chosen.step if len(chosen) > 1 else 1
            view = self._operand.rows(chosen.start, len(chosen), step)
            return Array(view, self._storage), (slice(None), *items[1:])
        if not isinstance(first, int | np.integer) or isinstance(first, bool):
            return self, items
        if not -len(self) <= (row := int(first)) < len(self):
            raise IndexError(f"index {row} is out of bounds for axis 0 with size {len(self)}")
        # Beside index arrays, a number takes part in deciding the order of the result's axes.
        is_basic = all(
            item is None or item is ... or type(item) in (int, slice) for item in items[1:]
        )
        view = self._operand.rows(row % len(self), None if is_basic else 1, 1)
        return Array(view, self._storage), items[1:] if is_basic else (0, *items[1:])

    def _values(self) -> NDArray[Any]:
        values = self.numpy()
        if self.device != "cpu":
            values.flags.writeable = False
        return values

    def _assign(self, values: NDArray[Any]) -> None:
        _core.copy_into(_numpy.take_input(values), self._operand, None, True)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.numpy(), self.device)

    def __repr__(self) -> str:
        operand = self._operand
        return f"qferry.Array(shape={self.shape}, dtype={operand.dtype}, device='{operand.device}')"


def _is_whole_axis(item: object) -> bool:
    return isinstance(item, slice) and item == slice(None)


def result_in(out: Any, written: Operand) -> Array:
    """What a call gives that has written to `out`, or to new memory if that is None."""
    if out is None:
        return Array(written)
    return out if isinstance(out, Array) else Array(written, storage_of(out))


def _restore(values: NDArray[Any], device: Device) -> Array:
    """Stored pickles name this function."""
    return Array(_core.copy(_numpy.take_input(values), device, None, True))
