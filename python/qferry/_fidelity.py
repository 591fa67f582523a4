"""qferry.fidelity_kernel."""

import warnings
from typing import Any, SupportsIndex

from qferry import _circuit, _core, _encodings, _libraries, _numpy, _tables
from qferry._array import Array, result_in
from qferry._circuit import Circuit
from qferry._core import Device
from qferry._producers import take_input, take_output
from qferry._streams import DeviceLike, StreamLike, as_device, as_stream
from qferry._tables import Columns, Nulls

_DEFAULT_ENCODING = "qiskit-zz"


def fidelity_kernel(
    x: Any,
    y: Any = None,
    encoding: str | Circuit | None = None,
    qubits: SupportsIndex | None = None,
    *,
    weights: Any = None,
    dtype: Any = None,
    device: DeviceLike | None = None,
    stream: StreamLike | None = None,
    out: Any = None,
    wait: bool = True,
    memory_budget: SupportsIndex | None = None,
    columns: Columns = None,
    exclude: Columns = None,
    nulls: Nulls = "error",
    header: bool | None = None,
    decimal: str | None = None,
    **options: Any,
) -> Array:
    """Give the matrix `K[i, j] = |<state of x[i] | state of y[j]>|**2`.

    Product encodings and amplitude make no states, so a product may have any number of features.
    The arguments that are not listed here are those of `encode`.

    Args:
        y: By default `x`, which takes half the work and gives an exactly symmetric matrix.
        encoding: Name it. If you do not, it is "qiskit-zz", and a warning says so.
        dtype: float32 or float64, which is the default for double-precision input alone.
        memory_budget: Bytes for the tiles in which it works. By default an eighth of the device's.

    Raises:
        BadRow: As in `encode`. The message says whether the row is of `x` or `y`.
        DeviceError: The encoding needs a BLAS library, and none is found.
    """
    if isinstance(y, Circuit) or (isinstance(y, str) and y in _encodings.NAMES):
        raise TypeError(f"the second argument is y; write encoding={y!r}")
    how = _circuit.chosen(_DEFAULT_ENCODING if encoding is None else encoding, options, weights)
    given = _circuit.take_weights(weights, stream)
    count = None if qubits is None else _encodings.checked_qubits(qubits)
    budget = None if memory_budget is None else _tables.whole_number("memory_budget", memory_budget)
    target = None if out is None else take_output(out, stream)
    if target is not None and len(target.shape) != 2:
        raise ValueError(f"out has the shape {tuple(target.shape)}, but fidelities have two axes")

    settings = _tables.settings_of(columns, exclude, nulls, header, decimal, None, None)
    has_choices = columns is not None or exclude is not None or nulls != "error"
    samples, names = [], []
    for data in [x] if y is None else [x, y]:
        if has_choices or _tables.is_table(data):
            source, chosen = _tables.open_source(data, settings)
            table = _core.read_table(source, chosen)
            names.append(table[0])
            samples.append(_tables.told(source, *table[1:]))
        else:
            samples.append(take_input(data, stream))
    if len(names) == 2 and columns is None:
        _core.require_same_columns(*names)
    if y is None and len(samples[0].shape) < 2:
        raise ValueError(_core.one_sample_complaint)
    if encoding is None:
        warnings.warn(
            f"using the {_DEFAULT_ENCODING} encoding; name one with encoding=", stacklevel=2
        )

    place = as_device(device)
    devices = [operand.device for operand in [*samples, target, given] if operand is not None]
    is_of_file = _tables.is_path(x) or _tables.is_path(y)
    if place is None and stream is None and is_of_file and all(d == "cpu" for d in devices):
        place = Device()
    queue = None if stream is None else as_stream(stream, place, *devices)
    name = None if dtype is None else _numpy.dtype_name(dtype)
    others = None if y is None else samples[1]
    _libraries.prefer_installed()
    kernel = _core.fidelity_kernel(
        samples[0], others, how, count, name, budget, place, queue, target, bool(wait), given
    )
    return result_in(out, kernel)
