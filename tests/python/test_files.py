"""Files as NumPy, pandas and PyTorch write them."""

import gzip
import subprocess
from pathlib import Path

import numpy as np
import pytest

import qferry
from conftest import library
from oracle import assert_states


def assert_reads_as(path, samples, **options):
    np.testing.assert_array_equal(
        qferry.encode(path, dtype="complex128", **options).numpy(),
        qferry.encode(np.ascontiguousarray(samples), dtype="complex128", device="auto").numpy(),
    )


@pytest.mark.parametrize("code", "?bhilBHILefdgFDG")
def test_npy_of_every_type_order_and_version(tmp_path, random, code):
    samples = random.uniform(1, 100, (5, 2, 3)).astype(code)
    if samples.dtype.kind == "c":
        samples += 1j * samples[::-1]
    for byte_order, order, version in ("<C1", ">C2", "<F3", ">F1"):
        stored = samples.astype(samples.dtype.newbyteorder(byte_order), order=order)
        with open(tmp_path / "a.npy", "wb") as file:
            np.lib.format.write_array(file, stored, (int(version), 0))
        states = qferry.encode(tmp_path / "a.npy", dtype="complex128")
        assert_states(states, samples.reshape(5, 6))


@pytest.mark.parametrize("order", "CF")
def test_npy_of_many_pieces(tmp_path, random, order):
    samples = np.asarray(random.random((9001, 10, 30), np.float32), order=order)
    np.save(tmp_path / "a.npy", samples)
    rows = samples.reshape(9001, 300)
    assert_reads_as(tmp_path / "a.npy", rows)
    assert_reads_as(tmp_path / "a.npy", rows[:, [7, 3, 299]], columns=[7, 3, 299])
    assert_reads_as(tmp_path / "a.npy", rows[:, 1:], exclude=0)


def test_the_digits_that_scikit_learn_ships(tmp_path, command):
    datasets = library("sklearn.datasets")
    path = Path(datasets.__file__).parent / "data/digits.csv.gz"
    words = command, "encode", path, "--exclude", "64", "-o", tmp_path / "a.npy"
    subprocess.run(words, check=True, timeout=60)
    assert_states(np.load(tmp_path / "a.npy"), datasets.load_digits().data)


def test_gzip_whole_in_members_and_damaged(tmp_path, random):
    samples = random.random((3000, 4))
    np.savetxt(path := tmp_path / "a.csv.gz", samples, delimiter=",")
    assert_reads_as(path, samples)
    packed = path.read_bytes()
    path.write_bytes(packed * 2)
    assert_reads_as(path, np.tile(samples, (2, 1)))
    for damaged, cause in (packed[:-20], "truncated"), (packed[:-8] + bytes(8), "damaged"):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=f"a.csv.gz: the gzip data is {cause}"):
            qferry.encode(path)
    np.save(path := tmp_path / "a.npy", samples)
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert_reads_as(path, samples)


@pytest.mark.filterwarnings("ignore:.*left out column 0")
@pytest.mark.parametrize(
    "style",
    [
        {},
        {"index": False, "header": False},
        {"index": False, "sep": ";", "decimal": ",", "encoding": "latin-1"},
        {"sep": "\t", "encoding": "utf-16", "lineterminator": "\r\n"},
        {"index": False, "sep": " ", "encoding": "utf-8-sig"},
        {"quoting": 1, "decimal": ","},
    ],
    ids=str,
)
def test_csv_as_pandas_saves_it(tmp_path, random, style):
    samples = random.normal(size=(30000, 3)) * 10.0 ** random.integers(-9, 9, (30000, 3))
    frame = library("pandas").DataFrame(samples, columns=["Größe", "b c", "d,e"])
    frame.to_csv(tmp_path / "a.csv", **style)
    assert_reads_as(tmp_path / "a.csv", samples)


def test_choices_warnings_and_errors_speak_python(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b,Kind\n3,4,x\n1,,y\n0,0,z\n")
    with pytest.raises(ValueError, match=r"row 0 \(line 2\).*exclude='Kind'"):
        qferry.encode(path)
    with pytest.raises(ValueError, match=r"row 1 \(line 3\).*nulls='drop'"):
        qferry.encode(path, exclude="kind")
    with pytest.raises(qferry.BadRow, match=r"row 2 \(line 4\)") as raised:
        qferry.encode(path, exclude="kind", nulls="drop")
    assert raised.value.row == 2
    out = np.empty((3, 4), complex)
    with pytest.warns(UserWarning, match="a.csv: filled 1 row"):
        qferry.encode(path, "angle", columns=["b", "a"], nulls="zero", out=out)
    assert_states(out, [[4, 3], [0, 1], [0, 0]], "angle")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("rows", [3, 20000])
def test_npz(tmp_path, save, rows):
    samples = np.arange(1.0, rows * 128 + 1).reshape(rows, 128) % 251
    save(path := tmp_path / "a.npz", samples)
    assert_reads_as(path, samples)
    save(path, x=samples[:3], y=["a", "b", "c"])
    with pytest.raises(ValueError, match="choose one of its arrays with columns=; they are x, y"):
        qferry.encode(path)
    assert_reads_as(path, samples[:3], columns="x")
    assert next(iter(qferry.load(path, labels="y"))).labels == ["a", "b", "c"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_pt_and_npz_run_no_code(tmp_path, torch):
    samples = torch.rand(4, 3, requires_grad=True)
    torch.save(samples, path := tmp_path / "a.pt")
    assert_reads_as(path, samples.detach())
    torch.save({"x": samples.bfloat16(), "y": torch.arange(4)}, path)
    (batch,) = qferry.load(path, labels="y")
    assert_states(batch.states, samples.detach().bfloat16().float())
    assert batch.labels.numpy().tolist() == [0, 1, 2, 3]

    torch.save(Trap(tmp_path / "sprung"), path)
    np.savez(tmp_path / "a.npz", np.array([Trap(tmp_path / "sprung")]))
    for name, cause in ("a.pt", "more than tensors"), ("a.npz", "Object arrays"):
        with pytest.raises(ValueError, match=cause):
            qferry.encode(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (np.array([[1, 2, 2], [2, 1, 2]]), np.array([[1, 2, 2, 0], [2, 1, 2, 0]]) / 3),
        (np.tile([3, 4], (70000, 1)), np.tile([0.6, 0.8], (70000, 1))),
        (np.array([[3e-12, 4e-12]]), [[0.6, 0.8]]),
        (np.array([[3e30, 4e30]], np.float32), [[0.6, 0.8]]),
        (np.array([[30, 40]], np.uint8), [[0.6, 0.8]]),
    ],
    ids=["odd", "many", "tiny", "huge", "uint8"],
)
def test_inputs_that_have_broken_other_encoders(tmp_path, command, samples, expected):
    np.save(tmp_path / "a.npy", samples)
    np.savetxt(tmp_path / "a.csv", samples, encoding="utf-8-sig")
    for name in ("a.npy", "a.csv"):
        subprocess.run([command, "encode", name, "-o", "out.npy"], cwd=tmp_path, check=True)
        np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=2e-7)


def test_a_row_one_value_longer_than_a_piece(tmp_path, random, device):
    samples = random.random((2, 2**20 + 1), np.float32)
    np.save(tmp_path / "a.npy", samples)
    padded = np.full((3, 2**21), 7, np.complex64)
    qferry.encode(tmp_path / "a.npy", device=device, out=padded[:2])
    assert_states(padded[:2], samples)
    assert (padded[2] == 7).all()
    assert_states(qferry.encode(tmp_path / "a.npy", device=device), samples)


def test_a_first_row_that_could_be_names_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("country,2019,2020\nFR,1.5,2.5\n")
    with pytest.raises(ValueError, match=r"line 1 is unlike the rows below it.* header=True"):
        qferry.encode(tmp_path / "a.csv", exclude=0)
    assert len(qferry.encode(tmp_path / "a.csv", exclude=0, header=False)) == 2
    assert_states(qferry.encode(tmp_path / "a.csv", exclude=0, header=True), [[1.5, 2.5]])


def test_a_folder_is_read_through_its_links(tmp_path):
    for name, row in {"data/k=1": [3, 4], "elsewhere": [5, 12]}.items():
        (tmp_path / name).mkdir(parents=True)
        np.save(tmp_path / name / "a.npy", [row])
    (tmp_path / "data/k=2").symlink_to(tmp_path / "elsewhere")
    with pytest.warns(UserWarning, match="only in the names of folders"):
        assert_states(qferry.encode(tmp_path / "data"), [[3, 4], [5, 12]])
    (tmp_path / "data/loop").symlink_to(tmp_path / "data")
    with pytest.warns(UserWarning, match="only in the names of folders"):
        assert_states(qferry.encode(tmp_path / "data"), [[3, 4], [5, 12]])
