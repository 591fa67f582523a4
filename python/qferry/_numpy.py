"""NumPy arrays to and from the library."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qferry import _core
from qferry._core import Operand

_NAMES = {np.dtype(code): np.dtype(code).name for code in "bhilqBHILQefdFD"}


def dtype_name(dtype: Any) -> str:
    """Of anything that NumPy or PyTorch takes for an element type."""
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype).name)


def readable_name(dtype: np.dtype[Any]) -> str | None:
    """The library's name for the type, if it reads that as it is."""
    if dtype.kind == "b":
        return "uint8"
    return _NAMES.get(dtype) or ("bfloat16" if dtype.name == "bfloat16" else None)


def element_strides(strides: tuple[int, ...], shape: tuple[int, ...], size: int) -> list[int]:
    if any(step % size and length > 1 for step, length in zip(strides, shape, strict=True)):
        raise BufferError(f"the strides {strides} are not whole elements of {size} bytes")
    return [step // size for step in strides]


def take_input(data: object) -> Operand:
    """Shares the memory where the library can read it, and else converts a copy."""
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise ValueError("the array has masked values; fill them, or drop their rows")
    values = np.asarray(data)
    if readable_name(values.dtype) and values.flags.aligned:
        try:
            return _share(values, is_exposed=not isinstance(data, list | tuple))
        except (BufferError, ValueError):
            pass  # strides that it cannot follow
    return _share(_converted(values, data), is_exposed=False)


def take_output(values: NDArray[Any]) -> Operand:
    if values.dtype.kind == "b" or not readable_name(values.dtype):
        raise TypeError(f"an output holds numbers in the machine's byte order, not {values.dtype}")
    return _share(values, is_exposed=True)


def _share(values: NDArray[Any], is_exposed: bool) -> Operand:
    flags, shape = values.flags, values.shape
    strides = [] if flags.c_contiguous else element_strides(values.strides, shape, values.itemsize)
    # A reference also keeps NumPy from resizing the array in place.
    return _core.import_memory(
        values,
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
    what = f"a {type(data).__name__}"
    if native.kind != "O":
        what += f" of {'text' if native.kind in 'SUT' else native}"
    elif strangers := [value for value in values.flat if not _is_number(value)]:
        what += "" if strangers[0] is data else f" that holds {strangers[0]!r:.40}"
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
