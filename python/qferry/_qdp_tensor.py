"""The results of qferry.qdp."""

import importlib
from typing import Any

from qferry._array import Array


class QuantumTensor(Array):
    """A `qferry.Array`, which unlike QDP's may be exported more than once."""

    __module__ = "qferry.qdp"
    __slots__ = ()

    def to_torch(self) -> Any:
        """Share it as a PyTorch tensor."""
        return importlib.import_module("torch").from_dlpack(self)
