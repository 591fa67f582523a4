"""Gaussian-process regression with a fidelity kernel, on the best device. Draws the fit.

usage: python gaussian_process.py [PICTURE.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import qferry

Vector = NDArray[np.float64]

NOISE = 0.1
QUBITS = 100  # no state is made, so this costs little


def truth(x: Vector) -> Vector:
    return np.sin(2 * x) + 0.5 * np.cos(5 * x)


def kernel(x: Vector, y: Vector, length: float) -> Vector:
    """Turning each qubit a little gives nearly the Gaussian kernel of that length scale."""
    turns = np.full(QUBITS, 1 / (length * np.sqrt(2 * QUBITS)))
    rows, others = np.outer(x, turns), np.outer(y, turns)
    return qferry.fidelity_kernel(rows, others, "angle", device="auto").numpy()


def fit(x: Vector, y: Vector, grid: Vector) -> tuple[float, Vector, Vector]:
    """Gives the likeliest length scale, and the mean and deviation that it predicts on `grid`."""
    lengths = np.geomspace(0.1, 2, 24)
    covariances = np.array([kernel(x, x, length) for length in lengths]) + NOISE**2 * np.eye(len(x))
    factors, info = qferry.cholesky(covariances, device="auto")  # one batch
    weights = qferry.cholesky_solve(factors, np.tile(y, (len(lengths), 1))).numpy()
    evidence = -(weights @ y + qferry.cholesky_logdet(factors).numpy()) / 2
    best = np.argmax(np.where(info.numpy() == 0, evidence, -np.inf))

    across = kernel(x, grid, lengths[best])
    explained = qferry.cholesky_solve(factors.numpy()[best], across, device="auto").numpy()
    variance = 1 - (across * explained).sum(axis=0)
    return float(lengths[best]), weights[best] @ across, np.sqrt(variance.clip(0))


def draw(picture: str) -> None:
    random = np.random.default_rng(0)
    x = random.uniform(-2.5, 2.5, 40)
    y = truth(x) + random.normal(0, NOISE, len(x))
    grid = np.linspace(-3.5, 3.5, 400)
    length, mean, deviation = fit(x, y, grid)

    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(grid, mean - 2 * deviation, mean + 2 * deviation, alpha=0.25, label="95%")
    axes.plot(grid, mean, label="prediction")
    axes.plot(grid, truth(grid), "k:", label="truth")
    axes.plot(x, y, "k.", label="samples")
    axes.set(title=f"{QUBITS} qubits, length scale {length:.2f}", xlabel="x", ylabel="y")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(picture)
    print(f"Wrote {picture}")


if __name__ == "__main__":
    draw(sys.argv[1] if len(sys.argv) > 1 else "gaussian_process.png")
