"""qferry.Array."""

import math
import operator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qferry import _core, _numpy, _producers
from qferry._core import Device, Operand, Stream
from qferry._errors import DeviceError
from qferry._streams import DeviceLike, StreamLike, as_device, as_stream, owner_of


class Array:
    """The result of a call, on one device.

    Use it on any stream or thread, and drop it while work is queued: qferry orders both. Other
    libraries share it through their `from_dlpack`, any number of times.
    """

    __module__ = "qferry"
    __slots__ = ("__weakref__", "_operand")

    def __init__(self, operand: Operand) -> None:
        """Not for users: arrays come from calls such as `qferry.encode` and `qferry.array`."""
        if type(operand) is not Operand:
            raise TypeError("make an Array with qferry.array(data, device)")
        self._operand = operand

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
        capsule = _core.export_capsule(operand, None, True, False)
        return _numpy.expose(capsule, operand.address, dtype, self.shape, operand.strides)

    def to(self, device: DeviceLike | None = None, *, stream: StreamLike | None = None) -> "Array":
        """Queue a copy to `device`, or to that of `stream`. Its `wait()` gives the same verdict.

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
        return out if isinstance(out, Array) else Array(written)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        is_on_host = self.device == "cpu"
        keeps_type = dtype is None or np.dtype(dtype) == self.dtype
        if copy is False and not (is_on_host and keeps_type):
            raise ValueError(f"NumPy cannot have {self!r} in that form without a copy")
        values = self.numpy()
        return values.astype(
            values.dtype if dtype is None else dtype, copy=is_on_host and bool(copy)
        )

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
        is_copy = bool(copy) or target != device
        if is_copy:
            operand = _core.copy(operand, target, None, False)
        is_versioned = max_version is not None and max_version[0] >= 1
        return _core.export_capsule(operand, consumer, is_versioned, is_copy)

    def __len__(self) -> int:
        if not (shape := self._operand.shape):
            raise TypeError("an array without axes has no length")
        return shape[0]

    def __getitem__(self, index: object) -> NoReturn:
        raise TypeError("a qferry.Array is not indexed; index its numpy(), or a from_dlpack of it")

    def _number(self) -> Any:
        if self._operand.shape:
            raise TypeError("a qferry.Array with axes is not one number or truth; ask its numpy()")
        return self.numpy().item()

    def __bool__(self) -> bool:
        return bool(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        return float(self._number())

    def __eq__(self, other: object) -> Any:
        """Or `info == 0` would be false, whatever it held."""
        return self.numpy() == other if isinstance(other, int | float) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return self.numpy() != other if isinstance(other, int | float) else NotImplemented

    def __gt__(self, other: float) -> Any:
        return self.numpy() > other if isinstance(other, int | float) else NotImplemented

    def __lt__(self, other: float) -> Any:
        return self.numpy() < other if isinstance(other, int | float) else NotImplemented

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.numpy(), self.device)

    def __repr__(self) -> str:
        operand = self._operand
        return f"qferry.Array(shape={self.shape}, dtype={operand.dtype}, device='{operand.device}')"


def _restore(values: NDArray[Any], device: Device) -> Array:
    return Array(_core.copy(_numpy.take_input(values), device, None, True))


def _from_own(array: Array, stream: StreamLike | None, writes: bool) -> Operand:
    return array._operand


_producers.takers[Array] = _from_own
