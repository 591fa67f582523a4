"""What an Array leaves to NumPy: operators and methods, on its values on the host."""

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# None of these changes the array, which on a GPU would change only a copy.
_ATTRIBUTES = frozenset(
    {"T", "mT", "real", "imag", "flat", "item", "tolist", "tobytes", "astype", "view", "copy"}
    | {"reshape", "ravel", "flatten", "squeeze", "transpose", "swapaxes", "repeat", "take"}
    | {"all", "any", "min", "max", "argmin", "argmax", "argsort", "nonzero", "diagonal", "trace"}
    | {"sum", "prod", "mean", "std", "var", "cumsum", "cumprod", "dot", "round", "clip"}
    | {"conj", "conjugate"}
)

# These go by an array's class and ignore __array__. PennyLane dispatches through autoray.
_TAKE_ONLY_KNOWN_ARRAYS = ("qiskit", "pennylane", "autoray")


def _unary(function: Callable[[Any], Any]) -> Callable[["AsNumPy"], Any]:
    return lambda self: function(self._values())


def _binary(function: Callable[[Any, Any], Any]) -> Callable[["AsNumPy", Any], Any]:
    return lambda self, other: function(self._values(), _values_of(other))


def _arithmetic(name: str) -> tuple[Callable[["AsNumPy", Any], Any], ...]:
    """The operator, its reflection, and its form that assigns."""
    function, assigning = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")

    def in_place(self: "AsNumPy", other: Any) -> "AsNumPy":
        self._assign(assigning(self._values().copy(), _values_of(other)))
        return self

    return _binary(function), _binary(lambda own, other: function(other, own)), in_place


def _values_of(operand: Any) -> Any:
    return operand._values() if isinstance(operand, AsNumPy) else operand


class AsNumPy:
    """Gives NumPy's results, and raises what waiting does."""

    __slots__ = ()

    def _values(self) -> NDArray[Any]:
        """Read-only if they are a copy, since a write to that would be lost."""
        raise NotImplementedError

    def _assign(self, values: NDArray[Any]) -> None:
        raise NotImplementedError

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """isinstance() asks for this. Others hear the truth: JAX would fail on the disguise."""
        asker = sys._getframe(1).f_globals.get("__name__", "")
        return np.ndarray if asker.startswith(_TAKE_ONLY_KNOWN_ARRAYS) else type(self)

    def __getattr__(self, name: str) -> Any:
        if name in _ATTRIBUTES:
            return getattr(self._values(), name)
        raise AttributeError(f"this qferry.Array has no attribute {name!r}; try its numpy()")

    def __format__(self, spec: str) -> str:
        return format(self._values(), spec) if spec else str(self)

    def __contains__(self, value: Any) -> bool:
        return _values_of(value) in self._values()

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._values().item(), digits)

    __bool__, __int__ = _unary(bool), _unary(int)
    __float__, __complex__ = _unary(float), _unary(complex)
    __neg__, __pos__ = _unary(operator.neg), _unary(operator.pos)
    __abs__, __invert__ = _unary(abs), _unary(operator.invert)

    __eq__, __ne__ = _binary(operator.eq), _binary(operator.ne)
    __lt__, __le__ = _binary(operator.lt), _binary(operator.le)
    __gt__, __ge__ = _binary(operator.gt), _binary(operator.ge)
    __hash__ = object.__hash__

    __add__, __radd__, __iadd__ = _arithmetic("add")
    __sub__, __rsub__, __isub__ = _arithmetic("sub")
    __mul__, __rmul__, __imul__ = _arithmetic("mul")
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic("matmul")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic("truediv")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic("floordiv")
    __mod__, __rmod__, __imod__ = _arithmetic("mod")
    __pow__, __rpow__, __ipow__ = _arithmetic("pow")
    __and__, __rand__, __iand__ = _arithmetic("and")
    __or__, __ror__, __ior__ = _arithmetic("or")
    __xor__, __rxor__, __ixor__ = _arithmetic("xor")
