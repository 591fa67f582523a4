import os
import subprocess
import sysconfig
from importlib.metadata import version

import numpy as np
import pytest
from numpy.testing import assert_allclose
from packaging.version import Version

import qferry

qml = pytest.importorskip("pennylane", reason="needs pennylane")


def works_with_jax():
    return Version(qml.__version__) >= Version("0.46") or Version(version("jax")) < Version("0.11")


def unitary(random, size):
    return np.linalg.qr(random.normal(size=(size, size, 2)) @ [1, 1j])[0]


def both(function, wires=None, ours=None, **options):
    devices = qml.device("qferry", wires, **(ours or {})), qml.device("default.qubit", wires)
    return [qml.QNode(function, each, **options) for each in devices]


def assert_same(found, expected, tolerance=1e-11):
    if isinstance(expected, tuple | list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, tolerance)
        return
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert_allclose(qml.math.toarray(found), qml.math.toarray(expected), atol=tolerance)


@pytest.mark.parametrize("shots", [None, 20000])
def test_pennylanes_own_suite(tmp_path, shots):
    scripts = sysconfig.get_path("scripts")
    command = [f"{scripts}/pl-device-test", "--device=qferry", f"--shots={shots}", "-q"]
    command += ["-p", "no:cacheprovider", "-k", "" if works_with_jax() else "not jax"]
    environment = {**os.environ, "PATH": f"{scripts}:{os.environ['PATH']}"}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:]
    assert int(result.stdout.rpartition(" passed")[0].split()[-1]) > 350


def gates_of(random):
    """Each takes an array of angles and three wires."""
    one, two, three = (unitary(random, 2**count) for count in (1, 2, 3))
    plain = [getattr(qml, name) for name in sorted(qml.ops.qubit.__ops__)]
    plain += [getattr(qml, name) for name in sorted(qml.ops.op_math.controlled_qubit_ops)]
    gates = [
        lambda a, w, kind=kind: kind(*a[: kind.num_params], wires=w[: kind.num_wires])
        for kind in plain
        if kind.num_wires in (1, 2, 3) and isinstance(kind.num_params, int)
    ]
    return [
        *gates,
        lambda a, w: qml.MultiRZ(a[0], w),
        lambda a, w: qml.PauliRot(a[0], "YIX", w),
        lambda a, w: qml.PauliRot(a[0], "I", w[0]),
        lambda a, w: qml.GlobalPhase(a[0]),
        lambda a, w: qml.QubitUnitary(one, w[0]),
        lambda a, w: qml.QubitUnitary(two, w[:2]),
        lambda a, w: qml.QubitUnitary(three, w),
        lambda a, w: qml.MultiControlledX(w, [0, 1]),
        lambda a, w: qml.AngleEmbedding(a[:2], w, "Y"),
        lambda a, w: qml.IQPEmbedding(a[:3], w, 2),
        lambda a, w: qml.QAOAEmbedding(a[:2], a[:12].reshape(2, 6), w),
        lambda a, w: qml.StronglyEntanglingLayers(a.reshape(2, 3, 3), w),
        lambda a, w: qml.StronglyEntanglingLayers(a.reshape(2, 3, 3), w, [2, 2], qml.CZ),
        lambda a, w: qml.BasicEntanglerLayers(a.reshape(6, 3), w, qml.RY),
        lambda a, w: qml.RandomLayers(a.reshape(2, 9), w),
        lambda a, w: qml.RandomLayers(a.reshape(2, 9), w, seed=7),
        lambda a, w: qml.SimplifiedTwoDesign(a[:3], a[:4].reshape(1, 2, 2), w),
        lambda a, w: qml.ArbitraryUnitary(a[:15], w[:2]),
        lambda a, w: qml.evolve(qml.X(w[0]) + qml.Z(w[0]), 0.4),
        lambda a, w: qml.pow(qml.SX(w[0]), 0.3),
    ]


@pytest.mark.parametrize("wrap", ["plain", "adjoint", "controlled"])
def test_every_gate_gives_the_same_state_and_phase(random, wrap):
    start = unitary(random, 16)[0]
    for gate in gates_of(random):
        *wires, control = random.permutation(["a", "b", "c", "d"]).tolist()
        wrapped = {"adjoint": qml.adjoint, "controlled": lambda op, c=control: qml.ctrl(op, c, [0])}

        def function(angles, gate=gate, wires=wires, wrapped=wrapped):
            qml.StatePrep(start, list("bdac"))
            wrapped.get(wrap, lambda op: op)(gate(angles, wires))
            return qml.state()

        ours, theirs = both(function, list("abcd"))
        for angles in random.normal(size=(2, 18)):  # the second finds its circuit compiled
            assert_same(ours(angles), theirs(angles), 1e-7)


def model(x, w, c):
    qml.AngleEmbedding(x, [2, 0, 1])
    qml.StronglyEntanglingLayers(w, range(3))
    qml.CRY(x[..., 0] * w[0, 0, 0], [1, 2])
    qml.RX(0.3, 1)
    qml.DoubleExcitation(c[0], [0, 1, 2, 3])
    return (
        qml.expval(qml.X(0) @ qml.Y(2) - 0.5 * qml.Z(3) + 2 * qml.I(1)),
        qml.probs([2, 0]),
        qml.expval(qml.Hermitian(np.array([[1, 2j], [-2j, 0]]), 1)),
        qml.expval(qml.Projector([1, 0], [1, 2])),
        qml.var(qml.Y(1)),
        qml.expval(qml.Hamiltonian([c[1], 1.5], [qml.Z(0), qml.X(1)])),
    )


def inputs_of(random, batch):
    return [random.normal(size=shape) for shape in ((*batch, 3), (2, 3, 3), 2)]


def loss_of(node):
    return lambda *given: sum(qml.math.sum(qml.math.sin(each + 1)) for each in node(*given))


@pytest.mark.parametrize("batch", [(), (3,)])
def test_values_and_gradients_under_autograd(random, device, batch):
    ours, theirs = both(model, 4, {"device": device})
    given = inputs_of(random, batch)
    assert_same(ours(*given), theirs(*given))
    given = [qml.numpy.array(each) for each in given]
    assert_same(qml.grad(loss_of(ours))(*given), qml.grad(loss_of(theirs))(*given))


@pytest.mark.parametrize("batch", [(), (3,)])
def test_likewise_under_pytorch(random, torch, place, batch):
    given = [torch.tensor(each, requires_grad=True) for each in inputs_of(random, batch)]
    theirs = both(model)[1]
    expected = torch.autograd.grad(loss_of(theirs)(*given), given)
    by_name, by_data = both(model, ours={"device": place})[0], both(model)[0]
    assert_same(by_name(*given), theirs(*given))
    assert_same(torch.autograd.grad(loss_of(by_name)(*given), given), expected)
    placed = [each.to(place) for each in given]
    assert {each.device.type for each in by_data(*placed)} == {place}
    assert_same(torch.autograd.grad(loss_of(by_data)(*placed), given), expected)


def test_likewise_under_jax(random, jax, place):
    if not works_with_jax():
        pytest.skip("PennyLane 0.45 needs a JAX before 0.11")
    ours, theirs = both(model, 4)
    with jax.enable_x64(), jax.default_device(jax.devices("cpu" if place == "cpu" else "gpu")[0]):
        x, w, c = map(jax.numpy.asarray, inputs_of(random, (3,)))
        expected = jax.grad(loss_of(theirs), (0, 1, 2))(x, w, c)
        for node in ours, jax.vmap(ours, (0, None, None)):
            assert_same(jax.jit(jax.grad(loss_of(node), (0, 1, 2)))(x, w, c), expected)


@pytest.mark.parametrize("batches", [((), ()), ((2,), ()), ((), (2,)), ((2,), (2,))])
@pytest.mark.parametrize("normalize", [False, True])
def test_a_prepared_state_of_any_length_on_any_wires(random, torch, batches, normalize):
    def function(amplitudes, angle, w):
        qml.StatePrep(amplitudes, [0, 2], normalize=normalize)
        qml.CRX(angle, [2, 1])
        qml.RY(w, 0)
        return qml.expval(qml.Z(1) @ qml.X(0) + qml.I(0)), qml.probs([1]), qml.state()

    given = random.normal(size=(*batches[0], 4, 2)) @ [1, 1j], random.normal(size=batches[1]), 0.4
    given = [torch.tensor(np.array(each), requires_grad=True) for each in given]
    results = [node(*given) for node in both(function, 3)]
    assert_same(*results)
    assert_same(
        *(torch.autograd.grad(sum(r.sin().real.sum() for r in each), given) for each in results)
    )


@pytest.mark.parametrize("labels", [[2, 0, 1], ["b", 7, "a"], [5, 1, 3]])
def test_wires_are_in_the_same_order_without_a_list(labels):
    def function(bits):
        qml.BasisEmbedding(bits, labels[:2])
        qml.RX(1, labels[2])
        return qml.state(), qml.probs(), qml.density_matrix(labels[1:]), qml.vn_entropy(labels[:1])

    ours, theirs = both(function)
    for bits in [1, 0], [1, 1]:
        assert_same(ours(bits), theirs(bits))


@pytest.mark.parametrize("labels", [[0, 1, 2], [1, 2, 3], ["c", "a", "b"]])
def test_likewise_where_gates_reach_them_in_another_order_or_not_at_all(labels):
    for gates in [
        lambda: qml.adjoint(qml.AngleEmbedding)([0.3, 0.9, 2], labels),
        lambda: qml.RandomLayers(np.ones((2, 3)), labels),
        lambda: (qml.SingleExcitationPlus(1, labels[:2]), qml.RX(1, labels[1])),
    ]:
        assert_same(*(node() for node in both(lambda gates=gates: (gates(), qml.probs())[1])))


def test_settings_that_hold_a_state_are_not_taken_for_the_same():
    def function(angle):
        qml.RandomLayers(np.ones((2, 3)), range(3), seed=np.random.default_rng(angle))
        qml.StronglyEntanglingLayers(np.ones((1, 3, 3)), range(3), imprimitive=entangle)
        return qml.state()

    def entangle(wires):
        return qml.CRX(angle, wires)

    ours, theirs = both(function, 3)
    for angle in range(6):
        assert_same(ours(angle), theirs(angle))


@pytest.mark.parametrize(
    "rest",
    [
        lambda x: qml.expval(qml.SparseHamiltonian(qml.Z(0).sparse_matrix(), [0])),
        lambda x: (qml.AngleEmbedding([x[1], 2 * x[0]], [0, 1]), qml.probs())[1],
        lambda x: (qml.BasicEntanglerLayers(x[:, None, None] * [1, 2], [0, 1]), qml.probs())[1],
        lambda x: (qml.QubitUnitary(qml.numpy.eye(2)[::-1], 0), qml.probs())[1],
    ],
)
def test_odd_inputs_keep_their_values_and_gradients(rest):
    nodes = both(lambda x: (qml.RX(x[0], 0), rest(x))[1], 2)
    x = qml.numpy.array([0.5, 0.2])
    assert_allclose(*(node(x) for node in nodes), atol=1e-13)
    assert_allclose(
        *(qml.jacobian(lambda x, f=f: qml.math.real(f(x)))(x) for f in nodes), atol=1e-13
    )


def test_second_derivatives_of_a_batch(torch):
    def function(x, w):
        qml.RX(x, 0)
        qml.RY(w * x, 0)
        return qml.expval(qml.Z(0))

    found = []
    for node in both(function, max_diff=2):
        x, w = (
            torch.tensor(each, requires_grad=True) for each in (np.array([0.2, 1]), np.array(3.0))
        )
        (slopes,) = torch.autograd.grad(node(x, w).sum(), x, create_graph=True)
        found.append(torch.autograd.grad(slopes.square().sum(), (x, w)))
    assert_same(*found)
    start = both(lambda x: (qml.StatePrep(x, 0), qml.expval(qml.Z(0)))[1], max_diff=2)[0]
    with pytest.raises(qml.exceptions.DeviceError, match="trainable StatePrep"):
        start(x)
    with pytest.raises(NotImplementedError, match="max_diff=2"):
        qml.grad(qml.grad(both(function)[0], argnums=0), argnums=0)(0.1, 0.2)


def test_a_batch_is_one_run_and_may_be_wide(random):
    @qml.qnode(device := qml.device("qferry", c_dtype="complex64"))
    def node(x):
        qml.AngleEmbedding(x, range(60))
        for wire in range(59):
            qml.CZ([wire, wire + 1])
        return [qml.expval(qml.Z(wire)) for wire in range(60)]

    with qml.Tracker(device) as tracker:
        found = np.array(node(x := random.normal(size=(9, 60))))
    assert (tracker.totals["simulations"], found.dtype) == (1, np.float32)
    assert_allclose(found.T, np.cos(x), atol=1e-6)


def test_shots_and_measurements_on_the_way():
    def function(x):
        qml.RY(x, 0)
        qml.cond(qml.measure(0, reset=True), qml.X)(1)
        return qml.expval(qml.Z(1)), qml.sample(wires=[0, 1])

    x = np.array([0.5, 2])
    runs = [qml.QNode(function, qml.device("qferry", 2, seed=3), shots=[4000, 5])(x) for _ in "ab"]
    assert_same(*runs)
    (mean, samples), (_, few) = runs[0]
    assert (samples.shape, few.shape, samples[..., 0].any()) == ((2, 4000, 2), (2, 5, 2), False)
    assert_allclose([mean, 1 - 2 * samples[..., 1].mean(1)], [np.cos(x)] * 2, atol=0.06)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda x: qml.DepolarizingChannel(0.1, 0), "DepolarizingChannel"),
        (lambda x: qml.measure(0, postselect=1), "ostselection"),
        (lambda x: qml.QubitUnitary(qml.RX.compute_matrix(x), 0), "trainable"),
        (lambda x: qml.RX(x * np.nan, 0), "NaN"),
    ],
)
def test_what_it_cannot_do_is_named(step, message):
    @qml.qnode(qml.device("qferry"))
    def node(x):
        step(x)
        return qml.expval(qml.Z(0))

    with pytest.raises((qml.exceptions.DeviceError, ValueError), match=message):
        qml.grad(node)(qml.numpy.array(0.5))


def test_so_is_an_observable_that_is_not_hermitian():
    with pytest.raises(qml.exceptions.DeviceError, match="not Hermitian"):
        both(lambda: qml.expval(qml.X(0) @ qml.Z(0)))[0]()


def test_a_function_becomes_a_circuit(random):
    def feature_map(x, w):
        qml.IQPEmbedding(x, ["b", "a"])
        qml.adjoint(qml.StronglyEntanglingLayers)(w, ["a", "c"])
        qml.IsingXY((np.pi - x[0]) * qml.math.sin(x[1]), ["c", "b"])
        qml.ctrl(qml.SingleExcitation, "a")(qml.numpy.cos(w[0, 1, 2]), ["b", "c"])
        return qml.state()

    circuit = qferry.Circuit.from_pennylane(feature_map, "abc", 2, (1, 2, 3))
    x, w = random.normal(size=(3, 2)), random.normal(size=(1, 2, 3))
    node = qml.QNode(feature_map, qml.device("default.qubit", list("abc")))
    assert_allclose(
        qferry.encode(x, circuit, weights=w.ravel()), [node(row, w) for row in x], atol=1e-13
    )
    for function, error, message in [
        (lambda x: qml.X(0) if x[0] == 1 else None, TypeError, "no value yet"),
        (lambda x: qml.X(0) if x[0] else None, TypeError, "no value yet"),
        (lambda x: qml.BitFlip(0.1, 0), ValueError, "BitFlip"),
        (lambda x: qml.measure(0), ValueError, "MidMeasure"),
        (lambda x: qml.X(1), ValueError, "not among the wires"),
        (node, TypeError, "func"),
    ]:
        with pytest.raises(error, match=message):
            qferry.Circuit.from_pennylane(function, 1, 1)


def test_the_example_trains_as_with_default_qubit(example):
    train = example("pennylane_torch_layer")["train"]
    losses = train()
    assert losses[-1] < 0.15
    assert_allclose(losses[:8], train("default.qubit", 8), atol=1e-5)
