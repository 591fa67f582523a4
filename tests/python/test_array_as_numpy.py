"""An Array where NumPy's users would put one. NumPy is the oracle."""

import operator

import numpy as np
import pytest

import qferry
from conftest import library
from oracle import assert_states

BINARY = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "matmul",
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
]


def same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def random_index(random, shape):
    def item(length):
        start, stop = (int(end) for end in random.integers(-length - 1, length + 2, 2))
        return [
            int(random.integers(-length, length)),
            np.int64(random.integers(length)),
            slice(None),
            slice(start, stop, int(random.choice([1, 2, -1, -3]))),
            random.integers(length, size=2),
            [0, length - 1],
        ][random.integers(6)]

    items = [item(length) for length in shape[: random.integers(1, len(shape) + 1)]]
    if random.random() < 0.3:
        items.insert(random.integers(len(items) + 1), None)
    return (*items, ...) if random.random() < 0.2 else tuple(items)


@pytest.mark.parametrize("shape", [(6,), (5, 4), (4, 3, 5)])
def test_any_index_reads_and_writes_what_numpys_does(device, random, shape):
    values = random.normal(size=shape)
    array = qferry.array(values, device)
    for number in range(100):
        index = random_index(random, shape)
        same(array[index], np.asarray(values[index]))
        array[index] = values[index] = number
        same(array, values)
    same(array[values > 50], values[values > 50])
    with pytest.raises(IndexError):
        array[shape[0]]


def test_rows_stay_on_their_device(device, random):
    samples = random.normal(size=(9, 4))
    states = qferry.encode(samples, device=device)
    before = device.counters()
    parts = {2: states[2], (1, 8, 3): states[1:8:3], (8, None, -1): states[::-1]}
    assert device.counters() == before
    for index, part in parts.items():
        assert type(part) is qferry.Array
        assert part.device == device
        rows = samples[slice(*index) if isinstance(index, tuple) else index]
        assert_states(part, rows)
        assert_states(qferry.encode(part), rows)


@pytest.mark.parametrize("name", BINARY)
def test_operators_give_numpys_results(device, random, name):
    function = getattr(operator, name)
    a, b = random.integers(1, 4, size=(2, 3, 3)).astype(np.float32)
    ours, other = qferry.array(a, device), qferry.array(b, device)
    for left, right in [(ours, other), (ours, b), (a, other)]:
        same(function(left, right), function(a, b))
    if name != "matmul":
        same(function(2, ours), function(2, a))


def test_an_assignment_reaches_the_device_or_raises(device):
    kernel = alias = qferry.array(np.ones((2, 2)), device)
    kernel += np.eye(2)
    same(alias, np.eye(2) + 1)
    if device != "cpu":
        with pytest.raises(ValueError, match="read-only"):
            kernel.T[0, 0] = 7


def test_one_value_is_a_number(device):
    value = qferry.array(np.float64(2.5), device)
    assert (float(value), f"{value:.2f}", bool(value), round(value)) == (2.5, "2.50", True, 2)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(qferry.array([1, 2], device))


def test_a_bad_row_is_raised_by_whatever_reads_the_values(device):
    states = qferry.encode([[1, 0], [0, 0]], device=device, wait=False)
    for use in (abs, np.sum, lambda array: array[:, 0], lambda array: array[1].numpy()):
        with pytest.raises(qferry.BadRow):
            use(states)


def test_scikit_learn_takes_a_kernel_matrix(device, random):
    svm, selection = library("sklearn.svm"), library("sklearn.model_selection")
    kernel = qferry.fidelity_kernel(random.random((20, 2)), encoding="angle", device=device)

    def scores(matrix):
        return selection.cross_val_score(svm.SVC(kernel="precomputed"), matrix, np.arange(20) % 2)

    same(scores(kernel), scores(kernel.numpy()))


def test_qiskit_takes_a_state(device):
    info = library("qiskit.quantum_info")
    states = qferry.encode([[1.0, 0], [3, 4]], device=device)
    np.testing.assert_allclose(info.Statevector(states[1]).probabilities(), [0.36, 0.64])


def test_pennylane_takes_states(device):
    qml = library("pennylane")

    @qml.qnode(qml.device("default.qubit"))
    def probabilities(state):
        qml.StatePrep(state, wires=0)
        return qml.probs(0)

    states = qferry.encode([[1.0, 0], [3, 4]], device=device)
    np.testing.assert_allclose(probabilities(states), [[1, 0], [0.36, 0.64]])
    np.testing.assert_allclose(probabilities(states[1]), [0.36, 0.64])


@pytest.mark.parametrize("maker", ["pandas.DataFrame", "jax.numpy.asarray", "torch.as_tensor"])
def test_other_libraries_take_it(random, maker):
    module, _, name = maker.rpartition(".")
    values = random.normal(size=(3, 2)).astype(np.float32)
    made = getattr(library(module), name)(qferry.array(values, "cpu"))
    same(made.cpu() if module == "torch" else made, values)


def test_a_program_can_tell_it_from_numpys(device):
    assert not isinstance(qferry.array([1], device), np.ndarray)


def test_numpy_cannot_resize_an_out_under_its_result():
    out = np.zeros((1, 2), np.complex64)
    states = qferry.encode([[3, 4]], out=out)
    with pytest.raises(ValueError, match="resize"):
        out.resize((1 << 20, 2), refcheck=False)
    assert_states(states, [[3, 4]])


def test_a_result_follows_a_tensor_that_is_resized(torch):
    place = "cuda" if torch.cuda.is_available() else "cpu"
    out = torch.zeros((1, 2), dtype=torch.complex64, device=place)
    states = qferry.encode([[3, 4]], out=out)
    out.resize_(1 << 20, 2)
    litter = [torch.full((1, 2), 9j, device=place) for _ in range(50)]
    assert_states(states, [[3, 4]])
    assert np.from_dlpack(states.to("cpu")).shape == litter[0].shape
