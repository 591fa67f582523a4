"""Train a data re-uploading classifier on scikit-learn's digits, and plot its loss.

With --compare, PennyLane trains the same model from the same start on the same batches.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import torch
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from torch import Tensor
from tqdm import trange

import qferry.torch

QUBITS, LAYERS, FEATURES, BATCH = 6, 4, 12, 128
WEIGHTS = (LAYERS, QUBITS, 4)
DEVICE = "cpu" if qferry.Device() == "cpu" or not torch.cuda.is_available() else "cuda"


def add_gates(x: Any, w: Any, ry: Any, rz: Any, cz: Any) -> None:
    """Each layer reads all the features again, each with a scale and a shift of its own."""
    for layer in range(LAYERS):
        for q in range(QUBITS):
            first, second = (2 * q + 2 * layer) % FEATURES, (2 * q + 2 * layer + 1) % FEATURES
            ry(x[first] * w[layer, q, 0] + w[layer, q, 1], q)
            rz(x[second] * w[layer, q, 2] + w[layer, q, 3], q)
        for q in range(layer % 2, QUBITS if layer < LAYERS - 1 else 0, 2):
            cz(q, (q + 1) % QUBITS)


def qferry_layer() -> torch.nn.Module:
    circuit = qferry.Circuit(QUBITS)
    x, w = circuit.features(FEATURES), circuit.weights(LAYERS * QUBITS * 4).reshape(WEIGHTS)
    add_gates(x, w, circuit.ry, circuit.rz, circuit.cz)
    return qferry.torch.Layer(circuit, [f"{p}{q}" for p in "XYZ" for q in range(QUBITS)])


def pennylane_layer() -> torch.nn.Module:
    import pennylane as qml

    @qml.qnode(qml.device("default.qubit", wires=QUBITS))
    def circuit(inputs: Tensor, weights: Tensor) -> list[Any]:
        add_gates(inputs.T, weights.reshape(WEIGHTS), qml.RY, qml.RZ, lambda a, b: qml.CZ([a, b]))
        return [qml.expval(p(q)) for p in (qml.X, qml.Y, qml.Z) for q in range(QUBITS)]

    return qml.qnn.TorchLayer(circuit, {"weights": LAYERS * QUBITS * 4})


def digits() -> list[Tensor]:
    """The main components of the training and the test images, and then their labels."""
    images, labels = load_digits(return_X_y=True)
    train, test, *answers = train_test_split(images, labels, random_state=0)
    components = PCA(FEATURES, whiten=True, random_state=0).fit(train)
    samples = [torch.tensor(components.transform(each)).float() for each in (train, test)]
    return [each.to(DEVICE) for each in (*samples, *map(torch.tensor, answers))]


def train(name: str, make_layer: Callable[[], torch.nn.Module], steps: int) -> list[float]:
    x, test_x, y, test_y = digits()
    layer = make_layer()
    torch.manual_seed(0)
    torch.nn.init.normal_(layer.weights, std=0.3)
    model = torch.nn.Sequential(layer, torch.nn.Linear(3 * QUBITS, 10)).to(DEVICE)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    losses, start = [], time.perf_counter()
    for _ in (bar := trange(steps, desc=name)):
        rows = torch.randint(len(x), (BATCH,))
        loss = torch.nn.functional.cross_entropy(model(x[rows]), y[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        bar.set_postfix(loss=f"{losses[-1]:.3f}", refresh=False)
    seconds = time.perf_counter() - start
    accuracy = (model(test_x).argmax(1) == test_y).float().mean()
    print(f"{name} on {DEVICE}: {accuracy:.1%} of new digits, after {seconds:.1f} s")
    return losses


def main() -> dict[str, list[float]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--compare", action="store_true")
    parser.add_argument("--plot", default="loss.png")
    options = parser.parse_args()

    curves = {"qferry": train("qferry", qferry_layer, options.steps)}
    if options.compare:
        curves["PennyLane"] = train("PennyLane", pennylane_layer, options.steps)
        gap = max(abs(a - b) for a, b in zip(*curves.values(), strict=True))
        print(f"the losses differ by at most {gap:.1e}")
    figure = Figure(layout="constrained")
    axes = figure.add_subplot(xlabel="step", ylabel="cross-entropy", yscale="log")
    for (name, losses), style in zip(curves.items(), ("-", ":"), strict=False):
        axes.plot(losses, style, label=name)
    axes.legend()
    figure.savefig(options.plot)
    print(f"wrote {options.plot}")
    return curves


if __name__ == "__main__":
    main()
