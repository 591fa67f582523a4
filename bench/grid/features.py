"""Time sampling 32 channels and its gradient, beside PyTorch's gathers with the indices given."""

import itertools
from collections.abc import Callable
from typing import Any

import torch

import qferry
import qferry.torch
from bench.support.machine import DEVICE, finished, median_wall_ms
from bench.support.tables import against, print_head, print_row

CHANNELS = 32
TARGET = 3


def timed(work: Callable[[], Any]) -> float:
    return median_wall_ms(finished(work), 15 if DEVICE == "cuda" else 3)


def corners(grids: qferry.Grids, points: Any, offsets: list[int]) -> list[tuple[Any, Any]]:
    """The rows and weights of each corner. An absent one has row 0 and no weight."""
    below = points.floor()
    found = []
    for corner in itertools.product((0, 1), repeat=3):
        voxels = below + torch.tensor(corner, device=DEVICE)
        rows = torch.from_dlpack(grids.index(voxels.int(), offsets=offsets))
        weights = (1 - (points - voxels).abs()).prod(1) * (rows >= 0)
        found.append((rows.clamp(min=0), weights[:, None]))
    return found


def time_job(count: int, each: int, radius: int) -> None:
    points = radius * torch.nn.functional.normalize(torch.randn(count * each, 3, device=DEVICE))
    offsets = [each * grid for grid in range(count + 1)]
    grids = qferry.Grids.from_points(points, 1, offsets=offsets).dilate(1)
    features = torch.randn(grids.offsets[-1], CHANNELS, device=DEVICE, requires_grad=True)
    cotangents = torch.randn(len(points), CHANNELS, device=DEVICE)
    given = corners(grids, points, offsets)

    def ours() -> Any:
        return qferry.torch.sample(grids, points, features, offsets=offsets)

    def theirs() -> Any:
        # index_select, whose gradient adds with atomics, is faster than features[rows].
        total = given[0][1] * features.index_select(0, given[0][0])
        for rows, weights in given[1:]:
            total.addcmul_(weights, features.index_select(0, rows))
        return total

    def with_gradient(sample: Callable[[], Any]) -> Callable[[], Any]:
        return lambda: torch.autograd.grad(sample(), features, cotangents)[0]

    for job, mine, peer in [
        ("sample", ours, theirs),
        ("with its gradient", with_gradient(ours), with_gradient(theirs)),
    ]:
        torch.testing.assert_close(mine(), peer(), atol=1e-3, rtol=1e-3)
        ms, peer_ms = timed(mine), timed(peer)
        verdict = against(TARGET, peer_ms >= TARGET * ms)
        name = f"{job}, {count} of {each:,} points"
        print_row(name, f"{ms:.2f}", f"{peer_ms:.2f}", f"{peer_ms / ms:.1f}", verdict)


def main() -> None:
    torch.manual_seed(0)
    print_head(f"{CHANNELS} channels on {DEVICE}", "ms", "PyTorch ms", "Times as fast", "Target")
    # A CPU gets a sixteenth of each job, at the same density.
    shrink = 1 if DEVICE == "cuda" else 4
    time_job(1, 10_000_000 // shrink**2, 500 // shrink)
    time_job(256 // shrink**2, 20_000, 30)


if __name__ == "__main__":
    main()
