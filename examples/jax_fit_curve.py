"""Fit a curve with one qubit that reads its input three times, in a compiled JAX loop."""

import jax
import jax.numpy as jnp

import qferry.jax


def fit() -> float:
    """Gives the mean squared error."""
    circuit = qferry.Circuit(1)
    (feature,) = circuit.features(1)
    for scale, shift, turn in circuit.weights(9).reshape(3, 3):
        circuit.ry(scale * feature + shift, 0)
        circuit.rz(turn, 0)
    x = jnp.linspace(-1, 1, 64)[:, None]

    def loss(weights: jax.Array) -> jax.Array:
        found = qferry.jax.expectation(x, circuit, "Z0", weights=weights)
        return jnp.mean((found - jnp.sin(3 * x)) ** 2)

    @jax.jit
    def descend(weights: jax.Array) -> jax.Array:
        return jax.lax.fori_loop(0, 500, lambda _, w: w - 0.3 * jax.grad(loss)(w), weights)

    return float(loss(descend(jnp.linspace(0.5, 1.5, 9))))


if __name__ == "__main__":
    print(f"the mean squared error is {fit():.4f}")
