"""The package's functions."""

import inspect
import math
import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qferry import _circuit, _core, _encodings, _numpy, _tables
from qferry._array import Array, result_in
from qferry._circuit import Circuit
from qferry._core import Device
from qferry._encodings import checked_qubits
from qferry._producers import refuse_gradient, take_input, take_output, takers
from qferry._streams import DeviceLike, StreamLike, as_device, as_stream
from qferry._tables import Columns, Nulls


def encode(
    x: Any,
    encoding: str | Circuit = "amplitude",
    qubits: SupportsIndex | None = None,
    *,
    weights: Any = None,
    dtype: Any = None,
    device: DeviceLike | None = None,
    stream: StreamLike | None = None,
    out: Any = None,
    wait: bool = True,
    columns: Columns = None,
    exclude: Columns = None,
    nulls: Nulls = "error",
    header: bool | None = None,
    decimal: str | None = None,
    **options: Any,
) -> Array:
    """Encode each row of `x` as a quantum state, giving `[rows, 2**qubits]` amplitudes.

    Args:
        x: A list, an array of any library, a data frame, or the path of a file or folder. One axis
            is one sample, and gives a state of one axis. Axes after the second are part of the row.
        encoding: One of the names below, or a circuit. For one without features, `x` may be None.
        qubits: By default the fewest that hold a row. A basis index needs it, or `out`.
        weights: A circuit's: `[weights]`, shared by the rows, or `[rows, weights]`.
        dtype: complex64 or complex128, which is the default for double-precision input alone.
        device: By default that of `stream`, `x` or `out`, and the best one for a file.
        stream: A Stream, a handle, or another library's stream. By default the current stream of
            the library that owns `x` or `out`, whose later use of them then cannot race the work.
        out: An array of any library to write into. The result shares it.
        wait: If false, return once the work is queued, and raise at `wait()` or `numpy()`.
            A file or data frame is always waited for.
        columns, exclude: The columns to read, or to leave out, by name or position.
        nulls: A row that lacks a value is an "error", gets a "zero", or is left out by "drop".
        header, decimal: Whether CSV starts with names, and its decimal mark, where that is unclear.
        options: The encoding's own.

    Raises:
        BadRow: A row holds NaN or infinity, has no length, or is an impossible index.
        ValueError: A wrong name, option, width, device, stream or file.
        TypeError, BufferError: Something that is no array of numbers, or that cannot be shared.
        MemoryError: The states do not fit.
    """
    how = None if options or type(encoding) is not str else _encodings.plain.get(encoding)
    given = None
    if how is None or weights is not None:
        how = _circuit.chosen(encoding, options, weights)
        refuse_gradient(weights, ", or use qferry.torch.encode")
        given = _circuit.take_weights(weights, stream)
    count = None if qubits is None else checked_qubits(qubits)
    place = None if device is None else _core.open_device(device)
    target = None if out is None else take_output(out, stream)
    taker = takers.get(type(x))
    has_choices = columns is not None or exclude is not None or nulls != "error"
    if getattr(x, "requires_grad", False):
        refuse_gradient(x, ", or use qferry.torch.encode")
    if taker and not has_choices:
        samples = taker(x, stream, False)
    elif has_choices or _tables.is_table(x):
        is_on_host = all(each is None or each.device == "cpu" for each in (target, given))
        if place is None and stream is None and is_on_host:
            place = Device("auto" if _tables.is_path(x) else "cpu")
        settings = _tables.settings_of(columns, exclude, nulls, header, decimal, count, dtype)
        source, settings = _tables.open_source(x, settings)
        if target is None and given is None:
            queue = (
                _core.own_stream(place or Device()) if stream is None else as_stream(stream, place)
            )
            return Array(_tables.told(source, *_core.encode_table(source, how, settings, queue)))
        samples = _tables.told(source, *_core.read_table(source, settings)[1:])
    elif x is None and isinstance(encoding, Circuit):
        samples = _circuit.no_features(given)
    else:
        samples = take_input(x, stream)
    if stream is not None:
        others = [each.device for each in (target, given) if each is not None]
        stream = as_stream(stream, place, samples.device, *others)
    name = None if dtype is None else _numpy.dtype_name(dtype)
    states = _core.encode(samples, how, count, name, place, stream, target, bool(wait), given)
    return result_in(out, states)


encode.__doc__ = f"{inspect.cleandoc(encode.__doc__ or '')}\n\n{_encodings.listing()}"


def array(x: Any, device: DeviceLike | None = None, *, stream: StreamLike | None = None) -> Array:
    """Queue a row-major copy of a list, or of any library's array.

    `device` and `stream` are as in `encode`. Without a `stream`, host memory has been read on
    return; with one, leave it alone until the result's `wait()` has returned.
    """
    place, source = as_device(device), take_input(x, stream)
    queue = None if stream is None else as_stream(stream, place, source.device)
    return Array(_core.copy(source, place, queue, False))


def pinned_empty(
    shape: int | Iterable[int], dtype: DTypeLike = float, device: DeviceLike = "auto"
) -> NDArray[Any]:
    """An uninitialised NumPy array in pinned memory, which GPUs read and write directly.

    It comes from a pool of `device`'s. For the CPU it is ordinary memory.
    """
    lengths = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    element = np.dtype(dtype)
    if element.hasobject:
        raise TypeError("pinned memory cannot hold Python objects")
    size = math.prod(lengths) * element.itemsize
    if min(lengths, default=0) < 0 or size >= 1 << 63:
        raise ValueError(f"the shape {lengths} is negative, or its size overflows")
    if size == 0:
        return np.empty(lengths, element)
    owner, address = _core.allocate_pinned(_core.open_device(device), size)
    return _numpy.expose(owner, address, element, lengths)
