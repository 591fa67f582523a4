"""qferry kernel."""

import subprocess

import numpy as np
import pytest

from conftest import library
from test_linalg import assert_near, fidelities


@pytest.fixture
def run(command, tmp_path):
    def run_kernel(*arguments):
        words = [command, "kernel", *map(str, arguments)]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    (tmp_path / "a.csv").write_text("p,q,label\n3,4,7\n0,2,8\n1,0,9\n")
    return run_kernel


def test_it_saves_the_matrix(run, tmp_path, random):
    x, y = random.normal(size=(9, 6)), random.normal(size=(4, 6))
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", y)
    options = "--encoding", "iqp", "--memory", "2K", "--dtype", "complex128"
    assert (
        "9 x 4 float64 (iqp, 3 qubits)"
        in run("x.npy", "--against", "y.npy", *options, "-o", "k.npy").stderr
    )
    assert_near(np.load(tmp_path / "k.npy"), fidelities(x, y, "iqp", 3))
    assert "Workspace: 1." in run("x.npy", *options, "--estimate").stdout


def test_it_previews_and_draws(run, tmp_path):
    assert "\n  0.6400  1.0000  0.0000\n" in run("a.csv", "--exclude", "label").stdout
    result = run("a.csv", "--exclude", "label", "--plot", "k.png", "-o", "k.npy")
    assert "violet is 0 and yellow 1" in result.stderr
    assert np.load(tmp_path / "k.npy").dtype == np.float32
    pixels = library("matplotlib.image").imread(tmp_path / "k.png") * 255
    assert pixels.shape == (510, 510, 3)
    assert_near([pixels[250, 250], pixels[250, 500]], [[253, 231, 37], [68, 1, 84]], 0.01)


def test_a_large_picture_shows_means(run, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(2100) % 2)
    np.save(tmp_path / "y.npy", [0, 1, 2])
    result = run("x.npy", "--against", "y.npy", "--encoding", "basis", "--plot", "k.png")
    assert "violet is 0 and yellow 0.5; a pixel is the mean of 2 x 1" in result.stderr


def test_a_failure_names_its_cause_and_writes_nothing(run, tmp_path):
    (tmp_path / "b.csv").write_text("p,q,label\n1,1,1\n0,0,0\n")
    (tmp_path / "c.csv").write_text("q,p,label\n1,1,1\n")
    (tmp_path / "k.npy").write_text("old")
    for arguments, status, message in [
        (["--against", "b.csv"], 1, "b.csv: row 1 (line 3)"),
        (["--plot", "no/k.png"], 1, "no/k.png"),
        (["--memory", "8"], 1, "budget of 8 bytes is too small"),
        (["--plot", "k.npy"], 2, "same file"),
        (["--plot", "./a.csv"], 2, "would replace the input a.csv"),
        (["--against", "c.csv"], 1, "different orders"),
        (["--set", "reps=2"], 2, "pad_with"),
    ]:
        result = run("a.csv", "-o", "k.npy", *arguments)
        assert (result.returncode, message in result.stderr) == (status, True), result.stderr
        assert (tmp_path / "k.npy").read_text() == "old"
