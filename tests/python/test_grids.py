from pathlib import Path

import numpy as np
import pytest

import qferry

FILE = Path(__file__).parent / "data" / "grids.nvdb"  # make_grids.cpp says what it holds
VOXELS = np.moveaxis(np.mgrid[-2:4, 0:5, 1:10], 0, -1)
WEIGHTS = [1, 10, 100]


@pytest.fixture
def grids(device):
    return qferry.Grids.read(FILE, device)


def names(grids):
    return [grids.info(index).name for index in range(len(grids))]


def test_a_batch_describes_itself(grids, device):
    info = grids.info(-2)
    assert (info.name, info.type, info.active_voxels) == ("place", "Vec3f", 270)
    assert (info.box, info.voxel_size, info.origin) == (
        ((-2, 0, 1), (3, 4, 9)),
        (0.5,) * 3,
        (1, 2, 3),
    )
    np.testing.assert_array_equal(info.matrix, np.eye(3) / 2)
    assert (grids.device, grids.nbytes) == (device, sum(grid.info().nbytes for grid in grids))
    assert "'ramp', 'place', 'steps'" in repr(grids)
    assert qferry.Grids.read(FILE).device == qferry.devices()[0]


@pytest.mark.parametrize("codec", ["none", "zip", "raw"])
def test_merged_and_sliced_grids_survive_a_file(grids, tmp_path, codec):
    qferry.Grids.merge([grids[[2, 0]], grids[::-1], grids[1]])[1:4].write(
        tmp_path / "b.nvdb", codec
    )
    back = qferry.Grids.read(tmp_path / "b.nvdb", "cpu", indices=[2, 0]).to(grids.device)
    assert (names(back), back.device) == (["place", "ramp"], grids.device)
    np.testing.assert_array_equal(back.to_dense(0), VOXELS)
    np.testing.assert_array_equal(back.to_dense(1), VOXELS @ WEIGHTS)


def test_values(grids, random):
    voxels = VOXELS.reshape(-1, 3)
    np.testing.assert_array_equal(
        grids.lookup(voxels, 2).numpy(), (voxels @ WEIGHTS).astype("i4"), strict=True
    )
    np.testing.assert_array_equal(
        grids.lookup([1, 2, 3], 1).numpy(), np.float32([1, 2, 3]), strict=True
    )
    places = random.uniform([-2, 0, 1], [3, 4, 9], (50, 3))
    points = qferry.array(places / 2 + [1, 2, 3], grids.device)
    np.testing.assert_allclose(grids.sample(points), places @ WEIGHTS, rtol=1e-5)
    np.testing.assert_allclose(
        grids.sample(points, 1, stream=qferry.Stream(grids.device)), places, atol=1e-5
    )
    dense = grids.to_dense(box=((3, 4, 9), (4, 4, 9)), wait=False)
    assert dense.numpy().tolist() == [[[943]], [[0]]]


def test_mistakes_are_named(grids, tmp_path):
    (tmp_path / "short.nvdb").write_bytes(FILE.read_bytes()[:300])
    for error, cause, mistake in [
        (IndexError, "no grid 3 among 3", lambda: grids[3]),
        (TypeError, "not by True", lambda: grids[np.array([True, False, True])]),
        (qferry.BadRow, "row 1", lambda: grids.sample([[0, 0, 0], [0, np.nan, 0]])),
        (ValueError, "voxels are integers", lambda: grids.lookup(np.ones(3, np.float16))),
        (ValueError, "two corners", lambda: grids.to_dense(box=[(1, 2, 3)])),
        (ValueError, "none, zip, blosc, raw", lambda: grids.write(tmp_path / "b", "gzip")),
        (OSError, "absent", lambda: grids.write(tmp_path / "absent" / "b")),
        (ValueError, "short.nvdb", lambda: qferry.Grids.read(tmp_path / "short.nvdb")),
        (TypeError, "not a str", lambda: qferry.Grids.merge([grids, "b"])),
    ]:
        with pytest.raises(error, match=cause):
            mistake()
