"""The results and the errors of qferry.qdp."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

from qferry._array import Array


class QuantumTensor(Array):
    """A `qferry.Array`, which unlike QDP's may be exported more than once."""

    __module__ = "qferry.qdp"
    __slots__ = ()

    def to_torch(self) -> Any:
        """Share it as a PyTorch tensor."""
        return importlib.import_module("torch").from_dlpack(self)


class _RefusedValueError(RuntimeError, ValueError):
    """QDP's scripts catch RuntimeError."""


class _RefusedTypeError(RuntimeError, TypeError):
    """Likewise."""


@contextlib.contextmanager
def as_runtime_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, BufferError) as error:
        raise _RefusedValueError(str(error)) from error
    except TypeError as error:
        raise _RefusedTypeError(str(error)) from error
