"""Circuits and measurements as PyTorch operators.

An operator takes only tensors and plain values, so a job travels as text. That also lets a compiled
or exported graph outlive its circuit. Here `x` has two axes, and `weights` one or two.
"""

import functools
import json
from typing import Any, NamedTuple

import torch

from qferry import _circuit, _core, _encodings
from qferry._measure import MAX_KEPT_SLOPES
from qferry._producers import take_input, take_output
from qferry._torch_operators import TAGS, is_capturing, named_encoding


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator, unused-ignore]
def text_of_circuit(stamp: str) -> str:
    """A line of JSON for its start, and then its gates."""
    circuit = _circuit.alive[stamp.partition(" ")[0]]
    settings = _encodings.settings_text(list(circuit._options.items()))
    return json.dumps([circuit._start, settings]) + "\n" + circuit._qasm_of_gates()


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator, unused-ignore]
def as_json(*values: Any) -> str:
    return json.dumps(values)


class _Job(NamedTuple):
    encoding: _core.Encoding
    measured: _core.Measured | None
    options: _core.MeasureOptions
    columns: int


@functools.lru_cache(maxsize=64)
def _encoding(text: str) -> tuple[_core.Encoding, int]:
    head, _, qasm = text.partition("\n")
    name, settings = json.loads(head)
    start = None if name is None else named_encoding(name, settings)
    if start is not None and not qasm:
        return start, 0
    circuit = _core.Circuit.from_qasm(qasm, "x", start)
    return _core.encoding_of_circuit(circuit), circuit.qubit_count


@functools.lru_cache(maxsize=64)
def _job(text: str, readout: str, is_double: bool) -> _Job:
    encoding, own_qubits = _encoding(text)
    kind, what, qubits, budget = json.loads(readout)
    options = _core.MeasureOptions(qubits, "float64" if is_double else "float32", budget)
    if kind == "expectation":
        return _Job(encoding, _core.Measured.observables(what), options, len(what))
    count = own_qubits if kind == "states" else len(what)
    if count > 53:
        raise ValueError(f"the {kind} of {count} qubits are too large")
    return _Job(
        encoding, None if kind == "states" else _core.Measured.outcomes(what), options, 2**count
    )


def _is_double(dtype: torch.dtype) -> bool:
    return dtype in (torch.float64, torch.complex128)


def _operand(tensor: torch.Tensor) -> _core.Operand:
    return take_input(tensor.detach() if tensor.requires_grad else tensor, None)


def _empty_results(
    x: torch.Tensor,
    weights: torch.Tensor | None,
    text: str,
    readout: str,
    dtype: torch.dtype,
    wait: bool,
) -> torch.Tensor:
    return x.new_empty((x.shape[0], _job(text, readout, _is_double(dtype)).columns), dtype=dtype)


def _run(
    x: torch.Tensor,
    weights: torch.Tensor | None,
    text: str,
    readout: str,
    dtype: torch.dtype,
    wait: bool,
) -> torch.Tensor:
    job = _job(text, readout, _is_double(dtype))
    results = x.new_empty((x.shape[0], job.columns), dtype=dtype)
    samples, out = _operand(x), take_output(results, None)
    given = None if weights is None else _operand(weights)
    wait = wait and not is_capturing(x)
    if job.measured is None:
        _core.encode(samples, job.encoding, None, None, None, None, out, wait, given)
    else:
        _core.measure(
            samples, given, job.encoding, job.measured, job.options, None, None, out, wait
        )
    return results


Three = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


def _empty_vjp(
    x: torch.Tensor,
    weights: torch.Tensor | None,
    cotangents: torch.Tensor,
    text: str,
    readout: str,
    wanted: str,
    wait: bool,
) -> Three:
    """`wanted` has v for the values, x, w, and r for each row's own w. The rest have no columns."""
    rows = x.shape[0]
    real = torch.float64 if _is_double(cotangents.dtype) else torch.float32
    count = weights.shape[-1] if weights is not None and "w" in wanted else 0
    is_by_row = "r" in wanted or (weights is not None and weights.dim() == 2)
    # Slopes are summed over the rows, and a GPU writes and sums them fastest by column.
    strides = (1, rows) if "v" in wanted else (count, 1)
    return (
        x.new_empty(cotangents.shape if "v" in wanted else (rows, 0), dtype=real),
        x.new_empty(
            x.shape if "x" in wanted else (rows, 0), dtype=torch.promote_types(x.dtype, real)
        ),
        x.new_empty_strided((rows, count), strides, dtype=real)
        if is_by_row
        else x.new_empty(count, dtype=real),
    )


def _vjp(
    x: torch.Tensor,
    weights: torch.Tensor | None,
    cotangents: torch.Tensor,
    text: str,
    readout: str,
    wanted: str,
    wait: bool,
) -> Three:
    job = _job(text, readout, _is_double(cotangents.dtype))
    results = _empty_vjp(x, weights, cotangents, text, readout, wanted, wait)
    values, of_x, of_weights = (
        take_output(tensor, None) if letter in wanted else None
        for tensor, letter in zip(results, "vxw", strict=True)
    )
    inputs = _operand(x), None if weights is None else _operand(weights), _operand(cotangents)
    how = job.encoding, job.measured, job.options
    _core.write_vjp(*inputs, *how, of_x, of_weights, values, wait and not is_capturing(x))
    return results


run = torch.library.custom_op("qferry::circuit", _run, mutates_args=(), **TAGS)
run.register_fake(_empty_results)
vjp = torch.library.custom_op("qferry::circuit_vjp", _vjp, mutates_args=(), **TAGS)
vjp.register_fake(_empty_vjp)


def _as_rows(size: int, dims: Any, x: torch.Tensor, weights: Any, *more: torch.Tensor) -> list[Any]:
    """Under vmap, the batch becomes more rows."""
    rows = x.shape[1 if dims[0] == 0 else 0]

    def flat(tensor: torch.Tensor, dim: int | None) -> torch.Tensor:
        tensor = tensor[None] if dim is None else tensor.movedim(dim, 0)
        tensor = tensor[:, None] if tensor.dim() == 2 else tensor
        return tensor.expand(size, rows, -1).flatten(0, 1)

    is_shared = weights is None or (dims[1] is None and weights.dim() == 1)
    others = [flat(tensor, dim) for tensor, dim in zip(more, dims[2:], strict=False)]
    return [rows, flat(x, dims[0]), weights if is_shared else flat(weights, dims[1]), *others]


def _run_batch(info: Any, dims: Any, x: torch.Tensor, weights: Any, *rest: Any) -> tuple[Any, int]:
    rows, *tensors = _as_rows(info.batch_size, dims, x, weights)
    return run(*tensors, *rest).unflatten(0, (info.batch_size, rows)), 0


def _vjp_batch(
    info: Any, dims: Any, x: torch.Tensor, weights: Any, cotangents: torch.Tensor, *rest: Any
) -> tuple[Any, Any]:
    text, readout, wanted, wait = rest
    rows, *tensors = _as_rows(info.batch_size, dims, x, weights, cotangents)
    found = vjp(*tensors, text, readout, wanted + "r", wait)
    values, of_x, of_weights = (each.unflatten(0, (info.batch_size, rows)) for each in found)
    is_by_row = "r" in wanted or (
        weights is not None and weights.dim() - (dims[1] is not None) == 2
    )
    return (values, of_x, of_weights if is_by_row else of_weights.sum(1)), (0, 0, 0)


if hasattr(run, "register_vmap"):  # before PyTorch 2.5, vmap loops
    run.register_vmap(_run_batch)
    vjp.register_vmap(_vjp_batch)


def _is_eager(*tensors: Any) -> bool:
    """Whether nothing traces or transforms the call, which then spares PyTorch's dispatcher."""
    if (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch._C._len_torch_dispatch_stack()
    ):
        return False
    return not torch._C._are_functorch_transforms_active() and all(
        type(each) in (torch.Tensor, torch.nn.Parameter) and not each.is_meta
        for each in tensors
        if each is not None
    )


class _Gradients(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    generate_vmap_rule = True

    @staticmethod
    def forward(
        x: Any, weights: Any, cotangents: Any, text: str, readout: str, wait: bool, wanted: str
    ) -> Any:
        call = _vjp if _is_eager(x, weights, cotangents) else vjp
        return call(x, weights, cotangents, text, readout, wanted, wait)[1:]

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        """There is nothing to keep."""

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor) -> None:
        raise NotImplementedError("qferry.torch has no second derivative")


@functools.cache
def _one(device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    """Copied from the host, so it is there for every stream on return."""
    return torch.tensor([[1]], dtype=dtype, device=device)


class _Results(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """With `slopes`, the one run gives each row's gradients too, and backward only scales them."""

    generate_vmap_rule = True

    @staticmethod
    def forward(
        x: Any, weights: Any, text: str, readout: str, dtype: torch.dtype, wait: bool, slopes: str
    ) -> Any:
        if not slopes:
            return (run(x, weights, text, readout, dtype, wait),)
        ones = torch.ones((x.shape[0], 1), dtype=dtype, device=x.device)
        return vjp(x, weights, ones, text, readout, f"vr{slopes}", wait)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.save_for_backward(*inputs[:2], *output[1:])
        ctx.mark_non_differentiable(*output[1:])
        ctx.set_materialize_grads(False)
        ctx.text, ctx.readout, _, ctx.wait, _ = inputs[2:]

    @staticmethod
    def backward(ctx: Any, cotangents: Any, *unused: Any) -> tuple[torch.Tensor | None, ...]:
        if cotangents is None:
            return (None,) * 7
        x, weights, *slopes = ctx.saved_tensors
        wanted = "x" * ctx.needs_input_grad[0] + "w" * ctx.needs_input_grad[1]
        given = x, weights, cotangents, ctx.text, ctx.readout, ctx.wait, wanted
        # Only a backward pass that is itself recorded needs the refusal of a second derivative.
        if torch.is_grad_enabled():
            of_x, of_weights = _Gradients.apply(*given)
        elif not slopes:
            of_x, of_weights = _Gradients.forward(*given)
        else:
            of_x = cotangents * slopes[0] if "x" in wanted else None
            of_weights = (
                (cotangents * slopes[1]).sum_to_size(weights.shape) if "w" in wanted else None
            )
        return (
            of_x.to(x.dtype) if "x" in wanted else None,
            of_weights.to(weights.dtype) if "w" in wanted else None,
            *(None,) * 5,
        )


class _EagerResults(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """The same in PyTorch's older form, which costs a small step much less but cannot be traced."""

    @staticmethod
    def forward(ctx: Any, x: Any, weights: Any, *how: Any) -> Any:
        ctx.text, ctx.readout, dtype, ctx.wait, slopes = how
        if not slopes:
            ctx.save_for_backward(x, weights)
            return _run(x, weights, *how[:-1])
        one = x.new_ones((1, 1), dtype=dtype) if is_capturing(x) else _one(x.device, dtype)
        ones = one.expand(x.shape[0], 1)
        values, *kept = _vjp(x, weights, ones, ctx.text, ctx.readout, f"vr{slopes}", ctx.wait)
        ctx.save_for_backward(x, weights, *kept)
        return values

    backward = staticmethod(_Results.backward)


def results(
    x: torch.Tensor,
    weights: torch.Tensor | None,
    text: str,
    readout: str,
    dtype: torch.dtype,
    wait: bool,
    is_one_value: bool,
) -> torch.Tensor:
    slopes = ""
    count = x.shape[1] + (0 if weights is None else weights.shape[-1])
    if is_one_value and torch.is_grad_enabled() and x.shape[0] * count <= MAX_KEPT_SLOPES:
        slopes = "x" * x.requires_grad + "w" * (weights is not None and weights.requires_grad)
    if _is_eager(x, weights):
        return _EagerResults.apply(x, weights, text, readout, dtype, wait, slopes)
    return _Results.apply(x, weights, text, readout, dtype, wait, slopes)[0]
