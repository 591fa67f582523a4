"""The encodings as fast as we can make them under `jax.jit` and `torch.compile`.

Each is written once, for either library `xp`. A state is its real and its imaginary part, since
torch.compile generates no code for complex numbers. Nothing checks the input.
"""

import math
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # PyTorch needs the GPU's memory too
import jax

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_default_matmul_precision", "highest")  # as PyTorch: no TF32

Parts = tuple[Any, Any]
MAX_TABLE_QUBITS = 12  # up to here, all phases are one product of matrices


class Encodings:
    """The methods take rows, and use tables that were made beforehand."""

    def __init__(self, xp: Any, qubits: int, table: Callable[[Any], Any]) -> None:
        self.xp, self.qubits = xp, qubits
        half = (qubits + 1) // 2
        first, second = np.triu_indices(qubits, 1)
        self.first, self.second = table(first), table(second)
        bits = np.arange(1 << half)[:, None] >> np.arange(half) & 1
        self.low = table(bits * 1.0)
        self.high = table(bits[: 1 << qubits - half, : qubits - half] * 1.0)
        columns = np.diag(np.arange(qubits))
        columns[second, first] = qubits + np.arange(len(first))
        self.columns, self.triangle = table(columns), table(np.tri(qubits))
        eye = np.eye(qubits)
        self.members = table(eye[first] + eye[second])
        if qubits <= MAX_TABLE_QUBITS:
            bits = np.arange(1 << qubits) >> np.arange(qubits)[:, None] & 1
            self.terms = table(np.vstack([bits, bits[first] * bits[second]]) * 1.0)
        # A transform of up to six qubits is one product of matrices.
        self.hadamards = []
        for group in np.array_split(np.arange(qubits), math.ceil(qubits / 6)):
            bits = np.arange(1 << len(group))[:, None] >> np.arange(len(group)) & 1
            self.hadamards.append(table((-1.0) ** (bits @ bits.T)))

    def amplitude(self, x: Any) -> Parts:
        return x / self.xp.sqrt((x * x).sum(1))[:, None], self.xp.zeros_like(x)

    def angle(self, x: Any) -> Parts:
        def product(angles: Any, bits: Any) -> Any:
            cos, sin = self.xp.cos(angles)[:, None], self.xp.sin(angles)[:, None]
            return self.xp.where(bits == 1, sin, cos).prod(2)

        half = self.low.shape[1]
        low, high = product(x[:, :half], self.low), product(x[:, half:], self.high)
        real = (high[:, :, None] * low[:, None, :]).reshape(len(x), -1)
        return real, self.xp.zeros_like(real)

    def iqp(self, x: Any) -> Parts:
        re, im = self._transform(self._layer(x, 0.5**self.qubits))
        return re, im

    def qiskit_zz(self, x: Any) -> Parts:
        pairs = 2 * (math.pi - x[:, self.first]) * (math.pi - x[:, self.second]) % (2 * math.pi)
        weights = self.xp.concatenate([2 * x + pairs @ self.members, -2 * pairs], axis=1)
        layer = self._layer(weights % (2 * math.pi), 0.5 ** (self.qubits / 2))
        (a, b), (c, d) = layer, self._transform(layer)
        return a * c - b * d, a * d + b * c

    def _layer(self, weights: Any, size: float) -> Any:
        phases = weights @ self.terms if self.qubits <= MAX_TABLE_QUBITS else self._phases(weights)
        return self.xp.stack([size * self.xp.cos(phases), size * self.xp.sin(phases)])

    def _phases(self, weights: Any) -> Any:
        matrix, half = weights[:, self.columns] * self.triangle, self.low.shape[1]
        low = (self.low @ matrix[:, :half, :half] * self.low).sum(2)
        high = (self.high @ matrix[:, half:, half:] * self.high).sum(2)
        across = self.high @ matrix[:, half:, :half] @ self.low.T
        return (across + high[:, :, None] + low[:, None, :]).reshape(len(weights), -1)

    def _transform(self, parts: Any) -> Any:
        shape, done = parts.shape, 1
        for matrix in self.hadamards:
            size = len(matrix)
            if done == 1:
                parts = parts.reshape(-1, size) @ matrix
            else:
                parts = matrix @ parts.reshape(-1, size, done)
            done *= size
        return parts.reshape(shape)


ENCODINGS = ("amplitude", "angle", "iqp", "qiskit-zz")


def _encoder(xp: Any, convert: Any, encoding: str, x: Tensor, qubits: int) -> Any:
    def table(values: Any) -> Any:
        tensor = torch.from_numpy(values).to(x.device)
        return convert(tensor.to(x.dtype) if tensor.is_floating_point() else tensor)

    return getattr(Encodings(xp, qubits, table), encoding.replace("-", "_"))


def with_jax(encoding: str, x: Tensor, qubits: int) -> Callable[[], Tensor]:
    encode = _encoder(jax.numpy, jax.numpy.from_dlpack, encoding, x, qubits)
    work = partial(jax.jit(lambda rows: jax.lax.complex(*encode(rows))), jax.numpy.from_dlpack(x))
    return lambda: torch.from_dlpack(work())


def with_torch(encoding: str, x: Tensor, qubits: int) -> Callable[[], Tensor]:
    torch.compiler.reset()  # or it stops compiling after a few shapes
    encode = _encoder(torch, lambda tensor: tensor, encoding, x, qubits)

    def interleaved(rows: Tensor) -> Tensor:
        re, im = encode(rows)  # stacking them would write each part in a kernel of its own
        return torch.where(torch.arange(2, device=x.device) == 0, re[..., None], im[..., None])

    work = torch.compile(interleaved, dynamic=False, fullgraph=True)
    return lambda: torch.view_as_complex(work(x))


PEERS = {"jax.jit": with_jax, "torch.compile": with_torch}
