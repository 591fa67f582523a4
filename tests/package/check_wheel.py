"""The main job, the command, the codecs and the GPU backend, with only the wheel and NumPy."""

import gzip
import subprocess
from pathlib import Path

import numpy as np

import qferry


def command(words):
    return subprocess.check_output(["qferry", *words.split()], text=True)


x = np.random.default_rng(1).random((100, 8))
expected = x / np.linalg.norm(x, axis=1, keepdims=True)
np.testing.assert_allclose(qferry.encode(x, "amplitude", device="auto"), expected, atol=1e-14)

with gzip.open("x.csv.gz", "wt") as file:
    np.savetxt(file, x, delimiter=",")
command("encode x.csv.gz -o states.npy")
np.testing.assert_allclose(np.load("states.npy"), expected, atol=1e-6)

command("kernel x.csv.gz --encoding angle --plot kernel.png")
assert Path("kernel.png").read_bytes().startswith(b"\x89PNG")

grids = qferry.Grids.from_points([x[:, :3]], voxel_size=0.1)
for codec in ("zip", "blosc"):
    grids.write("a.nvdb", codec=codec)
    np.testing.assert_array_equal(qferry.Grids.read("a.nvdb").voxels(), grids.voxels())

devices = command("devices")
assert "cuda:0" in devices or "driver" in devices, devices
print(f"{devices}qferry {qferry.__version__} works")
