"""Cholesky factors, and what follows from them."""

import contextlib
import sys
from typing import Any

import numpy as np

from qferry import _core, _libraries
from qferry._array import Array, result_in
from qferry._calls import array
from qferry._core import Device, Operand, Stream
from qferry._producers import take_input, take_output
from qferry._streams import DeviceLike, StreamLike, as_device, as_stream


def cholesky(
    a: Any,
    *,
    upper: bool = False,
    ridge: float = 0.0,
    overwrite: bool = False,
    device: DeviceLike | None = None,
    stream: StreamLike | None = None,
    wait: bool = True,
) -> tuple[Array, Array]:
    """Factor symmetric positive definite matrices as `L @ L.T`, giving `(L, info)`.

    As in NumPy, only the lower triangle is read, and the factor has zeros in the other.
    `info` has LAPACK's number for each matrix: 0, or the order of the first leading minor that is
    not positive definite or not finite. Such a matrix raises nothing here. Its factor has NaN at
    that pivot, and a solve or a log-determinant with it raises NotPositiveDefinite.

    Args:
        a: An array of any library, of float32 or float64, with the shape `[..., n, n]`.
        upper: Read the upper triangle, and give the `U` of `U.T @ U`.
        ridge: Is added to the diagonal first. A kernel matrix of real data needs one, such as 1e-3.
        overwrite: Put the factor in the memory of `a`, and not in a copy.
        device, stream, wait: As in `encode`.

    Raises:
        ValueError: A wrong shape, type, device or stream.
        DeviceError: Matrices of more than 64 rows need a solver library, and none is found.
    """
    target = _take_target(a, stream) if overwrite else None
    matrices = _squares(target or _take_real(a, stream, keeps_type=overwrite))
    place, queue = _place_and_stream(device, stream, matrices)
    factors, info = _core.cholesky(
        matrices, bool(upper), float(ridge), bool(target), place, queue, bool(wait)
    )
    return _result(factors, a, overwrite, target), Array(info)


def cholesky_solve(
    factor: Any,
    b: Any,
    *,
    upper: bool | None = None,
    overwrite: bool = False,
    device: DeviceLike | None = None,
    stream: StreamLike | None = None,
    wait: bool = True,
) -> Array:
    """Solve `A @ x = b`, given the factor of `A` from `cholesky`.

    Args:
        factor: Of the shape `[..., n, n]`. A single one serves a whole batch `[..., n, k]`.
            The pair that `cholesky` gives will do too.
        b: `[..., n]` or `[..., n, k]`. A list, a NumPy array or a Series is converted to the
            factor's type.
        upper: Whether the factor is `U`. One from `cholesky` knows that itself.
        overwrite: Put `x` in the memory of `b`, and not in a copy.
        device, stream, wait: As in `encode`.

    Raises:
        NotPositiveDefinite: The factor is one that failed.
    """
    factor, upper = _without_pair(factor, None if upper is None else bool(upper))
    factors = _squares(_take_real(factor, stream))
    *batch, _, order = factors.shape
    target = _take_target(b, stream) if overwrite else None
    sides = target or _take_real(b, stream, factors.dtype, keeps_type=overwrite)
    has_vectors = sides.shape == [*batch, order]
    is_shared = not batch and sides.shape[-2:-1] == [order]
    if not (has_vectors or is_shared or sides.shape[:-1] == [*batch, order]):
        lengths = ", ".join(map(str, [*batch, order]))
        raise ValueError(
            f"a factor of the shape {tuple(factors.shape)} takes b of the shape [{lengths}]"
            f" or [{lengths}, k], not {tuple(sides.shape)}"
        )
    place, queue = _place_and_stream(device, stream, factors, sides)
    solved = _core.cholesky_solve(
        factors, sides, has_vectors, upper, bool(target), place, queue, bool(wait)
    )
    return _result(solved, b, overwrite, target)


def cholesky_logdet(
    factor: Any,
    *,
    device: DeviceLike | None = None,
    stream: StreamLike | None = None,
    wait: bool = True,
) -> Array:
    """Give `log(det(A))` for each factor from `cholesky`. It raises as `cholesky_solve` does."""
    factors = _squares(_take_real(_without_pair(factor, None)[0], stream))
    place, queue = _place_and_stream(device, stream, factors)
    return Array(_core.cholesky_logdet(factors, place, queue, bool(wait)))


def _without_pair(factor: Any, upper: bool | None) -> tuple[Any, bool | None]:
    """Takes our `(L, info)`, and the `(c, lower)` of SciPy's cho_factor."""
    if not isinstance(factor, tuple) or len(factor) != 2 or getattr(factor[0], "ndim", 0) < 2:
        return factor, upper
    first, second = factor
    if isinstance(second, bool):
        if upper == second:
            raise ValueError(f"upper={upper} contradicts the factor's own lower={second}")
        return first, not second
    return first if getattr(second, "ndim", None) == first.ndim - 2 else factor, upper


def _is_evenly_spaced(operand: Operand) -> bool:
    shape, strides = operand.shape, operand.strides
    return len(shape) < 3 or shape[0] < 2 or strides[0] == strides[1] * shape[1]


def _take_real(
    data: Any, stream: StreamLike | None, dtype: str | None = None, keeps_type: bool = False
) -> Operand:
    """As NumPy's solvers do, this takes whole numbers on the host for float64."""
    operand = take_input(data, stream)
    is_whole = operand.dtype.startswith(("int", "uint", "bool"))
    wanted = dtype or ("float64" if is_whole else operand.dtype)
    is_convertible = not keeps_type and (is_whole or operand.dtype.startswith("float"))
    if wanted != operand.dtype and is_convertible and _is_host_data(data):
        return take_input(np.asarray(data, wanted, order="C"), stream)
    return operand if _is_evenly_spaced(operand) else take_input(array(data, stream=stream), stream)


def _is_host_data(data: Any) -> bool:
    """Unlike a device's arrays, which are never converted behind their owner's back."""
    is_shared = hasattr(data, "__dlpack__") or hasattr(data, "__cuda_array_interface__")
    return isinstance(data, np.ndarray) or not is_shared


def _take_target(data: Any, stream: StreamLike | None) -> Operand | None:
    """None for a batch whose strides an Array cannot have, such as PyTorch's column-major ones."""
    if getattr(data, "ndim", 0) < 3 or not _library_of(data) or 0 in data.shape:
        operand = take_output(data, stream)
        if not _is_evenly_spaced(operand):
            raise ValueError("the matrices are not evenly spaced; use a contiguous array")
        return operand
    take_output(data[(0,) * (data.ndim - 2)], stream)  # whether it may be written at all
    with contextlib.suppress(BufferError, ValueError):
        if _is_evenly_spaced(operand := take_output(data, stream)):
            return operand
    return None


def _library_of(data: Any) -> Any:
    names = {base.__module__.partition(".")[0] for base in type(data).__mro__}
    return next((sys.modules[name] for name in ("numpy", "torch", "cupy") if name in names), None)


def _result(values: Operand, given: Any, overwrite: bool, target: Operand | None) -> Array:
    result = result_in(given if target else None, values)
    if overwrite and not target:
        library = _library_of(given)
        given[...] = result.numpy() if library is np else library.from_dlpack(result)
    return result


def _squares(operand: Operand) -> Operand:
    shape = tuple(operand.shape)
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise ValueError(f"matrices are square, of the shape [..., n, n], not {shape}")
    return operand


def _place_and_stream(
    device: DeviceLike | None, stream: StreamLike | None, *operands: Operand
) -> tuple[Device | None, Stream | None]:
    _libraries.prefer_installed()
    place = as_device(device)
    if stream is None:
        return place, None
    return place, as_stream(stream, place, *(operand.device for operand in operands))
