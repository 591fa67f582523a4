"""Encoding and its gradient as PyTorch operators, which torch.compile treats as opaque."""

import functools
import inspect
import math
from typing import Any

import torch

from qferry import _core, _numpy
from qferry._producers import take_input, take_output


@functools.lru_cache(maxsize=256)
def named_encoding(name: str, settings: str) -> _core.Encoding:
    """An operator takes no list of mixed types, so `settings` has a line of text for each."""
    parts = (line.partition("=") for line in settings.splitlines())
    return _core.Encoding(name, [(option, text) for option, _, text in parts])


def is_capturing(x: torch.Tensor) -> bool:
    return bool(x.is_cuda and torch.cuda.is_current_stream_capturing())


def _empty_states(
    x: torch.Tensor,
    name: str,
    settings: str,
    qubits: int | None,
    dtype: torch.dtype | None,
    wait: bool,
) -> torch.Tensor:
    if x.dim() == 0:
        raise ValueError("a sample has at least one axis")
    leading = 1 if x.dim() > 1 else 0
    count, precision = _core.plan_states(
        named_encoding(name, settings),
        _numpy.dtype_name(x.dtype),
        math.prod(map(int, x.shape[leading:])),
        qubits,
        None if dtype is None else _numpy.dtype_name(dtype),
    )
    return x.new_empty((*x.shape[:leading], 1 << count), dtype=getattr(torch, precision))


def _encode(
    x: torch.Tensor,
    name: str,
    settings: str,
    qubits: int | None,
    dtype: torch.dtype | None,
    wait: bool,
) -> torch.Tensor:
    states = _empty_states(x, name, settings, qubits, dtype, wait)
    samples, out = take_input(x.detach(), None), take_output(states, None)
    wait = wait and not is_capturing(x)
    _core.encode(samples, named_encoding(name, settings), None, None, None, None, out, wait, None)
    return states


def _empty_gradients(
    x: torch.Tensor, cotangents: torch.Tensor, name: str, settings: str
) -> torch.Tensor:
    return x.new_empty(x.shape, dtype=torch.promote_types(x.dtype, torch.float32))


def _encode_vjp(
    x: torch.Tensor, cotangents: torch.Tensor, name: str, settings: str
) -> torch.Tensor:
    gradients = _empty_gradients(x, cotangents, name, settings)
    inputs = take_input(x.detach(), None), None, take_input(cotangents.detach(), None)
    how = named_encoding(name, settings), None, _core.MeasureOptions(None, None, None)
    _core.write_vjp(*inputs, *how, take_output(gradients, None), None, None, False)
    return gradients


# These may wait, or have a graph allocate for itself. torch.compile's graphs allow neither.
TAGS = {"tags": (torch.Tag.cudagraph_unsafe,)} if hasattr(torch.Tag, "cudagraph_unsafe") else {}
encode = torch.library.custom_op("qferry::encode", _encode, mutates_args=(), **TAGS)
encode.register_fake(_empty_states)
encode_vjp = torch.library.custom_op("qferry::encode_vjp", _encode_vjp, mutates_args=(), **TAGS)
encode_vjp.register_fake(_empty_gradients)


class _Gradient(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    generate_vmap_rule = True

    @staticmethod
    def forward(x: torch.Tensor, cotangents: torch.Tensor, name: str, settings: str) -> Any:
        return encode_vjp(x, cotangents, name, settings).to(x.dtype)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        """There is nothing to keep."""

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor) -> None:
        raise NotImplementedError("qferry.torch.encode has no second derivative")


class Encode(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """The bare operator would fail under torch.func.grad, and give forward mode zeros."""

    generate_vmap_rule = True

    @staticmethod
    def forward(
        x: torch.Tensor,
        name: str,
        settings: str,
        qubits: int | None,
        dtype: torch.dtype | None,
        wait: bool,
    ) -> Any:
        return encode(x, name, settings, qubits, dtype, wait)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        ctx.save_for_backward(inputs[0])
        ctx.encoding = inputs[1:3]

    @staticmethod
    def backward(ctx: Any, cotangents: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        (x,) = ctx.saved_tensors
        # Only a backward pass that is itself recorded needs the refusal of a second derivative.
        gradient = _Gradient.apply if torch.is_grad_enabled() else _Gradient.forward
        return gradient(x, cotangents, *ctx.encoding), None, None, None, None, None


# PyTorch asks for the signature in every call, and this spares it working that out.
Encode.forward.__signature__ = inspect.signature(Encode.forward)  # type: ignore[attr-defined]
encode.register_autograd(Encode.backward, setup_context=Encode.setup_context)
