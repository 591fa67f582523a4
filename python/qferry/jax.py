"""qferry with JAX, which only this module imports.

XLA runs these calls on its own stream, under `jit`, `grad` and `vmap`. They never raise for a bad
row, whose results are NaN. They have no forward mode and no second derivative.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qferry import _calls, _core, _encodings, _measure, _numpy
from qferry._circuit import Circuit
from qferry._gates import Qubits, qubit_list
from qferry._measure import MAX_KEPT_SLOPES, Observables, plain_observables

__all__ = ["encode", "expectation", "probabilities"]

_TARGET = "qferry"
for _platform in "cpu", "CUDA", "ROCM":
    jax.ffi.register_ffi_target(_TARGET, _core.xla_handler(_platform != "cpu"), _platform)


def encode(
    x: Any,
    encoding: str | Circuit = "amplitude",
    qubits: int | None = None,
    *,
    weights: Any = None,
    dtype: Any = None,
    **options: Any,
) -> Any:
    """`qferry.encode`, differentiable in `x` and `weights`. There is no gradient for "basis"."""
    return _results(x, encoding, "states", [], weights, qubits, dtype, None, options)


def expectation(
    x: Any,
    encoding: str | Circuit,
    observables: Observables,
    *,
    weights: Any = None,
    qubits: int | None = None,
    dtype: Any = None,
    memory_budget: int | None = None,
    **options: Any,
) -> Any:
    """`qferry.expectation`, like `encode`."""
    what = plain_observables(observables)
    return _results(
        x, encoding, "expectation", what, weights, qubits, dtype, memory_budget, options
    )


def probabilities(
    x: Any,
    encoding: str | Circuit,
    measured: Qubits,
    *,
    weights: Any = None,
    qubits: int | None = None,
    dtype: Any = None,
    memory_budget: int | None = None,
    **options: Any,
) -> Any:
    """`qferry.probabilities`, like `encode`."""
    what = qubit_list(measured)
    return _results(
        x, encoding, "probabilities", what, weights, qubits, dtype, memory_budget, options
    )


class _Job(NamedTuple):
    """What python/src/xla_handler.cpp reads."""

    kind: str
    name: str
    settings: str
    gates: str
    measured: str
    qubits: str
    memory_budget: str
    dtype: str
    columns: int


def _line_of(measured: int | str | list[tuple[str, float]]) -> str:
    if isinstance(measured, list):
        measured = " + ".join(f"{weight!r} {word}" for word, weight in measured) or "0"
    return " ".join(str(measured).split())


def _results(
    x: Any,
    encoding: str | Circuit,
    kind: str,
    what: list[Any],
    weights: Any,
    qubits: int | None,
    dtype: Any,
    memory_budget: int | None,
    options: dict[str, Any],
) -> Any:
    w = jnp.zeros(0, jnp.float32) if weights is None else jnp.asarray(weights)
    if w.ndim not in (1, 2):
        raise ValueError(f"weights are [weights] or [rows, weights], not {w.shape}")
    x = jnp.zeros((*w.shape[:-1], 0), jnp.float32) if x is None else jnp.asarray(x)
    if x.ndim == 0:
        raise ValueError("a sample has at least one axis")
    rows = x[None] if x.ndim == 1 else jax.lax.collapse(x, 1)
    if w.ndim == 2 and len(w) not in (1, len(rows)):
        raise ValueError(f"the samples have {len(rows)} rows but the weights have {len(w)}")

    # A call on no rows raises what is wrong now, and tells the results' width and type.
    empty = np.zeros((0, rows.shape[1]), rows.dtype)
    given = {**options, "qubits": qubits, "dtype": dtype}
    given["weights"] = None if weights is None else np.zeros(w.shape[-1], w.dtype)
    if kind == "states":
        trial = _calls.encode(empty, encoding, **given)
    else:
        theirs = [dict(each) if isinstance(each, list) else each for each in what]
        trial = getattr(_measure, kind)(
            empty, encoding, theirs, memory_budget=memory_budget, **given
        )
    if jax.dtypes.canonicalize_dtype(trial.dtype) != trial.dtype:
        raise ValueError(f"JAX has {trial.dtype} only with jax_enable_x64")

    name, gates = encoding, ""
    if isinstance(encoding, Circuit):
        name, options, gates = encoding._start or "", encoding._options, encoding._qasm_of_gates()
    job = _Job(
        kind,
        str(name),
        _encodings.settings_text(_encodings.values_of(options)),
        gates,
        "\n".join(map(_line_of, what)),
        "" if qubits is None else str(qubits),
        "" if memory_budget is None else str(memory_budget),
        _numpy.dtype_name(trial.dtype),
        trial.shape[1],
    )
    found = _compiled(job, rows, jnp.atleast_2d(w))
    return found[0] if x.ndim == 1 else found


def _call(job: _Job, wanted: str, *matrices: Any) -> Any:
    """Of the samples, the weights and any cotangents, it gives the values and two gradients.

    `wanted` has v for the values, x, w, and r for each row's own w. The rest have no columns.
    """

    @jax.custom_batching.custom_vmap  # type: ignore[untyped-decorator, unused-ignore]
    def call(x: Any, w: Any, *cotangents: Any) -> Any:
        real = jnp.finfo(job.dtype).dtype
        results = [
            ((len(x), job.columns * ("v" in wanted)), job.dtype),
            ((len(x), x.shape[1] * ("x" in wanted)), jnp.promote_types(x.dtype, real)),
            ((len(x if "r" in wanted else w), w.shape[1] * ("w" in wanted)), real),
        ]
        shapes = [jax.ShapeDtypeStruct(*each) for each in results]
        texts = {name: str(value) for name, value in job._asdict().items()}
        return tuple(jax.ffi.ffi_call(_TARGET, shapes)(x, w, *cotangents, wanted=wanted, **texts))

    @call.def_vmap  # type: ignore[untyped-decorator, unused-ignore]
    def as_more_rows(size: int, are_batched: list[bool], *given: Any) -> Any:
        rows = given[0].shape[-2]
        flat = [
            jax.lax.collapse(jnp.broadcast_to(each, (size, rows, each.shape[-1])), 0, 2)
            for each in given
        ]
        is_shared = given[1].shape[-2] == 1
        if is_shared and not are_batched[1]:
            flat[1] = given[1]
        values, of_x, of_w = (
            each.reshape(size, rows, each.shape[1]) for each in _call(job, wanted + "r", *flat)
        )
        if is_shared and "r" not in wanted:
            of_w = of_w.sum(1, keepdims=True)
        return (values, of_x, of_w), (True, True, True)

    last = jax.custom_jvp(lambda *given: call(*given))

    @last.defjvp  # type: ignore[untyped-decorator, unused-ignore]
    def refuse(*given: Any) -> None:
        raise NotImplementedError(
            "qferry.jax has no second derivative; PennyLane has, with max_diff=2"
        )

    return last(*matrices)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _values(job: _Job, x: Any, w: Any) -> Any:
    return _call(job, "v", x, w)[0]


@functools.partial(
    jax.tree_util.register_dataclass, data_fields=["x", "w", "slopes"], meta_fields=["wanted"]
)
@dataclasses.dataclass
class _Kept:
    """With one observable, the forward call gives each row's gradients, as its `slopes`."""

    x: Any
    w: Any
    wanted: str
    slopes: Any = None


def _forward(job: _Job, x: Any, w: Any) -> tuple[Any, _Kept]:
    wanted = "x" * _is_wanted(x) + "w" * _is_wanted(w)
    kept = _Kept(x.value, w.value, wanted)
    rows, count = len(kept.x), kept.x.shape[1] + kept.w.shape[1]
    if not wanted or job.kind != "expectation" or job.columns > 1 or rows * count > MAX_KEPT_SLOPES:
        return _call(job, "v", kept.x, kept.w)[0], kept
    values, *kept.slopes = _call(job, "vr" + wanted, kept.x, kept.w, jnp.ones((rows, 1), job.dtype))
    return values, kept


def _is_wanted(primal: Any) -> bool:
    return bool(
        primal.perturbed and primal.value.size and jnp.issubdtype(primal.value.dtype, jnp.inexact)
    )


def _backward(job: _Job, kept: _Kept, cotangents: Any) -> tuple[Any, Any]:
    if not kept.wanted or isinstance(cotangents, jax.custom_derivatives.SymbolicZero):
        return None, None
    # JAX's complex cotangents are the conjugates of ours.
    if kept.slopes is None:
        _, of_x, of_w = _call(job, kept.wanted, kept.x, kept.w, cotangents.conj())
    else:
        of_x, of_w = (cotangents * each for each in kept.slopes)
        of_w = of_w.sum(0, keepdims=True) if len(kept.w) == 1 else of_w
    return (
        of_x.conj().astype(kept.x.dtype) if "x" in kept.wanted else None,
        of_w.astype(kept.w.dtype) if "w" in kept.wanted else None,
    )


_values.defvjp(_forward, _backward, symbolic_zeros=True)
_compiled = jax.jit(_values, static_argnums=0)
