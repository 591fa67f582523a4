"""Voxelise two point clouds, fit a signed distance to each, save them, and draw a slice.

Needs PyTorch. It writes shapes.nvdb, which Warp and other readers of NanoVDB open, and torus.png.
"""

import math
import subprocess
import sys

import torch

import qferry
import qferry.torch

VOXEL_SIZE = 0.05
device = "cuda" if qferry.Device() != "cpu" and torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


def distance_to_sphere(points: torch.Tensor) -> torch.Tensor:
    distances: torch.Tensor = points.norm(dim=1) - 0.6
    return distances


def distance_to_torus(points: torch.Tensor) -> torch.Tensor:
    return torch.hypot(points[:, :2].norm(dim=1) - 0.7, points[:, 2]) - 0.25


def scan(count: int, noise: float) -> list[torch.Tensor]:
    """Points near the surface of each shape."""
    sphere = 0.6 * torch.nn.functional.normalize(torch.randn(count, 3, device=device))
    around, across = 2 * math.pi * torch.rand(2, count, device=device)
    reach = 0.7 + 0.25 * across.cos()
    torus = torch.stack([reach * around.cos(), reach * around.sin(), 0.25 * across.sin()], 1)
    return [cloud + noise * (2 * torch.rand_like(cloud) - 1) for cloud in (sphere, torus)]


def mean_squared_error(clouds: list[torch.Tensor]) -> torch.Tensor:
    wanted = torch.cat([distance_to_sphere(clouds[0]), distance_to_torus(clouds[1])])
    return (qferry.torch.sample(grids, clouds, features) - wanted).square().mean()


grids = qferry.Grids.from_points(scan(20_000, 0), VOXEL_SIZE, names=["sphere", "torus"]).dilate(2)
features = torch.zeros(grids.offsets[-1], device=device, requires_grad=True)
print(f"{len(grids)} grids with {len(features):,} voxels on {grids.device}")

optimizer = torch.optim.Adam([features], lr=0.01)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 100)
for _ in range(100):
    optimizer.zero_grad()
    torch.autograd.backward(mean_squared_error(scan(20_000, 2 * VOXEL_SIZE)))
    optimizer.step()
    schedule.step()

error = mean_squared_error(scan(20_000, VOXEL_SIZE)).sqrt().item() / VOXEL_SIZE
print(f"At new points the distances are off by {error:.3f} voxels")

grids.write("shapes.nvdb", features=features)
command = ["grid", "slice", "shapes.nvdb", "--grid", "1", "-o", "torus.png"]
subprocess.run([sys.executable, "-m", "qferry", *command], check=True)
