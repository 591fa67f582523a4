"""Both commands under MPI: the wheel's through mpi4py, and CMake's through its plugin."""

import importlib.util
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from conftest import LAUNCHING
from oracle import assert_states


@pytest.fixture
def encode_on_three_ranks(tmp_path, command):
    if command != os.environ.get("QFERRY_TEST_COMMAND"):
        if importlib.util.find_spec("mpi4py") is None:
            pytest.skip("needs mpi4py")
    elif not Path(command).with_name("libqferry_mpi.so").exists():
        pytest.skip("needs a build with MPI")
    if not shutil.which("mpiexec"):
        pytest.skip("needs mpiexec")

    def encode(path, *flags, job="encode"):
        out = tmp_path / "out.npy"
        words = ["mpiexec", "-n", "3", command, job, path, "-o", out, *flags]
        env = os.environ | LAUNCHING
        result = subprocess.run(words, env=env, capture_output=True, text=True, timeout=120)
        if result.returncode != 0:
            raise ValueError(result.stderr)
        return np.load(out)

    return encode


def table_of(pa, samples):
    return pa.table({f"c{i}": pa.array(c, mask=np.isnan(c)) for i, c in enumerate(samples.T)})


def test_shares_cut_across_row_groups_and_files(pa, tmp_path, random, encode_on_three_ranks):
    samples = random.random((100, 5))
    table = table_of(pa, samples)
    (folder := tmp_path / "parts").mkdir()
    for name, first, end in ("1", 0, 45), ("2", 45, 45), ("3", 45, 100):
        pa.parquet.write_table(table[first:end], folder / f"part-{name}.parquet", 14)
    assert_states(encode_on_three_ranks(folder), samples, "amplitude")


@pytest.mark.parametrize("writer", ["new_file", "new_stream"])
def test_dropped_rows_leave_no_gap(pa, tmp_path, random, encode_on_three_ranks, writer):
    samples = random.random((31, 3))
    dropped = [0, *range(10, 22), 30]  # the whole share of the second rank
    samples[dropped, 1] = np.nan
    table = table_of(pa, samples)
    with getattr(pa.ipc, writer)(path := tmp_path / "table", table.schema) as file:
        file.write_table(table, max_chunksize=7)
    states = encode_on_three_ranks(path, "--nulls", "drop")
    assert_states(states, np.delete(samples, dropped, axis=0), "amplitude")


def test_ranks_share_out_the_rows_of_a_measurement(tmp_path, random, encode_on_three_ranks):
    np.savetxt(table := tmp_path / "x.csv", samples := random.random((10, 1)))
    (circuit := tmp_path / "c.qasm").write_text("input float x0; qubit[100] q; rx(x0) q;")
    flags = "--circuit", circuit, "--observable", "Z99", "--observable", "Y0"
    values = encode_on_three_ranks(table, *flags, job="measure")
    np.testing.assert_allclose(values, np.c_[np.cos(samples), -np.sin(samples)], atol=1e-6)


def test_ranks_share_out_a_kernel_matrix_and_its_picture(tmp_path, random, encode_on_three_ranks):
    np.save(table := tmp_path / "x.npy", x := random.random((7, 1)))
    flags = "--encoding", "angle", "--plot"
    kernel = encode_on_three_ranks(table, *flags, tmp_path / "k.png", job="kernel")
    np.testing.assert_allclose(kernel, np.cos(x - x.T) ** 2, atol=1e-6)
    assert (tmp_path / "k.png").read_bytes().startswith(b"\x89PNG")


def test_one_ranks_bad_row_is_told_once_and_leaves_no_file(tmp_path, encode_on_three_ranks):
    np.save(table := tmp_path / "x.npy", [[1.0, 2]] * 8 + [[0, 0]])
    with pytest.raises(ValueError, match="row 8: all values are zero") as failure:
        encode_on_three_ranks(table)
    assert str(failure.value).count("row 8") == 1
    assert list(tmp_path.iterdir()) == [table]
