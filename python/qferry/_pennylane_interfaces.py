"""Our calls on the arrays of each of PennyLane's interfaces, differentiable in its own way."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import autograd.extend
import autograd.numpy
import numpy as np
import pennylane as qml

import qferry
from qferry._circuit import Circuit
from qferry._core import Device


class Interface:
    """For NumPy, and for PennyLane's own autograd."""

    library: Any = autograd.numpy

    def __init__(self, values: Sequence[Any], device: Device | None, real: str) -> None:
        self._device, self._real = device, real

    def of(self, value: Any) -> Any:
        """As an array that the calls take."""
        # PennyLane's subclass of ndarray would pass its requires_grad on to the results.
        return np.asarray(value) if isinstance(value, np.ndarray) else value

    def stack(self, values: list[Any], are_plain: bool, axis: int) -> Any:
        if are_plain:
            return self.of(np.stack([np.asarray(each) for each in values], axis) * 1.0)
        return self.library.stack([self.of(each) for each in values], axis)

    def join(self, parts: list[Any]) -> Any:
        return parts[0] if len(parts) == 1 else self.library.concatenate(parts, -1)

    def columns(self, values: Any) -> Any:
        return self.library.moveaxis(values, -1, 0)

    def call(self, name: str, x: Any, circuit: Circuit, weights: Any, *what: Any) -> Any:
        """`name` is encode, expectation or probabilities."""
        dtype = np.promote_types(self._real, np.complex64) if name == "encode" else self._real
        return _results(x, weights, name, circuit, what, dtype, self._device)


@autograd.extend.primitive  # type: ignore[untyped-decorator]
def _results(
    x: Any, weights: Any, name: str, circuit: Circuit, what: Any, dtype: Any, device: Any
) -> Any:
    call = getattr(qferry, name)
    return call(x, circuit, *what, weights=weights, dtype=dtype, device=device).numpy()


@autograd.extend.primitive  # type: ignore[untyped-decorator]
def _gradients(
    cotangents: Any,
    of_x: bool,
    x: Any,
    weights: Any,
    name: str,
    circuit: Circuit,
    what: Any,
    dtype: Any,
    device: Any,
) -> Any:
    call = getattr(qferry, name + "_vjp")
    more = {} if name == "encode" else {"dtype": dtype}
    # Its complex cotangents are the conjugates of ours.
    given = np.conj(cotangents).astype(dtype)
    found = call(x, circuit, *what, given, weights=weights, of_x=of_x, device=device, **more)
    return found.x.numpy().conj() if of_x else None, found.weights.numpy()


def _backward(
    wanted: tuple[int, ...], results: Any, given: tuple[Any, ...], keywords: Any
) -> Callable[[Any], list[Any]]:
    def gradients(cotangents: Any) -> list[Any]:
        found = _gradients(cotangents, 0 in wanted, *given)
        return [found[index] for index in wanted]

    return gradients


def _refuse_second(*given: Any) -> None:
    raise NotImplementedError("a second derivative with qferry needs max_diff=2 in the QNode")


autograd.extend.defvjp_argnums(_results, _backward)
autograd.extend.defvjp_argnums(_gradients, _refuse_second)


class _Torch(Interface):
    def __init__(self, values: Sequence[Any], device: Device | None, real: str) -> None:
        self.library = torch = importlib.import_module("torch")
        places = [each.device for each in values if isinstance(each, torch.Tensor)]
        self._home = next((place for place in places if place.type != "cpu"), places[0])
        # PyTorch calls AMD's GPUs cuda too.
        self._place = self._home if device is None else device.name.replace("hip", "cuda")
        self._dtype = getattr(torch, real)

    def of(self, value: Any) -> Any:
        is_tensor = isinstance(value, self.library.Tensor)
        return (value if is_tensor else self.library.tensor(np.asarray(value))).to(self._place)

    def call(self, name: str, x: Any, circuit: Circuit, weights: Any, *what: Any) -> Any:
        call = getattr(importlib.import_module("qferry.torch"), name)
        dtype = self._dtype.to_complex() if name == "encode" else self._dtype
        return call(x, circuit, *what, weights=weights, dtype=dtype).to(self._home)


class _Jax(Interface):
    def __init__(self, values: Sequence[Any], device: Device | None, real: str) -> None:
        jax = importlib.import_module("jax")
        self.library, self._real = jax.numpy, jax.dtypes.canonicalize_dtype(real)
        if device is not None and (device == "cpu") != (jax.default_backend() == "cpu"):
            raise qml.exceptions.DeviceError(
                f"JAX chooses where its arrays are, and works on the {jax.default_backend()}; "
                f"leave device='{device.name}' out"
            )

    def of(self, value: Any) -> Any:
        return self.library.asarray(value)

    def call(self, name: str, x: Any, circuit: Circuit, weights: Any, *what: Any) -> Any:
        call = getattr(importlib.import_module("qferry.jax"), name)
        dtype = np.promote_types(self._real, np.complex64) if name == "encode" else self._real
        return call(x, circuit, *what, weights=weights, dtype=dtype)


def interface_for(values: Sequence[Any], device: Device | None, real: str) -> Interface:
    name = qml.math.get_interface(*{type(each): each for each in values}.values())
    kinds = {"numpy": Interface, "autograd": Interface, "torch": _Torch, "jax": _Jax}
    if name not in kinds and name != "scipy":
        raise qml.exceptions.DeviceError(f"the {name} interface is not supported with qferry")
    return kinds.get(name, Interface)(values, device, real)
