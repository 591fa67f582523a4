"""Circuits as ours, and as JAX at its best: gates fused by hand, in a scan over the layers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import qferry

PAULIS = {"x": [[0, 1], [1, 0]], "y": [[0, -1j], [1j, 0]], "z": [[1, 0], [0, -1]]}


class Model(NamedTuple):
    circuit: qferry.Circuit
    state: Callable[[Any, Any], Any]
    """In JAX, of one row and the weights."""


def rotation(axes: str, angles: list[Any]) -> Any:
    """The first acts first."""
    product = None
    for axis, angle in zip(axes, angles, strict=True):
        pauli = np.array(PAULIS[axis], np.complex64)
        matrix = jnp.cos(angle / 2) * np.eye(2, dtype=np.float32) - 1j * jnp.sin(angle / 2) * pauli
        product = matrix if product is None else (matrix[:, :, None] * product).sum(1)
    return product


def turned(state: Any, matrix: Any, qubit: int) -> Any:
    """As plain products, which XLA fuses, and keeps out of TensorFloat-32."""
    pairs = state.reshape(-1, 2, 1 << qubit)
    return (matrix[:, :1] * pairs[:, :1] + matrix[:, 1:] * pairs[:, 1:]).ravel()


def zero_state(qubits: int) -> Any:
    return jnp.zeros(1 << qubits, jnp.complex64).at[0].set(1)


def bits(qubits: int) -> Any:
    return np.arange(1 << qubits) >> np.arange(qubits)[:, None] & 1


def after_cx(qubits: int, pairs: list[tuple[int, int]]) -> Any:
    """Where each amplitude comes from."""
    index = np.arange(1 << qubits)
    for control, target in reversed(pairs):
        index = index ^ (index >> control & 1) << target
    return index


def empty(qubits: int, shape: tuple[int, ...]) -> tuple[qferry.Circuit, Any, Any]:
    circuit = qferry.Circuit(qubits)
    return circuit, circuit.features(qubits), circuit.weights(np.prod(shape)).reshape(shape)


def benchmark(qubits: int, layers: int) -> Model:
    """RY(x), RX(w), RY(w) and RZ(w) on every qubit, then a ring of CZ."""
    circuit, x, w = empty(qubits, shape := (layers, qubits, 3))
    for layer in w:
        for q in range(qubits):
            for axis, angle in zip("yxyz", [x[q], *layer[q]], strict=True):
                circuit.append("r" + axis, [angle], q)
        circuit.cz(range(qubits), np.roll(range(qubits), -1))
    signs = np.float32(1 - 2 * ((bits(qubits) & np.roll(bits(qubits), -1, 0)).sum(0) % 2))

    def state(x: Any, w: Any) -> Any:
        def step(state: Any, layer: Any) -> tuple[Any, None]:
            for q in range(qubits):
                state = turned(state, rotation("yxyz", [x[q], *layer[q]]), q)
            return state * signs, None

        return jax.lax.scan(step, zero_state(qubits), w.reshape(shape))[0]

    return Model(circuit, state)


def strongly_entangling(qubits: int, layers: int) -> Model:
    """PennyLane's AngleEmbedding and StronglyEntanglingLayers."""
    circuit, x, w = empty(qubits, shape := (layers, qubits, 3))
    rings = [
        [(q, (q + 1 + k % (qubits - 1)) % qubits) for q in range(qubits)] for k in range(layers)
    ]
    for q in range(qubits):
        circuit.rx(x[q], q)
    for layer, ring in zip(w, rings, strict=True):
        for q in range(qubits):
            for axis, angle in zip("zyz", layer[q], strict=True):
                circuit.append("r" + axis, [angle], q)
        circuit.cx(*zip(*ring, strict=True))
    sources = np.array([after_cx(qubits, ring) for ring in rings])

    def state(x: Any, w: Any) -> Any:
        def step(state: Any, given: Any) -> tuple[Any, None]:
            for q in range(qubits):
                state = turned(state, rotation("zyz", list(given[0][q])), q)
            return state.at[given[1]].get(unique_indices=True, mode="promise_in_bounds"), None

        start = jnp.ones(1, jnp.complex64)
        for q in range(qubits):
            start = jnp.kron(rotation("x", [x[q]])[:, 0], start)
        return jax.lax.scan(step, start, (w.reshape(shape), sources))[0]

    return Model(circuit, state)


def qaoa(qubits: int, layers: int) -> Model:
    """PennyLane's QAOAEmbedding: RX(x), and then layers of a ring of RZZ(w), RY(w) and RX(x)."""
    circuit, x, w = empty(qubits, shape := (layers, 2, qubits))
    for q in range(qubits):
        circuit.rx(x[q], q)
    for couplings, fields in w:
        for q in range(qubits):
            circuit.rzz(couplings[q], q, (q + 1) % qubits)
        for q in range(qubits):
            circuit.ry(fields[q], q)
            circuit.rx(x[q], q)
    pairs = np.float32(1 - 2 * (bits(qubits) ^ np.roll(bits(qubits), -1, 0)))

    def state(x: Any, w: Any) -> Any:
        def step(state: Any, layer: Any) -> tuple[Any, None]:
            state = state * jnp.exp(-0.5j * (layer[0][:, None] * pairs).sum(0))
            for q in range(qubits):
                state = turned(state, rotation("yx", [layer[1][q], x[q]]), q)
            return state, None

        start = jnp.ones(1, jnp.complex64)
        for q in range(qubits):
            start = jnp.kron(rotation("x", [x[q]])[:, 0], start)
        return jax.lax.scan(step, start, w.reshape(shape))[0]

    return Model(circuit, state)


def random_gates(qubits: int, layers: int) -> Model:
    """RY(x) on every qubit; then rotations about random axes, each with a CX on a random pair."""
    random = np.random.default_rng(0)
    circuit, x, w = empty(qubits, (layers * qubits,))
    gates: list[Any] = [
        (str(random.choice(list("xyz"))), *map(int, random.permutation(qubits)[:2])) for _ in w
    ]
    for q in range(qubits):
        circuit.ry(x[q], q)
    for angle, (axis, q, target) in zip(w, gates, strict=True):
        circuit.append("r" + axis, [angle], q)
        circuit.cx(q, target)

    def state(x: Any, w: Any) -> Any:
        state = jnp.ones(1, jnp.complex64)
        for q in range(qubits):
            state = jnp.kron(rotation("y", [x[q]])[:, 0], state)
        for k, (axis, q, target) in enumerate(gates):
            state = turned(state, rotation(axis, [w[k]]), q)
            state = state.at[after_cx(qubits, [(q, target)])].get(unique_indices=True)
        return state

    return Model(circuit, state)


def parity_in_jax(model: Model) -> Any:
    """The value and the gradient of the rows' summed parity."""
    signs = np.float32(1 - 2 * (bits(model.circuit.num_qubits).sum(0) % 2))

    def loss(w: Any, x: Any) -> Any:
        states = jax.vmap(model.state, (0, None))(x, w)
        return ((states.real**2 + states.imag**2) * signs).sum()

    return jax.jit(jax.value_and_grad(loss))
