"""NumPy arrays to and from the library."""

import sys
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qferry import _core
from qferry._core import Device, Operand

_NAMES = {np.dtype(code): np.dtype(code).name for code in "?bhilqBHILQefdFD"}


def dtype_name(dtype: Any) -> str:
    """Of anything that NumPy or PyTorch takes for an element type."""
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype).name)


def readable_name(dtype: np.dtype[Any]) -> str | None:
    """The library's name for the type, if it reads that as it is."""
    return _NAMES.get(dtype) or ("bfloat16" if dtype.name == "bfloat16" else None)


def element_strides(strides: tuple[int, ...], shape: tuple[int, ...], size: int) -> list[int]:
    if any(step % size and length > 1 for step, length in zip(strides, shape, strict=True)):
        raise BufferError(f"the strides {strides} are not whole elements of {size} bytes")
    return [step // size for step in strides]


def take_input(data: object) -> Operand:
    """Shares the memory where the library can read it, and else converts a copy."""
    values = data if type(data) is np.ndarray and data.dtype != object else _as_array(data)
    if readable_name(values.dtype) and values.flags.aligned:
        try:
            return _share(values, is_exposed=not isinstance(data, list | tuple))
        except (BufferError, ValueError):
            pass  # strides that it cannot follow
    return _share(_converted(values, data), is_exposed=False)


def take_unaligned(values: NDArray[Any]) -> Operand:
    """For a table, whose rows are copied anyway: an array in an archive may start at any byte."""
    if readable_name(values.dtype) and (values.flags.c_contiguous or values.ndim < 3):
        return _share(values, is_exposed=True)
    return take_input(values)


def _as_array(data: Any) -> NDArray[Any]:
    _refuse_unfit(data)
    if is_sparse(data):
        return np.asarray(data.toarray())
    rows: Any = data if isinstance(data, list | tuple) else ()
    if any(kind not in (int, float, list, tuple, np.ndarray) for kind in set(map(type, rows))):
        for row in rows:
            _refuse_unfit(row)
    try:
        values = np.asarray(data)
    except ValueError:
        _refuse_ragged(rows)
        raise
    # A column of lists, as pandas holds embeddings.
    if values.dtype == object and values.ndim == 1 and any(map(_is_row, values)):
        return _as_array(list(values))
    return values


def is_sparse(data: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return bool(sparse and sparse.issparse(data))


def _is_row(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _refuse_unfit(data: Any) -> None:
    masks = sys.modules.get("numpy.ma")
    if masks and isinstance(data, masks.MaskedArray) and masks.is_masked(data):
        raise ValueError("the array has masked values; fill them, or drop their rows")
    if isinstance(place := getattr(data, "device", None), Device) and place != "cpu":
        raise TypeError(f"a list of arrays on {place} would be copied to the host; pass one array")


def _refuse_ragged(rows: Any) -> None:
    shapes = [np.asarray(row, dtype=object).shape for row in rows]
    usual = next((shape for shape in shapes if shape), ())
    for index, shape in enumerate(shapes):
        if shape != usual:
            found = f"has the shape {shape}" if shape else f"is {rows[index]!r:.40}"
            raise ValueError(f"row {index} {found}, where others have the shape {usual}") from None


def take_output(values: NDArray[Any]) -> Operand:
    _refuse_unfit(values)
    if not readable_name(values.dtype):
        raise TypeError(f"an output holds numbers in the machine's byte order, not {values.dtype}")
    return _share(values, is_exposed=True)


def _share(values: NDArray[Any], is_exposed: bool) -> Operand:
    flags, shape = values.flags, values.shape
    strides = [] if flags.c_contiguous else element_strides(values.strides, shape, values.itemsize)
    owner = values
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    # NumPy never resizes an array in place that has a weak reference, even with refcheck=False.
    return _core.import_memory(
        (values, weakref.ref(owner)),
        values.__array_interface__["data"][0],
        readable_name(values.dtype) or "",
        shape,
        strides,
        None,
        not flags.writeable,
        is_exposed,
    )


def _converted(values: NDArray[Any], data: object) -> NDArray[Any]:
    native = values.dtype.newbyteorder("=")
    if readable_name(native):
        return values.astype(native, order="C")
    if native.kind in "fc" and native.itemsize > 8:
        return values.astype(float if native.kind == "f" else complex, order="C")
    if np.can_cast(native, np.float32):  # the small types of ml_dtypes
        return values.astype(np.float32, order="C")
    if native.kind != "O":
        what = "text" if native.kind in "SUT" else str(native)
    elif strangers := [value for value in values.flat if not _is_number(value)]:
        what = f"{'' if strangers[0] is data else 'one that holds '}{strangers[0]!r:.60}"
    else:
        is_complex = any(isinstance(value, complex | np.complexfloating) for value in values.flat)
        try:
            return values.astype(complex if is_complex else float, order="C")
        except OverflowError as error:
            raise ValueError(str(error)) from None
    raise TypeError(f"expected an array or a list of numbers, not {what}")


def _is_number(value: object) -> bool:
    is_text = isinstance(value, str | bytes)
    return isinstance(value, complex) or (hasattr(value, "__float__") and not is_text)


def dtype_named(name: str) -> np.dtype[Any]:
    if name == "bfloat16" and "ml_dtypes" not in sys.modules:
        raise TypeError("NumPy has no bfloat16 until ml_dtypes is imported; or use from_dlpack")
    return np.dtype(name)


class _Block:
    """The base of a NumPy array over our memory."""

    def __init__(self, owner: object, address: int, size: int) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": (size,),
            "typestr": "|u1",
        }


def expose(
    owner: object,
    address: int,
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    strides: list[int] | None = None,
) -> NDArray[Any]:
    """Host memory as an array that keeps `owner` alive. `strides` count elements."""
    if 0 in shape:
        return np.empty(shape, dtype)
    steps = None if strides is None else [step * dtype.itemsize for step in strides]
    reaches = [step * (length - 1) for step, length in zip(steps or (), shape, strict=False)]
    before = -sum(reach for reach in reaches if reach < 0)
    elements = int(np.prod(shape)) if steps is None else 1
    size = sum(map(abs, reaches)) + elements * dtype.itemsize
    block = np.asarray(_Block(owner, address - before, size))
    return np.ndarray(shape, dtype, block, before, steps)
