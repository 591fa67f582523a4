"""Tell a disc from the ring around it, with a layer that learns what to feed a feature map."""

import torch

import qferry.torch

QUBITS = 4
DEVICE = "cpu" if qferry.Device() == "cpu" or not torch.cuda.is_available() else "cuda"


class Classifier(torch.nn.Module):
    """Its only weights lie before the encoder, so all that it learns comes through that."""

    def __init__(self) -> None:
        super().__init__()
        self.features = torch.nn.Linear(2, QUBITS)

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        states = qferry.torch.encode(self.features(points), "pennylane-iqp", reps=2)
        chance_of_all_zeros = states[:, 0].abs().square()
        return 20 * (chance_of_all_zeros - 0.5)


def labelled_points(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    points = 2 * torch.rand(count, 2) - 1
    return points.to(DEVICE), (points.norm(dim=1) < 0.8).float().to(DEVICE)


def train() -> float:
    """Gives the accuracy on new points."""
    torch.manual_seed(0)
    model = Classifier().to(DEVICE)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    for step in range(301):
        points, labels = labelled_points(256)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(model(points), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 50 == 0:
            print(f"step {step:3}: loss {loss.item():.3f}")
    points, labels = labelled_points(2000)
    return float(((model(points) > 0) == labels).float().mean())


if __name__ == "__main__":
    print(f"accuracy on {DEVICE}: {train():.1%}")
