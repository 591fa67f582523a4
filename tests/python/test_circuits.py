"""Circuits in the calls that take them. Each qubit of PAIR has a cosine for its Z."""

import copy
import ctypes
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import qferry
from test_c_interface import BAD_ROW, COMPLEX128, FLOAT64, INVALID_ARGUMENT, OK, C
from test_long_work import PEAK

DATA = Path(__file__).with_name("data")


def pair(**start):
    circuit = qferry.Circuit(2, **start)
    x, w = circuit.features(2), circuit.weights(2)
    for qubit, angle in enumerate(np.sin(x) * w + np.float32(0.5)):
        circuit.ry(angle, qubit)
    return circuit


def angles(x, w):
    return np.sin(x) * w + 0.5


def states(x, w):
    low, high = (np.stack([np.cos(a / 2), np.sin(a / 2)], 1) for a in angles(x, w).T)
    return (high[:, :, None] * low[:, None]).reshape(-1, 4)


@pytest.fixture
def x(random):
    return random.normal(size=(9, 2))


W = np.array([0.7, -1.9])


def test_shapes_and_types_follow_the_inputs(x, device):
    by_row = np.outer(np.arange(9), W)
    found = qferry.expectation(x, pair(), ["Z0", "Z1"], weights=by_row, device=device)
    assert found.device == device
    assert_allclose(found.numpy(), np.cos(angles(x, by_row)), atol=1e-14)
    single = qferry.expectation(x[0].astype("f4"), pair(), "2 Z1 - 1", weights=W.astype("f4"))
    assert (single.shape, single.dtype) == ((1,), np.float32)
    assert_allclose(single, 2 * np.cos(angles(x, W))[0, 1:] - 1, atol=1e-6)
    assert qferry.encode(x.astype("f4"), pair(), weights=W).dtype == np.complex128
    out = np.empty((9, 2))
    qferry.probabilities(x, pair(), 1, weights=qferry.array(W, device), out=out)
    assert_allclose(out[:, 1], np.sin(angles(x, W)[:, 1] / 2) ** 2, atol=1e-14)


def test_a_circuit_without_features_needs_no_samples(device):
    circuit = qferry.Circuit(1)
    circuit.rx(circuit.weights(1)[0], 0)
    weights = qferry.array([[1.0], [2.0]], device)
    assert_allclose(
        qferry.expectation(None, circuit, "Z0", weights=weights).numpy(), np.cos([[1], [2]])
    )
    gradients = qferry.expectation_vjp(None, circuit, "Z0", [1.0], weights=[1.0], device=device)
    assert gradients.x is None
    assert_allclose(gradients.weights.numpy(), [-np.sin(1)])


def test_shots_repeat_only_with_a_seed(x, device):
    def draw(**seed):
        return qferry.sample(x, pair(), 2000, weights=W, device=device, **seed).numpy()

    assert_array_equal(draw(seed=1), draw(seed=1))
    assert (draw() != draw()).any()
    assert_allclose((draw(seed=2) == 3).mean(1), states(x, W)[:, 3] ** 2, atol=0.05)


def test_files_loaders_and_kernels_take_one(x, device, tmp_path):
    np.savetxt(path := tmp_path / "x.csv", x, delimiter=",")
    expected, given = states(x, W), {"weights": W, "device": device}
    assert_allclose(qferry.encode(path, pair(), **given).numpy(), expected, atol=1e-14)
    values = qferry.expectation(path, pair(), "Z0", **given).numpy()
    assert_allclose(values, np.cos(angles(x, W))[:, :1], atol=1e-14)
    kernel = qferry.fidelity_kernel(x, x[:2], encoding=pair(), **given).numpy()
    assert_allclose(kernel, (expected @ expected[:2].T) ** 2, atol=1e-14)
    changing = W.copy()
    loader = qferry.load(path, pair(), weights=changing, batch_size=4, device=device)
    changing[:] = 0
    for each in loader, pickle.loads(pickle.dumps(loader)):
        assert_allclose(np.vstack([batch.states.numpy() for batch in each]), expected, atol=1e-14)
    with pytest.raises(ValueError, match="one row of weights for all samples"):
        qferry.load(x, pair(), weights=np.ones((9, 2)))


def test_copies_and_pickles_are_whole_and_apart(x):
    circuit = pair(start="qiskit-zz", reps=1, entanglement=[(0, 1)])
    expected = qferry.encode(x, circuit, weights=W).numpy()
    stored = pickle.loads((DATA / "circuit.pickle").read_bytes())
    copies = [copy.copy(circuit), copy.deepcopy(circuit), pickle.loads(pickle.dumps(circuit))]
    circuit.h(0)
    for each in *copies, stored:
        assert_array_equal(qferry.encode(x, each, weights=W), expected)
    with pytest.raises(ValueError, match="without_start"):
        circuit.to_qasm()
    assert str(circuit).splitlines()[0] == "q0: -[qiskit-zz]--RY(sin(x0)*w0 + 0.5)--H--"


def test_mistakes_are_named(x):
    circuit = pair()
    for call, kind, message in [
        (lambda: circuit.h(2), ValueError, "h names qubit 2"),
        (lambda: circuit.h(1 << 40), ValueError, "no circuit has a qubit"),
        (lambda: circuit.rx(0, 0.5), TypeError, "a qubit is a whole number"),
        (lambda: circuit.rx(np.complex64(1j), 0), TypeError, "an angle is a real number"),
        (lambda: circuit.cx([0, 1], [1, 0, 1]), ValueError, "differ in length"),
        (lambda: circuit.append("foo"), ValueError, "unknown gate 'foo'"),
        (lambda: qferry.Circuit(2, reps=2), TypeError, "option of a start"),
        (lambda: qferry.encode(x, circuit), ValueError, "2 weights, but none"),
        (lambda: qferry.encode(x, circuit, weights=[1, 2, 3]), ValueError, "but 3 were given"),
        (lambda: qferry.encode(x, circuit, weights=np.ones((9, 2, 1))), ValueError, "flatten"),
        (lambda: qferry.encode(x, "angle", weights=W), TypeError, "only a circuit takes weights"),
        (lambda: qferry.expectation(x, circuit, "Z0", weight=W), TypeError, "no option weight"),
        (lambda: qferry.expectation(x, circuit, [{"Z0": 1j}], weights=W), TypeError, "real number"),
        (
            lambda: qferry.expectation(x, circuit, "Z0", weights=[1, np.nan]),
            qferry.BadRow,
            "weight",
        ),
        (
            lambda: qferry.sample(x, circuit, 3, weights=W, out=np.empty((9, 2), int)),
            ValueError,
            "shots",
        ),
    ]:
        with pytest.raises(kind, match=message):
            call()


MEASURE = """
import sys, numpy, qferry
rows, layers = map(int, sys.argv[1:])
c = qferry.Circuit(12)
x = c.features(1)
for _ in range(layers):
    c.ry(x[0], range(12))
    c.cx(range(11), range(1, 12))
ones = numpy.ones((rows, 1))
qferry.expectation_vjp(ones, c, "Z11", ones, memory_budget=8 << 20, device="cpu")
"""


def test_memory_keeps_to_the_budget_however_many_rows_and_gates():
    def peak(rows, layers):
        words = [sys.executable, "-c", PEAK, sys.executable, "-c", MEASURE, str(rows), str(layers)]
        return int(subprocess.check_output(words))

    least = peak(8, 1)
    for rows, layers in (1000, 1), (64, 100):  # their states alone would take 125 MiB, or 9 GiB
        assert peak(rows, layers) - least < 48 << 20


def test_the_command_measures_encodes_and_compares(x, tmp_path, command):
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "w.npy", W.reshape(2, 1, 1))
    (tmp_path / "c.qasm").write_text(pair().to_qasm())

    def run(*words, weights=("--weights", "w.npy")):
        words = [command, words[0], "x.npy", "--circuit", "c.qasm", *weights, *words[1:]]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    def written(*words):
        run(*words, "-o", "out.npy").check_returncode()
        return np.load(tmp_path / "out.npy")

    cosines = np.cos(angles(x, W))
    found = written("measure", "--observable", "Z1", "--observable=-Z0 Z1", "--dtype", "float64")
    assert_allclose(found, np.c_[cosines[:, 1], -cosines.prod(1)], atol=1e-14)
    assert_allclose(written("encode"), states(x, W), atol=1e-6)
    assert_allclose(written("kernel"), (states(x, W) @ states(x, W).T) ** 2, atol=1e-6)
    preview = run("measure", "--observable", "Z0", "--dtype", "float64").stdout
    assert f"row 1\n{cosines[1, 0]:12.6f}  Z0" in preview
    assert "names qubit 5" in run("measure", "--observable", "Z5", "--estimate").stderr
    assert "--weights" in run("measure", "--observable", "Z0", weights=()).stderr
    assert run("encode", "-o", "w.npy").returncode == 2


class Matrix(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        *((name, ctypes.c_int64) for name in ("rows", "cols", "ld")),
        ("type", ctypes.c_int),
        ("order", ctypes.c_char),
    )


class Call(ctypes.Structure):
    _fields_ = (
        ("device", ctypes.c_char_p),
        *((name, ctypes.c_void_p) for name in ("stream", "circuit")),
        ("encoding", ctypes.c_char_p),
        *((name, Matrix) for name in ("x", "y", "w", "results", "cotangents", "of_x", "of_w")),
        ("wait", ctypes.c_int),
    )


def test_the_c_interface(x):
    handle, sizes = ctypes.c_void_p(), [ctypes.c_int() for _ in range(3)]
    assert (
        C.qferry_circuit_create(b"qubit q; h r;", None, None, ctypes.byref(handle))
        == INVALID_ARGUMENT
    )
    assert b"line 1" in C.qferry_last_error()
    assert (
        C.qferry_circuit_create(pair().to_qasm().encode(), None, None, ctypes.byref(handle)) == OK
    )
    assert C.qferry_circuit_sizes(handle, *map(ctypes.byref, sizes)) == OK
    assert [size.value for size in sizes] == [2, 2, 2]
    x = np.asfortranarray(x)

    def call(**arrays):
        def matrix(a):
            order, ld = (b"C", a.shape[1]) if a.flags.c_contiguous else (b"F", len(a))
            kind = {"f": FLOAT64, "c": COMPLEX128, "i": 7}[a.dtype.kind]
            return Matrix(a.ctypes.data, *a.shape, ld, kind, order)

        given = {name: matrix(a) for name, a in {"x": x, "w": W[None], **arrays}.items()}
        return ctypes.byref(Call(b"cpu", None, handle, wait=1, **given))

    values, of_w, ones = np.empty((9, 1)), np.empty((1, 2)), np.ones((9, 1))
    words = (ctypes.c_char_p * 1)(b"Z0 + Z1")
    assert C.qferry_expectation(call(results=values, cotangents=ones, of_w=of_w), words, 1) == OK
    assert_allclose(values[:, 0], np.cos(angles(x, W)).sum(1), atol=1e-14)
    assert_allclose(of_w[0], -(np.sin(angles(x, W)) * np.sin(x)).sum(0), atol=1e-13)
    found, chances, shots = np.empty((9, 4), complex), np.empty((9, 4)), np.empty((9, 50), int)
    assert C.qferry_states(call(results=found)) == OK
    assert_allclose(found, states(x, W), atol=1e-14)
    assert C.qferry_probabilities(call(results=chances), (ctypes.c_int * 2)(0, 1), 2) == OK
    assert_allclose(chances, states(x, W) ** 2, atol=1e-14)
    assert C.qferry_sample(call(results=shots), ctypes.c_uint64(4)) == OK
    assert_array_equal(shots, qferry.sample(x, pair(), 50, seed=4, weights=W))
    assert C.qferry_expectation(call(cotangents=ones), words, 1) == INVALID_ARGUMENT
    kernel, y = np.empty((9, 3), order="F"), x[:3] + 0.5
    assert C.qferry_fidelity_kernel(call(y=y, results=kernel)) == OK
    assert_allclose(kernel, (states(x, W) @ states(y, W).T) ** 2, atol=1e-14)
    assert C.qferry_states(call(y=y, results=found)) == INVALID_ARGUMENT
    x[3, 1] = np.inf
    assert C.qferry_expectation(call(results=values), words, 1) == BAD_ROW
    C.qferry_circuit_destroy(handle)
