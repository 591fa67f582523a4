"""The encodings as circuits of dense matrices, which share nothing with the kernels."""

import functools
import itertools

import numpy as np

ENCODINGS = ["amplitude", "angle", "basis", "phase", "iqp-z", "iqp"]
HADAMARD = np.array([[1, 1], [1, -1]]) / np.sqrt(2)


def tensor_product(factors):
    """The first factor is the lowest bit."""
    return functools.reduce(np.kron, reversed(list(factors)))


def state(row, encoding, qubits):
    if encoding == "amplitude":
        padded = np.pad(row, (0, 2**qubits - len(row)))
        return padded / np.linalg.norm(padded)
    if encoding == "basis":
        return np.eye(2**qubits)[int(row[0])]
    if encoding == "angle":
        return tensor_product([np.cos(x), np.sin(x)] for x in row)
    phased = tensor_product(np.array([1, np.exp(1j * x)]) / np.sqrt(2) for x in row[:qubits])
    if encoding == "phase":
        return phased
    for pair, weight in zip(itertools.combinations(range(qubits), 2), row[qubits:], strict=False):
        both_one = tensor_product([k not in pair, 1] for k in range(qubits))
        phased = phased * np.exp(1j * weight * both_one)
    return tensor_product([HADAMARD] * qubits) @ phased


def samples_for(random, encoding, rows, qubits):
    if encoding == "basis":
        return random.integers(2**qubits, size=(rows, 1)).astype(float)
    width = {"amplitude": 2**qubits, "iqp": qubits * (qubits + 1) // 2}.get(encoding, qubits)
    return random.uniform(-3, 3, (rows, width))


def assert_states(states, samples, encoding="amplitude"):
    states = np.asarray(states)
    qubits = states.shape[-1].bit_length() - 1
    rows = np.asarray(samples).astype(complex if np.iscomplexobj(samples) else float)
    expected = np.array([state(row, encoding, qubits) for row in np.atleast_2d(rows)])
    assert states.shape == (expected.shape if rows.ndim > 1 else expected.shape[1:])
    tolerance = 2e-6 if states.dtype == np.complex64 else 1e-13
    np.testing.assert_allclose(np.atleast_2d(states), expected, rtol=0, atol=tolerance)
