"""The encodings as one would write them in eager PyTorch, and iqp in batched NumPy."""

import math

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor


def _complex_like(x: Tensor) -> torch.dtype:
    return torch.complex128 if x.dtype == torch.float64 else torch.complex64


def _product(if_zero: Tensor, if_one: Tensor) -> Tensor:
    """Double the state once a qubit."""
    state = torch.ones_like(if_zero[:, :1])
    for k in range(if_zero.shape[1]):
        state = torch.cat([state * if_zero[:, k, None], state * if_one[:, k, None]], dim=1)
    return state


def _bits(qubits: int, like: Tensor) -> Tensor:
    index = torch.arange(1 << qubits, device=like.device)
    return ((index[:, None] >> torch.arange(qubits, device=like.device)) & 1).to(like.dtype)


def _iqp_phases(x: Tensor, qubits: int) -> Tensor:
    """Multiply by a table of bit products, in two halves where one table would not fit."""
    first, second = torch.triu_indices(qubits, qubits, 1, device=x.device)

    def of_bits(bits: Tensor) -> Tensor:
        return x @ torch.cat([bits, bits[:, first] * bits[:, second]], dim=1).T

    if qubits <= 16:
        return of_bits(_bits(qubits, x))
    half = qubits // 2
    low = torch.nn.functional.pad(_bits(half, x), (0, qubits - half))
    high = torch.nn.functional.pad(_bits(qubits - half, x), (half, 0))
    weights = x.new_zeros(len(x), qubits, qubits)
    weights[:, second, first] = x[:, qubits:]
    across = high @ weights @ low.T
    return (across + of_bits(high)[:, :, None] + of_bits(low)[:, None, :]).flatten(1)


def _unscaled_hadamards(state: Tensor, qubits: int) -> Tensor:
    rows = len(state)
    for k in range(qubits):
        low, high = state.view(-1, 2, 1 << k).unbind(1)
        state = torch.stack([low + high, low - high], dim=1)
    return state.view(rows, -1)


def _iqp(x: Tensor, qubits: int) -> Tensor:
    state = torch.polar(x.new_tensor(0.5**qubits), _iqp_phases(x, qubits))
    return _unscaled_hadamards(state, qubits)


def _qiskit_zz(x: Tensor, qubits: int) -> Tensor:
    first, second = torch.triu_indices(qubits, qubits, 1, device=x.device)
    # Reduced first, or their sums would lose more than the bound on the error.
    angles = (2 * (math.pi - x[:, first]) * (math.pi - x[:, second])).remainder(2 * math.pi)
    linear = (2 * x).index_add(1, first, angles).index_add(1, second, angles)
    weights = torch.cat([linear, -2 * angles], dim=1)
    weights = (weights + math.pi).remainder(2 * math.pi) - math.pi
    layer = torch.polar(x.new_tensor(0.5 ** (qubits / 2)), _iqp_phases(weights, qubits))
    return layer * _unscaled_hadamards(layer, qubits)


def torch_encode(encoding: str, x: Tensor, qubits: int) -> Tensor:
    """Encode in the precision of `x`, with no check of the input."""
    if encoding == "amplitude":
        return (x / torch.linalg.vector_norm(x, dim=1, keepdim=True)).to(_complex_like(x))
    if encoding == "angle":
        return _product(x.cos(), x.sin()).to(_complex_like(x))
    if encoding == "basis":
        states = x.new_zeros(len(x), 1 << qubits, dtype=_complex_like(x))
        return states.scatter_(1, x.long(), 1)
    if encoding == "iqp":
        return _iqp(x, qubits)
    if encoding == "qiskit-zz":
        return _qiskit_zz(x, qubits)
    if encoding == "pennylane-angle":
        half = x.flip(1) / 2
        return _product(half.cos().to(_complex_like(x)), -1j * half.sin())
    if encoding == "qiskit-z":
        turned = torch.polar(torch.ones_like(x), 2 * x)
        return _product((1 + turned) / 2, turned * (1 - turned) / 2)
    turned = torch.polar(torch.ones_like(x), x)
    if encoding == "phase":
        return _product(torch.full_like(turned, math.sqrt(0.5)), turned * math.sqrt(0.5))
    return _product((1 + turned) / 2, (1 - turned) / 2)


def numpy_iqp(x: npt.NDArray[np.floating], qubits: int) -> npt.NDArray[np.complexfloating]:
    bits = ((np.arange(1 << qubits)[:, None] >> np.arange(qubits)) & 1).astype(x.dtype)
    first, second = np.triu_indices(qubits, 1)
    state = np.exp(1j * (x @ np.hstack([bits, bits[:, first] * bits[:, second]]).T))
    for k in range(qubits):
        pairs = state.reshape(-1, 2, 1 << k)
        state = np.stack([pairs[:, 0] + pairs[:, 1], pairs[:, 0] - pairs[:, 1]], axis=1)
    return np.asarray(state.reshape(len(x), -1) * 0.5**qubits)
