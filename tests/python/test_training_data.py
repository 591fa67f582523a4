"""Labels and shards that a training must be able to trust."""

import subprocess

import numpy as np
import pytest

import qferry
from conftest import library


def labels_of(batches):
    return [label for _, labels in batches for label in labels]


def test_the_last_column_is_not_a_frames_index(pa):
    frame = library("pandas").DataFrame({"a": [1.0, 2, 3], "y": [0, 1, 0]}, index=[10, 17, 12])
    assert labels_of(qferry.load(frame, "angle", labels=-1)) == [0, 1, 0]


def test_numbered_columns_in_another_order_are_not_compared(pa):
    frame = library("pandas").DataFrame([[1.0, 2]])
    with pytest.raises(ValueError, match="different orders"):
        qferry.fidelity_kernel(frame, frame[[1, 0]], "angle")


def test_a_code_may_be_missing_where_a_text_may_not(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1,007\n2,nan\n3,NA\n")
    with pytest.raises(ValueError, match="line 3"):
        labels_of(qferry.load(path, "angle", labels="y"))
    with pytest.warns(UserWarning, match="dropped 2 rows"):
        assert labels_of(qferry.load(path, "angle", labels="y", nulls="drop")) == ["007"]
    path.write_text("x,y\n1,FR\n2,NA\n")
    assert labels_of(qferry.load(path, "angle", labels="y")) == ["FR", "NA"]
    path.write_text("x,y\n1,NA\n2,NA\n")
    assert labels_of(qferry.load(path, "angle", labels="y", label_dtype=str)) == ["NA", "NA"]


def test_shards_stay_apart_when_one_rank_peeks():
    options = {"labels": np.arange(200), "batch_size": 10, "shuffle": True, "seed": 1}
    first, second = (qferry.load(np.ones((200, 1)), shard=(rank, 2), **options) for rank in (0, 1))
    peeks = [labels_of([next(iter(first))]) for _ in range(2)]
    assert peeks[0] != peeks[1]
    deals = [(labels_of(first), labels_of(second)) for _ in range(2)]
    assert all(sorted(own + other) == list(range(200)) for own, other in deals)
    assert set(deals[0][0]) != set(deals[1][0])


def test_a_write_through_a_mapping_is_noticed(tmp_path):
    if subprocess.check_output(["stat", "-f", "-c%T", tmp_path]).strip() == b"tmpfs":
        pytest.skip("tmpfs keeps no time of such writes")
    mapped = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "f4", (1 << 16, 2))
    mapped[:] = [3, 4]
    batches = iter(qferry.load(tmp_path / "a.npy", batch_size=64))
    next(batches)
    mapped[:] = [4, 3]
    with pytest.raises(ValueError, match="changed while"):
        list(batches)
