"""Train a PennyLane model on two moons. Only the device's name differs from default.qubit's."""

import pennylane as qml
import torch
from sklearn.datasets import make_moons


def train(device: str = "qferry", steps: int = 60) -> list[float]:
    """Gives the loss of each step."""

    @qml.qnode(qml.device(device, wires=2))
    def circuit(inputs: torch.Tensor, weights: torch.Tensor) -> list[object]:
        for layer in weights:
            qml.AngleEmbedding(inputs, wires=range(2))
            qml.StronglyEntanglingLayers(layer[None], wires=range(2))
        return [qml.expval(qml.Z(wire)) for wire in range(2)]

    torch.manual_seed(0)
    model = torch.nn.Sequential(
        qml.qnn.TorchLayer(circuit, {"weights": (3, 2, 3)}), torch.nn.Linear(2, 2)
    )
    points, labels = map(torch.tensor, make_moons(200, noise=0.1, random_state=0))
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.1), []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(points.float()), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    curve = train()
    print(f"the loss fell from {curve[0]:.3f} to {curve[-1]:.3f}")
