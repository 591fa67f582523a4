import itertools
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

import qferry
from conftest import library
from qferry import Grids

equal, close = np.testing.assert_array_equal, np.testing.assert_allclose


def in_order(voxels):
    """Distinct, and sorted by root tile, upper node, lower node and leaf."""
    voxels = np.unique(np.reshape(voxels, (-1, 3)).astype(int), axis=0)
    return voxels[np.lexsort(np.hstack([voxels >> bits for bits in (12, 7, 3, 0)]).T[::-1])]


def weights(grids, clouds):
    """The matrix of trilinear sampling, [points, voxels]."""
    voxels = np.split(grids.voxels().numpy(), grids.offsets[1:-1])
    rows = []
    for index, cloud in enumerate(clouds):
        info = grids.info(index)
        block = np.zeros((len(cloud), grids.offsets[-1]))
        apart = abs((np.reshape(cloud, (-1, 1, 3)) - info.origin) / info.voxel_size - voxels[index])
        block[:, slice(*grids.offsets[index : index + 2])] = (1 - apart).clip(0).prod(2)
        rows.append(block)
    return np.vstack(rows)


@pytest.fixture
def clouds(random):
    return [random.normal(5, 0.4, (60, 3)), [], random.normal(-3, 0.4, (40, 3))]


@pytest.fixture
def grids(clouds, device):
    return Grids.from_points(clouds, 0.5, origin=[0, 1, 2], names=list("abc"), device=device)


def test_every_way_to_give_clouds_builds_the_same_voxels(grids, clouds, device, tmp_path):
    each = [in_order(np.floor(np.reshape(c, (-1, 3)) * 2 - [0, 2, 4] + 0.5)) for c in clouds]
    equal(grids.voxels().numpy(), np.vstack(each).astype("i4"), strict=True)
    equal(grids.offsets, np.cumsum([0, *map(len, each)]), strict=True)
    np.savetxt(tmp_path / "c.csv", clouds[2][:, ::-1], delimiter=",", header="z,y,x", comments="")
    frame = {"voxel_size": [[0.5]] * 3, "origin": [0, 1, 2], "names": list("abc"), "device": device}
    for same in [
        Grids.from_points(np.vstack(clouds[::2]), offsets=np.array([0, 60, 60, 100]), **frame),
        Grids.from_points(
            [qferry.array(clouds[0], device), np.empty(0), tmp_path / "c.csv"], **frame
        ),
        Grids.from_voxels([each[0].tolist(), [], each[2][::-1].astype("i2")], **frame),
        pickle.loads(pickle.dumps(grids)),
        Grids.from_bytes(grids.to_buffer(), device),
    ]:
        assert (same.to_bytes(), same.device) == (grids.to_bytes(), device)
    assert len(Grids.from_points(np.zeros((4, 5, 3)), 1)) == 4
    assert [len(Grids.from_points(given, 1)) for given in ([], [[]], [[1, 2, 3]])] == [0, 1, 1]
    assert (grids["c"].info().name, grids.info("b").active_voxels) == ("c", 0)


def test_data_frames_are_clouds(random):
    frame = library("pandas").DataFrame(random.normal(size=(9, 3)), columns=list("zyx"))
    grids = Grids.from_points([frame, frame.iloc[:0]], 0.5)
    assert grids.to_bytes() == Grids.from_points([frame.to_numpy()[:, ::-1], []], 0.5).to_bytes()
    with pytest.raises(ValueError, match="the rows of grid 1: row 0"):
        Grids.from_points([frame, frame * np.nan], 1)


def test_indices_and_places(grids):
    voxels = np.split(grids.voxels().numpy(), grids.offsets[1:-1])
    equal(grids.index(voxels).numpy(), np.arange(grids.offsets[-1]), strict=True)
    assert set(grids.index(voxels[::-1]).numpy()) == {-1}
    equal(
        grids.neighbors(1).numpy()[:, 2, 1, 0], grids.index([np.add(v, [1, 0, -1]) for v in voxels])
    )
    world = grids.voxel_to_world(voxels)
    equal(world, np.vstack(voxels) / 2 + [0, 1, 2])
    equal(grids.world_to_voxel(world, offsets=grids.offsets), np.vstack(voxels))


@pytest.mark.parametrize("shape", [(), (1,), (4,), (2, 3)])
def test_samples_and_splats_are_a_matrix_and_its_transpose(grids, clouds, random, shape):
    matrix = weights(grids, clouds)
    features, values = (random.normal(size=(rows, *shape)) for rows in matrix.shape[::-1])
    expected = np.tensordot(matrix, features, 1)
    close(grids.sample(clouds, features=features).numpy(), expected, atol=1e-13, strict=True)
    apart = np.split(features, grids.offsets[1:-1])
    close(grids.sample(clouds[2], "c", features=apart), expected[60:], atol=1e-13)
    sums = grids.splat(clouds, np.split(values, [60, 60])).numpy()
    close(sums, np.tensordot(matrix.T, values, 1), atol=1e-13, strict=True)
    equal(grids.sample(clouds, features=features, mode="nearest"), features[matrix.argmax(1)])


def test_grids_from_grids_carry_their_features(grids, random):
    first = grids[0]
    voxels = first.voxels().numpy()
    features = random.normal(size=(len(voxels), 2))
    cube = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
    wide = first.dilate(1)
    equal(wide.voxels(), in_order(voxels[:, None] + cube))
    equal(first.refine((1, 2, 1)).coarsen([1, 2, 1]).union(wide).voxels(), wide.voxels())
    equal(first.prune(features[:, 0] > 0).voxels(), voxels[features[:, 0] > 0])
    _, spread = first.upsample(features, 1, onto=wide)
    equal(spread.numpy()[wide.index(voxels).numpy()], features)

    coarse, sums = first.pool(features, mode="sum")
    equal(coarse.voxels(), in_order(voxels // 2))
    close(sums.numpy().sum(0), features.sum(0))
    fine, copies = coarse.upsample(sums)
    close(fine.pool(copies)[1], sums)


def test_dense_volumes(device, random):
    volume = random.normal(size=(9, 2, 11, 3)).astype("f4")
    grids, features = Grids.from_dense(volume, device=device)
    equal(features, volume[tuple(grids.voxels().numpy().T)])
    equal(grids.to_dense(features=features).numpy(), volume, strict=True)
    parts = [volume[..., 0], volume[:2, :, :, 1]]
    grids, features = Grids.from_dense(parts, mask=[part > 0 for part in parts], device=device)
    equal(grids.to_dense(1, [(0, 0, 0), (1, 1, 10)], features=features), parts[1].clip(0))


@pytest.mark.parametrize(
    ("dtype", "shape", "kind"),
    [
        ("f4", (), "float"),
        ("f8", (1, 3), "Vec3d"),
        ("f4", (2, 2), "OnIndex"),
        ("f2", (3,), "OnIndex"),
        ("?", (), "OnIndex"),
    ],
)
def test_features_survive_a_file(grids, clouds, random, tmp_path, dtype, shape, kind):
    features = random.integers(0, 2, (grids.offsets[-1], *shape)).astype(dtype)
    grids.write(tmp_path / "a.nvdb", features=features)
    back = Grids.read(tmp_path / "a.nvdb", grids.device)
    assert (back.info("c").type, back.info("c").feature_shape) == (kind, shape)
    equal(back.features().numpy(), features, strict=True)
    equal(back.features("a").numpy(), features[: grids.offsets[1]], strict=True)
    equal(back.voxels(), grids.voxels())
    expected = weights(grids, clouds) @ features.reshape(len(features), -1)
    close(back.sample(clouds).numpy().reshape(100, -1), expected, atol=1e-5)
    assert Grids.from_bytes((tmp_path / "a.nvdb").read_bytes()).to_bytes() == back.to_bytes()


def test_mistakes_are_named(grids, clouds):
    rows = np.zeros(grids.offsets[-1])
    for error, cause, mistake in [
        (
            qferry.BadRow,
            "row 0 of grid 1",
            lambda: Grids.from_points([[[0, 0, 0]], [[0, np.inf, 0]]], 1),
        ),
        (
            ValueError,
            r"\[2, 1\] or \[2, 3\], not \[2\]",
            lambda: Grids.from_points(clouds[::2], [1, 2]),
        ),
        (TypeError, "offsets are whole", lambda: Grids.from_points(clouds[0], 1, offsets=[0, 0.5])),
        (ValueError, "offsets must rise", lambda: Grids.from_points(clouds[0], 1, offsets=[0, 9])),
        (ValueError, "voxels are integers", lambda: Grids.from_voxels(clouds)),
        (ValueError, "a volume is", lambda: Grids.from_dense(np.ones((3, 3)))),
        (
            ValueError,
            "3 grids, but there are points for 1",
            lambda: grids.sample(clouds[0], features=rows),
        ),
        (
            ValueError,
            "values of grid 0 need 60",
            lambda: grids.splat(clouds, [np.ones(n) for n in (40, 0, 60)]),
        ),
        (ValueError, "trilinear, nearest", lambda: grids.sample(clouds, mode="cubic")),
        (ValueError, "holds no features", lambda: grids.sample(clouds)),
        (ValueError, "a mask has a bool", lambda: grids.prune([True])),
        (TypeError, "a factor is a whole", lambda: grids.coarsen(1.5)),
        (TypeError, "as features=", lambda: grids.sample(clouds, rows)),
        (TypeError, "as features=", lambda: grids.write("never.nvdb", rows)),
        (KeyError, "no grid is named 'd'", lambda: grids["d"]),
    ]:
        with pytest.raises(error, match=cause):
            mistake()


@pytest.mark.parametrize("mode", ["trilinear", "nearest"])
def test_gradients_agree_with_finite_differences(torch, place, mode):
    import qferry.torch

    torch.manual_seed(1)
    first, second = (
        torch.randn(n, 3, dtype=torch.float64, device=place, requires_grad=True) for n in (5, 3)
    )
    grids = Grids.from_points([first, second], [0.9, 1.1, 2])
    features, values = (
        first.new_empty(n, 2).normal_().requires_grad_() for n in (grids.offsets[-1], 8)
    )
    for move, rows in [(qferry.torch.sample, features), (qferry.torch.splat, values)]:
        torch.autograd.gradcheck(
            lambda a, b, c, move=move: move(grids, [a, b], c, mode=mode),
            (first, second, rows),
            nondet_tol=1e-12,
        )
    with pytest.raises(BufferError, match=r"qferry\.torch\.sample"):
        grids.sample([first.detach(), second.detach()], features=features)
    reversed_rows = first.detach().cpu().numpy()[::-1]
    found = qferry.torch.sample(grids, [reversed_rows, []], features, mode=mode)
    torch.testing.assert_close(
        found.flip(0), qferry.torch.sample(grids, [first, []], features, mode=mode)
    )
    halves = features.detach().bfloat16().requires_grad_()
    qferry.torch.sample(grids, [first, second], halves).sum().backward()
    assert halves.grad.dtype == torch.bfloat16 and halves.grad.sum() > 0


@pytest.fixture
def warp(tmp_path):
    warp = library("warp")
    warp.config.kernel_cache_dir = str(tmp_path / "kernels")
    return warp


def read_with_warp(warp, path, voxels):
    """The index or the float of each voxel in the file's first grid."""

    @warp.kernel
    def read(
        grid: warp.uint64,
        at: warp.array(dtype=warp.vec3i),
        holds_floats: bool,
        found: warp.array(dtype=float),
    ):
        ijk = at[warp.tid()]
        if holds_floats:
            found[warp.tid()] = warp.volume_lookup_f(grid, ijk[0], ijk[1], ijk[2])
        else:
            found[warp.tid()] = float(warp.volume_lookup_index(grid, ijk[0], ijk[1], ijk[2]))

    with path.open("rb") as file, warp.ScopedDevice("cpu"):
        volume = warp.Volume.load_from_nvdb(file)
        found = warp.zeros(len(voxels), dtype=float)
        places = warp.array(np.int32(voxels), dtype=warp.vec3i)
        warp.launch(read, len(voxels), [volume.id, places, not volume.is_index, found])
        return found.numpy().copy()


def test_warp_finds_the_same_indices(warp, random, tmp_path):
    voxels = random.integers(-4, 4, (600, 3)) + 4096 * random.integers(0, 2, (600, 1))
    grids = Grids.from_voxels([warp.array(voxels[:300], dtype=warp.vec3i, device="cpu")], 0.1)
    equal(grids.voxels(), in_order(voxels[:300]))
    for features in (None, np.zeros((grids.offsets[-1], 8))):
        grids.write(tmp_path / "a.nvdb", features=features)
        equal(read_with_warp(warp, tmp_path / "a.nvdb", voxels), grids.index(voxels))


@pytest.mark.parametrize(
    "name",
    [
        "examples/assets/rocks",
        *(f"tests/assets/{n}" for n in ("torus", "test_grid", "test_index_grid")),
    ],
)
def test_the_files_that_warp_ships_give_warps_answers(warp, name, random):
    path = Path(warp.__file__).parent / f"{name}.nvdb"
    grids = Grids.read(path)[:1]
    active = grids.voxels().numpy()
    assert len(active) >= grids.info(0).active_voxels > 0
    voxels = random.choice(active[active[:, 0] > -(2**31)], 500) + random.integers(-3, 4, (500, 3))
    found = grids.index(voxels) if "index" in name else grids.lookup(voxels)
    equal(found, read_with_warp(warp, path, voxels))


def test_the_example_fits_distances_that_warp_reads(torch, warp, example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = example("fit_grid_features")
    assert names["error"] < 0.1
    assert (tmp_path / "torus.png").read_bytes().startswith(b"\x89PNG")
    found = read_with_warp(warp, tmp_path / "shapes.nvdb", [[11, 0, 0], [0, -12, 0], [0, 0, 13]])
    close(found, [-0.05, 0, 0.05], atol=0.01)


def test_a_slice_tells_of_features_that_are_not_finite(command, tmp_path):
    grids = Grids.from_points([[0, 0, 0], [2, 2, 0]], 1)
    grids.write(tmp_path / "nan.nvdb", features=[np.nan, np.nan])
    words = [command, "grid", "slice", "nan.nvdb", "-o", "slice.png"]
    result = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert "all finite values are 0; not finite: 2" in result.stderr
