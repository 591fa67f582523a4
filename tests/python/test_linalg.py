"""Fidelity kernels and Cholesky factors, beside NumPy and scikit-learn."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qferry
from conftest import REAL_DEVICES, library
from gate import warm_then_gated
from oracle import ENCODINGS, samples_for, state

EXAMPLES = Path(__file__).parents[2] / "examples"


def fidelities(x, y, encoding, qubits):
    left, right = (np.array([state(row, encoding, qubits) for row in rows]) for rows in (x, y))
    return abs(left.conj() @ right.T) ** 2


def positive(random, *shape):
    a = random.normal(size=(*shape, shape[-1]))
    return a @ a.swapaxes(-1, -2) + shape[-1] * np.eye(shape[-1])


def assert_near(actual, expected, tolerance=1e-12):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_fidelities_are_those_of_the_states(device, random, encoding):
    x, y = (samples_for(random, encoding, rows, 3) for rows in (7, 4))
    kernel = qferry.fidelity_kernel(x, y, encoding, device=device)
    assert (kernel.dtype, kernel.device) == (np.float64, device)
    assert_near(kernel, fidelities(x, y, encoding, 3))
    own = qferry.fidelity_kernel(qferry.array(x.astype("f"), device), encoding=encoding)
    assert (own.dtype, own.device) == (np.float32, device)
    assert_near(own, fidelities(x, x, encoding, 3), 1e-5)


def test_the_default_is_qiskits_own_kernel(device, random):
    statevector = library("qiskit.quantum_info").Statevector
    circuit = library("qiskit.circuit.library").zz_feature_map(4, entanglement="linear")
    x = random.uniform(0, 3, (5, 4))
    states = np.array([statevector(circuit.assign_parameters(row)).data for row in x])
    with pytest.warns(UserWarning, match="using the qiskit-zz encoding"):
        kernel = qferry.fidelity_kernel(x, entanglement="linear", device=device, memory_budget=1200)
    assert_near(kernel, abs(states.conj() @ states.T) ** 2)


def test_fidelities_of_files_and_single_samples_into_any_array(device, tmp_path):
    (tmp_path / "a.csv").write_text("p,q,label\n3,4,7\n0,2,8\n")
    table = {"encoding": "amplitude", "exclude": "label", "device": device}
    assert_near(qferry.fidelity_kernel(tmp_path / "a.csv", **table), [[1, 0.64], [0.64, 1]])
    out = np.full((3, 2), -1, np.float32, order="F")
    qferry.fidelity_kernel([[3, 4], [0, 2]], [1, 0], "amplitude", out=out[1:, :1], device=device)
    assert_near(out, [[-1, -1], [0.36, -1], [0, -1]], 1e-6)


def test_fidelities_name_what_is_wrong(device, tmp_path):
    pending = qferry.fidelity_kernel([[1]], [[2], [np.nan]], "angle", device=device, wait=False)
    with pytest.raises(qferry.BadRow, match="row 1 of y: a value is NaN") as caught:
        pending.wait()
    assert caught.value.row == 1
    with pytest.raises(TypeError, match="write encoding='angle'"):
        qferry.fidelity_kernel([[1]], "angle")
    (tmp_path / "a.csv").write_text("p,q\n3,4\n")
    (tmp_path / "b.csv").write_text("q,p\n4,3\n")
    with pytest.raises(ValueError, match="one has 'p' where the other has 'q'"):
        qferry.fidelity_kernel(tmp_path / "a.csv", tmp_path / "b.csv")
    with pytest.raises(ValueError, match="two axes"):
        qferry.fidelity_kernel([[1]], out=np.empty(1))


@pytest.mark.parametrize("shape", [(5,), (70,), (3, 5), (2, 70), (2, 150), (2, 3, 4), (0, 3), (0,)])
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_is_numpys(device, random, shape, upper):
    a = positive(random, *shape)
    lower = np.linalg.cholesky(a)
    expected = lower.swapaxes(-1, -2) if upper else lower
    unread = np.tri(shape[-1], k=-1, dtype=bool)
    given = np.where(unread if upper else unread.T, np.nan, a)
    for source in (given.copy(), np.asfortranarray(given), qferry.array(given, device)):
        factor, info = qferry.cholesky(source, upper=upper, device=device)
        assert_near(factor, expected)
        assert_near(info, np.zeros(shape[:-1]))
        np.testing.assert_array_equal(np.asarray(source), given)

    assert_near(qferry.cholesky_logdet(factor), np.linalg.slogdet(a)[1], 1e-11)
    b = random.normal(size=(*shape, 2))
    assert_near(qferry.cholesky_solve(factor, b, upper=upper), np.linalg.solve(a, b))
    vector = qferry.cholesky_solve(factor, b[..., 0], upper=upper)
    assert_near(vector, np.linalg.solve(a, b)[..., 0])


@pytest.mark.parametrize("order", [4, 66])
def test_overwriting_works_in_the_arrays_own_memory(device, random, order):
    a, b = positive(random, order), random.normal(size=order)
    whole = np.full((order + 2, order + 1), 7.0)
    whole[1:-1, 1:] = a
    for given in (whole[1:-1, 1:], np.asfortranarray(a), qferry.array(a, device)):
        factor, _ = qferry.cholesky(given, overwrite=True, device=device)
        assert_near(given, np.linalg.cholesky(a))
        side = b.copy()
        qferry.cholesky_solve(factor, side, overwrite=True, device=device)
        assert_near(side, np.linalg.solve(a, b))
    assert (whole[[0, -1]] == 7).all() and (whole[:, 0] == 7).all()


@pytest.mark.parametrize("kind", ["numpy", "torch"])
def test_batches_of_any_strides(random, kind):
    convert = library("torch").from_numpy if kind == "torch" else np.asarray
    for cut in (lambda a: a[0].swapaxes(1, 2), lambda a: a[0, :, :3, :3], lambda a: a[:, :2]):
        whole = positive(random, 2, 3, 4)
        expected = whole.copy()
        cut(expected)[...] = np.linalg.cholesky(cut(whole))
        assert_near(qferry.cholesky(cut(convert(whole)))[0], cut(expected))
        assert_near(qferry.cholesky(cut(convert(whole)), overwrite=True)[0], cut(expected))
        assert_near(whole, expected)


@pytest.mark.parametrize("order", [2, 70])
def test_a_bad_row_is_raised_at_the_end_of_the_chain(device, order):
    good, how = np.arange(order)[:, None], {"encoding": "angle", "device": device, "wait": False}
    bad = qferry.fidelity_kernel(np.where(good == 1, np.nan, good), **how)
    for matrix, sides in [(bad, np.ones(order)), (np.eye(order), bad)]:
        factor, _ = qferry.cholesky(matrix, device=device, wait=False)
        with pytest.raises(qferry.BadRow, match="row 1"):
            qferry.cholesky_solve(factor, sides, wait=False).wait()


def test_info_is_a_number_for_one_matrix(device):
    factor, info = qferry.cholesky([[4, 2], [2, 10]], device=device)
    assert info == 0 and not info and not info != 0  # noqa: SIM202
    assert float(qferry.cholesky_logdet(factor)) == pytest.approx(np.log(36))
    assert_near(qferry.cholesky_solve(factor, np.ones((3, 2, 1), "f")), [[[2 / 9], [1 / 18]]] * 3)
    factor, info = qferry.cholesky([[1, 2], [2, 1]], device=device)
    assert int(info) == 2 and info != 0 and info > 0
    with pytest.raises(qferry.NotPositiveDefinite, match="matrix 0"):
        qferry.cholesky_solve(factor, [1, 1])


def test_cholesky_names_what_is_wrong(device):
    frozen = np.eye(2)
    frozen.flags.writeable = False
    for a, overwrite, message in [
        (np.ones((2, 3)), False, r"square.* not \(2, 3\)"),
        (np.eye(2, dtype=complex), False, "float32 or float64, not complex128"),
        (np.eye(2, dtype=int), True, "float32 or float64, not int64"),
        (frozen, True, "read-only"),
        (np.broadcast_to(frozen, (3, 2, 2)), True, "read-only"),
    ]:
        with pytest.raises(ValueError, match=message):
            qferry.cholesky(a, overwrite=overwrite, device=device)
    with pytest.raises(ValueError, match=r"takes b of the shape \[2\] or \[2, k\], not \(3,\)"):
        qferry.cholesky_solve(frozen, np.ones(3), device=device)


@pytest.mark.parametrize("order", [20, 100])
def test_all_of_it_queues_on_pytorchs_current_stream(torch, cupy, random, order):
    stream = torch.cuda.Stream()
    for hold in warm_then_gated(cupy):
        rows = samples_for(random, "iqp", order, 3)
        source, ones = torch.tensor(rows, device="cuda"), torch.ones(order).double().cuda()
        x = torch.zeros_like(source)
        torch.cuda.synchronize()
        with hold(stream.cuda_stream), torch.cuda.stream(stream):
            x.copy_(source)
            kernel = torch.from_dlpack(qferry.fidelity_kernel(x, encoding="iqp", wait=False))
            kernel.diagonal().add_(1)
            qferry.cholesky(kernel, overwrite=True, wait=False)
            solved = qferry.cholesky_solve(kernel, ones, wait=False)
        matrix = fidelities(rows, rows, "iqp", 3) + np.eye(order)
        assert_near(solved, np.linalg.solve(matrix, np.ones(order)))


def run_program(program, **variables):
    command = [sys.executable, "-c", "import numpy, qferry\n" + program]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | variables, timeout=60
    )


def test_libraries_are_loaded_only_for_work_that_needs_them():
    program = """
def loaded():
    names = {line.split("/")[-1] for line in open("/proc/self/maps")}
    return {name for name in names if any(part in name for part in ("blas", "lapack", "solver"))}
before = loaded()
qferry.encode([1, 2], "qiskit-zz", device="auto")
qferry.fidelity_kernel([[1, 2]], encoding="angle", device="auto")
qferry.cholesky_solve(qferry.cholesky(numpy.eye(64), device="auto")[0], numpy.ones(64))
print(loaded() == before, end=" ")
qferry.fidelity_kernel([[1, 2]], encoding="qiskit-zz", device="auto")
print(loaded() > before, any("solver" in name for name in loaded()))
"""
    assert run_program(program).stdout == "True True False\n"


def test_forking_and_exiting_wait_for_a_running_library():
    program = """
import os, time
a = qferry.array(numpy.eye(1200))
stream = qferry.Stream("cpu")
for _ in range(3):
    results = [qferry.cholesky(a, stream=stream, wait=False) for _ in range(4)]
    time.sleep(0.02)
    if (child := os.fork()) == 0:
        os._exit(int(qferry.cholesky(numpy.eye(200))[1]))
    print(os.waitpid(child, 0)[1], end="")
"""
    result = run_program(program)
    assert (result.returncode, result.stdout) == (0, "000")


def test_a_missing_library_is_named_and_loses_nothing():
    program = """
a = 4 * numpy.eye(70)
try:
    qferry.cholesky(a, overwrite=True)
except qferry.DeviceError as error:
    print(error, (a == 4 * numpy.eye(70)).all())
"""
    said = run_program(program, QFERRY_LAPACK="/no/such.so").stdout
    assert "cannot load /no/such.so" in said and said.endswith("or unset it True\n")


@pytest.mark.parametrize("place", REAL_DEVICES)
def test_the_digits_through_scikit_learn_and_our_own_solve(torch, place):
    images, labels = library("sklearn.datasets").load_digits(return_X_y=True)
    kernel = qferry.fidelity_kernel(images, images[:1200], "amplitude", device=place).numpy()
    machine = library("sklearn.svm").SVC(kernel="precomputed").fit(kernel[:1200], labels[:1200])
    assert (machine.predict(kernel[1200:]) == labels[1200:]).sum() == 567
    count_right = runpy.run_path(EXAMPLES / "classify_digits.py")["count_right"]
    assert count_right(place.replace("hip", "cuda")) == (577, 597)


def test_the_gaussian_process_is_scikit_learns(random, tmp_path):
    library("matplotlib")
    processes = library("sklearn.gaussian_process")
    example = runpy.run_path(EXAMPLES / "gaussian_process.py")
    x, grid = random.uniform(-2.5, 2.5, 40), np.linspace(-3, 3, 50)
    y = example["truth"](x) + random.normal(0, 0.1, 40)
    length, mean, deviation = example["fit"](x, y, grid)
    peer = processes.GaussianProcessRegressor(processes.kernels.RBF(0.3), alpha=0.01)
    assert length == pytest.approx(peer.fit(x[:, None], y).kernel_.length_scale, rel=0.1)
    peer.set_params(kernel__length_scale=length, optimizer=None).fit(x[:, None], y)
    assert_near([mean, deviation], peer.predict(grid[:, None], return_std=True), 0.03)
    example["draw"](tmp_path / "fit.png")
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_a_failed_factor_is_raised_and_a_ridge_mends_it(device, random):
    twice = np.tile(random.random((40, 2)), (2, 1))
    kernel = qferry.fidelity_kernel(twice, encoding="angle", device=device)
    targets = random.normal(size=80)
    pair = qferry.cholesky(kernel)
    for use in (lambda: qferry.cholesky_solve(pair, targets), lambda: qferry.cholesky_logdet(pair)):
        with pytest.raises(qferry.NotPositiveDefinite, match="ridge"):
            use()
    for upper in (False, True):
        solved = qferry.cholesky_solve(qferry.cholesky(kernel, ridge=0.1, upper=upper), targets)
        assert_near(solved, np.linalg.solve(kernel.numpy() + 0.1 * np.eye(80), targets), 1e-10)


def test_a_kernel_matrix_says_what_it_had_to_assume(random):
    x = random.random((3, 2))
    with pytest.warns(UserWarning, match="qiskit-zz"):
        assert_near(qferry.fidelity_kernel(x), qferry.fidelity_kernel(x, encoding="qiskit-zz"))
    with pytest.raises(ValueError, match="reshape"):
        qferry.fidelity_kernel(x[:, 0], encoding="angle")


def test_two_tables_need_the_same_columns(pa):
    train = pa.table({"u": [0.1], "v": [0.2]})
    for names, cause in [(["u", "id"], "'v' where the other has 'id'"), (["v", "u"], "orders")]:
        with pytest.raises(ValueError, match=cause):
            qferry.fidelity_kernel(train, train.rename_columns(names), "angle")


def test_advice_about_a_lost_gradient_fits_the_call(torch):
    tensor = torch.eye(2, requires_grad=True)
    with pytest.raises(BufferError, match=r"qferry\.torch\.encode"):
        qferry.encode(tensor)
    with pytest.raises(BufferError, match="detach") as caught:
        qferry.cholesky(tensor)
    assert "encode" not in str(caught.value)
