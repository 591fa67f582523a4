"""Measurements of encoded rows, and the vector-Jacobian products."""

import numbers
import secrets
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

from qferry import _circuit, _core, _encodings, _numpy, _tables
from qferry._array import Array, result_in
from qferry._circuit import Circuit
from qferry._core import Device, Measured, Operand
from qferry._gates import Qubits, qubit_list
from qferry._producers import refuse_gradient, take_input, take_output
from qferry._streams import DeviceLike, StreamLike, as_device, as_stream
from qferry._tables import Columns, Nulls

Observable: TypeAlias = str | Mapping[str, float]
Observables: TypeAlias = Observable | Iterable[Observable]
PlainObservables: TypeAlias = list[str | list[tuple[str, float]]]

MAX_KEPT_SLOPES = 1 << 25
"""With one observable, a framework's forward call keeps up to so many of the rows' derivatives."""


def plain_observables(observables: Observables) -> PlainObservables:
    """torch.compile traces this, so it is plain Python."""
    plain: PlainObservables = []
    for each in [observables] if isinstance(observables, str | Mapping) else observables:
        if isinstance(each, str):
            plain.append(each)
        elif isinstance(each, Mapping):
            plain.append([_term(word, weight) for word, weight in each.items()])
        else:
            raise TypeError(
                f"an observable is like 'Z0 X1' or {{'Z0': 0.5, 'X1': 1}}, not {each!r:.40}"
            )
    return plain


def _term(word: object, weight: object) -> tuple[str, float]:
    if not isinstance(word, str) or not isinstance(weight, float | int | numbers.Real):
        raise TypeError(f"a term is a word and a real number, not {word!r:.40} and {weight!r:.40}")
    return word, float(weight)


class _Call:
    """The arguments that all these calls share, as the library takes them."""

    def __init__(
        self,
        x: Any,
        encoding: str | Circuit,
        weights: Any,
        other: Operand | None,
        *,
        qubits: SupportsIndex | None = None,
        dtype: Any = None,
        device: DeviceLike | None = None,
        stream: StreamLike | None = None,
        wait: bool = True,
        memory_budget: SupportsIndex | None = None,
        columns: Columns = None,
        exclude: Columns = None,
        nulls: Nulls = "error",
        header: bool | None = None,
        decimal: str | None = None,
        **options: Any,
    ) -> None:
        self.encoding = _circuit.chosen(encoding, options, weights)
        for given in (x, weights):
            refuse_gradient(given, ", or use qferry.torch")
        self.weights = _circuit.take_weights(weights, stream)
        if x is None:
            self.samples = _circuit.no_features(self.weights)
        elif columns is not None or exclude is not None or nulls != "error" or _tables.is_table(x):
            settings = _tables.settings_of(columns, exclude, nulls, header, decimal, None, None)
            source, settings = _tables.open_source(x, settings)
            self.samples = _tables.told(source, *_core.read_table(source, settings)[1:])
        else:
            self.samples = take_input(x, stream)
        self.options = _core.MeasureOptions(
            None if qubits is None else _encodings.checked_qubits(qubits),
            None if dtype is None else _numpy.dtype_name(dtype),
            None if memory_budget is None else _tables.whole_number("memory_budget", memory_budget),
        )
        self.device, self.wait = as_device(device), bool(wait)
        devices = [each.device for each in (self.samples, self.weights, other) if each is not None]
        is_of_file = _tables.is_path(x) and all(each == "cpu" for each in devices)
        if device is None and stream is None and is_of_file:
            self.device = Device()
        self.stream = None if stream is None else as_stream(stream, self.device, *devices)


def _measure(
    x: Any, encoding: str | Circuit, measured: Measured, weights: Any, out: Any, /, **more: Any
) -> Array:
    target = None if out is None else take_output(out, more.get("stream"))
    call = _Call(x, encoding, weights, target, **more)
    given = call.samples, call.weights, call.encoding, measured, call.options
    return result_in(out, _core.measure(*given, call.device, call.stream, target, call.wait))


def expectation(
    x: Any,
    encoding: str | Circuit,
    observables: Observables,
    *,
    weights: Any = None,
    out: Any = None,
    **more: Any,
) -> Array:
    """Give `<state|O|state>` for each row and observable, as `[rows, observables]`.

    Only the qubits and gates that can affect an observable are simulated, a run of rows at a time.

    Args:
        x: As in `encode`, or None for a circuit without features.
        encoding: A circuit, or the name of an encoding.
        observables: Each is a word such as "X1 Y2", or a weighted sum such as
            `{"Z0": 0.5, "Z1 Z2": 1}` or "0.5 Z0 + Z1 Z2". Qubit k is bit k of the index.
        weights: `[weights]`, shared by the rows, or `[rows, weights]`.
        more: The other arguments of `encode`, and `memory_budget`: the bytes for the rows that are
            in work at once, by default 512 MiB on a GPU and 32 MiB on the CPU. `dtype` is float32
            or float64, which is the default if `x` or `weights` is of double precision.

    Raises:
        BadRow: A row holds NaN or infinity, or makes an angle that is not finite.
    """
    measured = Measured.observables(plain_observables(observables))
    return _measure(x, encoding, measured, weights, out, **more)


def probabilities(
    x: Any,
    encoding: str | Circuit,
    measured: Qubits,
    *,
    weights: Any = None,
    out: Any = None,
    **more: Any,
) -> Array:
    """Give the probability of each outcome of the `measured` qubits, as `[rows, 2**len(measured)]`.

    The first of them is bit 0 of an outcome. The other arguments are those of `expectation`.
    """
    return _measure(x, encoding, Measured.outcomes(qubit_list(measured)), weights, out, **more)


def sample(
    x: Any,
    encoding: str | Circuit,
    shots: SupportsIndex,
    *,
    seed: SupportsIndex | None = None,
    weights: Any = None,
    out: Any = None,
    **more: Any,
) -> Array:
    """Measure all qubits `shots` times for each row, giving `[rows, shots]` basis indices.

    A `seed` makes them repeat. The other arguments are those of `expectation`.
    """
    key = secrets.randbits(64) if seed is None else _tables.whole_number("seed", seed, 64)
    measured = Measured.shots(_tables.whole_number("shots", shots), key)
    return _measure(x, encoding, measured, weights, out, **more)


class Gradients(NamedTuple):
    """Of a loss. `x` is None if it was not wanted, or there are no samples or only basis states."""

    x: Array | None
    weights: Array


def _vjp(
    x: Any,
    encoding: str | Circuit,
    measured: Measured | None,
    cotangents: Any,
    weights: Any,
    per_row: bool,
    /,
    *,
    of_x: bool = True,
    **more: Any,
) -> Gradients:
    given = take_input(cotangents, more.get("stream"))
    call = _Call(x, encoding, weights, given, **more)
    axes = [0] if call.weights is None else call.weights.shape
    if per_row and len(call.samples.shape) > 1:
        axes = [call.samples.shape[0], axes[-1]]
    of_x = (
        of_x
        and x is not None
        and not (isinstance(encoding, Circuit) and encoding._start == "basis")
    )
    inputs = call.samples, call.weights, given, call.encoding, measured, call.options
    first, second = _core.vjp(*inputs, of_x, axes or [1], call.device, call.stream, call.wait)
    return Gradients(None if first is None else Array(first), Array(second))


def expectation_vjp(
    x: Any,
    encoding: str | Circuit,
    observables: Observables,
    cotangents: Any,
    *,
    weights: Any = None,
    per_row: bool = False,
    **more: Any,
) -> Gradients:
    """Give a loss's gradients in `x` and `weights`, from its gradient in `expectation`'s result.

    Args:
        per_row: Give each row's gradient in shared weights, and not their sum.
        more: The other arguments of `expectation`, and `of_x=False`, which leaves `x`'s out.
    """
    measured = Measured.observables(plain_observables(observables))
    return _vjp(x, encoding, measured, cotangents, weights, per_row, **more)


def probabilities_vjp(
    x: Any,
    encoding: str | Circuit,
    measured: Qubits,
    cotangents: Any,
    *,
    weights: Any = None,
    per_row: bool = False,
    **more: Any,
) -> Gradients:
    """As `expectation_vjp`, for `probabilities`."""
    outcomes = Measured.outcomes(qubit_list(measured))
    return _vjp(x, encoding, outcomes, cotangents, weights, per_row, **more)


def encode_vjp(
    x: Any,
    encoding: str | Circuit,
    cotangents: Any,
    *,
    weights: Any = None,
    per_row: bool = False,
    **more: Any,
) -> Gradients:
    """As `expectation_vjp`, for `encode`. As in PyTorch, a cotangent is dL/d(re) + i dL/d(im).

    The cotangents set the qubits and the precision.
    """
    for name in {"qubits", "dtype", "memory_budget"}.intersection(more):
        raise TypeError(f"encode_vjp takes no {name}")
    return _vjp(x, encoding, None, cotangents, weights, per_row, **more)
