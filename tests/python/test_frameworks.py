"""The same vectors as Qiskit and PennyLane themselves, global phase included."""

import pickle

import numpy as np
import pytest

import qferry
from conftest import library

PATTERNS = ["full", "linear", "reverse_linear", "pairwise", "circular"]
LISTED = {1: [(2,), (0,)], 2: [(3, 0), (1, 2), (0, 3)], 3: [(0, 1, 2)]}


def assert_same(device, x, expected, encoding, **options):
    for dtype, bound in [("complex64", 2e-5), ("complex128", 1e-12)]:
        states = qferry.encode(x, encoding, dtype=dtype, device=device, **options).numpy()
        assert states.shape == np.shape(expected)
        assert np.linalg.norm(states - expected, axis=-1).max() <= bound


@pytest.fixture(scope="module")
def qiskit_state():
    maps, info = library("qiskit.circuit.library"), library("qiskit.quantum_info")

    def state(x, encoding, **options):
        make = getattr(maps, encoding.removeprefix("qiskit-") + "_feature_map")
        return info.Statevector(make(len(x), **options).assign_parameters(x)).data

    return state


@pytest.fixture(scope="module")
def qml():
    return library("pennylane")


def pennylane_state(qml, embedding, x, qubits, **options):
    @qml.qnode(qml.device("default.qubit", wires=qubits))
    def circuit():
        getattr(qml, embedding)(x, wires=range(qubits), **options)
        return qml.state()

    return circuit()


@pytest.mark.parametrize(
    ("encoding", "qubits", "options"),
    [
        *[(name, n, {}) for name in ("qiskit-z", "qiskit-zz", "qiskit-pauli") for n in (2, 5)],
        ("qiskit-z", 1, {"reps": 3, "alpha": 0.7}),
        ("qiskit-zz", 13, {"entanglement": "circular"}),
        *[("qiskit-zz", n, {"entanglement": e, "reps": 3}) for e in PATTERNS for n in (2, 5)],
        ("qiskit-zz", 4, {"entanglement": LISTED, "alpha": -1.5}),
        *[("qiskit-pauli", 5, {"paulis": ["Y", "XZ", "YY"], "entanglement": e}) for e in PATTERNS],
        *[
            ("qiskit-pauli", n, {"paulis": ["XYZ", "x"], "entanglement": e, "alpha": 0.4})
            for e in ("full", "linear", "reverse_linear", "circular")
            for n in (3, 5)
        ],
        ("qiskit-pauli", 4, {"paulis": ["X", "IY", "ZI", "II", "YX"], "entanglement": LISTED}),
        ("qiskit-pauli", 11, {"paulis": ["YX", "ZZZ"], "entanglement": "circular", "reps": 1}),
    ],
)
def test_qiskit(device, random, qiskit_state, encoding, qubits, options):
    x = random.uniform(-3, 3, qubits)
    assert_same(device, x, qiskit_state(x, encoding, **options), encoding, **options)


@pytest.mark.parametrize("rotation", "XYZ")
def test_pennylanes_angles(device, random, qml, rotation):
    x = random.uniform(-7, 7, (3, 5))
    expected = pennylane_state(qml, "AngleEmbedding", x, 5, rotation=rotation)
    assert_same(device, x, expected, "pennylane-angle", rotation=rotation)


def test_pennylanes_defaults(device, random, qml):
    x = random.uniform(-3, 3, (3, 4))
    assert_same(device, x, pennylane_state(qml, "AngleEmbedding", x, 4), "pennylane-angle")
    assert_same(device, x, pennylane_state(qml, "IQPEmbedding", x, 4), "pennylane-iqp")


@pytest.mark.parametrize("pairs", [None, [], [[3, 0], [1, 2]], [(0, 1), (1, 0)]])
@pytest.mark.parametrize("qubits", [4, 13])
def test_pennylanes_iqp(device, random, qml, qubits, pairs):
    x = random.uniform(-3, 3, qubits)
    expected = pennylane_state(qml, "IQPEmbedding", x, qubits, n_repeats=2, pattern=pairs)
    assert_same(device, x, expected, "pennylane-iqp", reps=2, pairs=pairs)


def test_pennylanes_padding_and_bits(device, random, qml):
    x = random.normal(size=(3, 5))
    expected = pennylane_state(qml, "AmplitudeEmbedding", x, 4, pad_with=0.3)
    assert_same(device, x, expected, "amplitude", qubits=4, pad_with=0.3)
    bits = np.array([1, 1, 0, 1, 0])
    assert_same(
        device, bits, pennylane_state(qml, "BasisEmbedding", bits, 5), "basis", bit_order="big"
    )


def test_pennylanes_spare_wires_and_complex_padding(device, random, qml):
    def state(prepare):
        return qml.QNode(
            lambda: (prepare(), qml.state())[1], qml.device("default.qubit", wires=3)
        )()

    x = random.normal(size=2)
    theirs = state(lambda: qml.AngleEmbedding(x, range(3)))
    np.testing.assert_allclose(
        qferry.encode(x, "pennylane-angle", 3, device=device), theirs, atol=1e-13
    )
    padding = 0.3 - 2j
    theirs = state(lambda: qml.AmplitudeEmbedding(x + 0j, range(3), pad_with=padding))
    np.testing.assert_allclose(
        qferry.encode(x, qubits=3, pad_with=padding, device=device), theirs, atol=1e-13
    )


def test_options_reach_files_and_loaders(tmp_path, random, qiskit_state):
    x = random.uniform(-3, 3, (3, 4))
    np.save(tmp_path / "x.npy", x)
    expected = [qiskit_state(row, "qiskit-zz", reps=1, entanglement="linear") for row in x]
    options = {"reps": np.int64(1), "entanglement": np.array([[0, 1], [1, 2], [2, 3]])}
    assert_same("cpu", tmp_path / "x.npy", expected, "qiskit-zz", **options)
    loader = pickle.loads(pickle.dumps(qferry.load(x, "qiskit-zz", device="cpu", **options)))
    np.testing.assert_allclose(next(iter(loader)).states.numpy(), expected, atol=1e-12)

    np.save(tmp_path / "bits.npy", [0, 1, 1])
    assert_same("cpu", tmp_path / "bits.npy", np.eye(8)[6], "basis", bit_order="little")


@pytest.mark.parametrize(
    ("encoding", "options", "error", "text"),
    [
        ("qiskit", {}, ValueError, "qiskit-zz"),
        ("pennylane-iqp", {"n_repeats": 2}, ValueError, "pennylane-iqp takes: reps, pairs"),
        ("qiskit-zz", {"reps": 1.5}, ValueError, "use a whole number"),
        ("qiskit-zz", {"reps": True}, ValueError, "use a whole number"),
        ("qiskit-zz", {"entanglement": len}, ValueError, "use tuples of qubits"),
        ("qiskit-zz", {"entanglement": {2: [(0, 1)]}}, ValueError, "under the key 1"),
        ("qiskit-zz", {"entanglement": {1: [0, 2], 2: [(0, 1)]}}, ValueError, "list of 1-tuples"),
        ("qiskit-pauli", {"paulis": "XY"}, TypeError, "a list of words"),
        ("amplitude", {"normalize": True}, ValueError, "unknown option 'normalize'"),
        ("amplitude", {"qubit": None}, ValueError, "unknown option 'qubit'"),
        ("qiskit-zz", {"entanglement": [(0, 3)]}, ValueError, "names qubit 3"),
        ("amplitude", {"pad_with": "none"}, ValueError, "pad_with"),
        ("basis", {}, ValueError, "bit_order"),
    ],
)
def test_a_wrong_option_is_named(encoding, options, error, text):
    with pytest.raises(error, match=text):
        qferry.encode([1, 0, 1], encoding, **options)
