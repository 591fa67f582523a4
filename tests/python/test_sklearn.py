import numpy as np
import pytest
from numpy.testing import assert_allclose

import qferry
from oracle import state

pytest.importorskip("sklearn", reason="needs scikit-learn")
import joblib
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.estimator_checks import parametrize_with_checks

from qferry.sklearn import ProjectedFeatures, QuantumKernel, QuantumKernelRidge


@parametrize_with_checks(
    [
        QuantumKernel(device="cpu"),
        ProjectedFeatures(device="cpu"),
        QuantumKernelRidge("angle", 0.2, alpha=0.01, device="cpu"),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def fidelities(x, y):
    first, second = (np.array([state(row, "iqp", 2) for row in each]) for each in (x, y))
    return abs(first.conj() @ second.T) ** 2


def test_the_kernel_and_the_ridge_agree_with_plain_matrices(random, device):
    x, new, targets = (random.normal(size=(rows, 3)) for rows in (30, 7, 30))
    kernel, across = fidelities(x / 2, x / 2), fidelities(new / 2, x / 2)
    transformer = QuantumKernel("iqp", 0.5, device=device.name)
    assert_allclose(transformer.fit_transform(x), kernel, atol=1e-13)
    assert_allclose(transformer.transform(new), across, atol=1e-13)
    for y in targets, targets[:, 0]:
        found = QuantumKernelRidge("iqp", 0.5, alpha=0.1, device=device.name).fit(x, y).predict(new)
        assert_allclose(
            found, KernelRidge(0.1, kernel="precomputed").fit(kernel, y).predict(across)
        )
    ridges = [QuantumKernelRidge("angle", alpha=1e-9, device=device.name) for _ in "ab"]
    narrow = x[:, :1].astype(np.float32)
    assert_allclose(
        *(
            each.fit(rows, targets).predict(narrow)
            for each, rows in zip(ridges, (narrow, narrow.astype(float)), strict=True)
        )
    )
    with pytest.raises(qferry.NotPositiveDefinite):
        QuantumKernelRidge("angle", alpha=0, device=device.name).fit(np.zeros((3, 1)), [1, 2, 3])


def test_projected_features_of_a_wide_circuit_survive_joblib(random, device, tmp_path):
    circuit = qferry.Circuit(80)
    for qubit, angle in enumerate(circuit.features(80) * circuit.weights(1)):
        circuit.ry(angle, qubit)
    circuit.cz(range(79), range(1, 80))
    x = random.normal(size=(5, 80))
    joblib.dump(
        ProjectedFeatures(circuit, 0.25, weights=[2], device=device.name).fit(x), tmp_path / "a"
    )
    found = joblib.load(tmp_path / "a").transform(x).reshape(5, 80, 3)
    z = np.pad(np.cos(x / 2), ((0, 0), (1, 1)), constant_values=1)
    expected = np.stack([z[:, :-2] * np.sin(x / 2) * z[:, 2:], 0 * x, z[:, 1:-1]], 2)
    assert_allclose(found, expected, atol=1e-13)


def test_options_reach_the_encoding(random):
    x, options = random.normal(size=(4, 3)), {"entanglement": "linear"}
    expected = qferry.fidelity_kernel(x, encoding="qiskit-zz", reps=3, **options)
    assert_allclose(QuantumKernel(reps=3, options=options).fit_transform(x), expected, atol=1e-13)
    with pytest.raises(ValueError, match="reps"):
        QuantumKernel("angle", reps=2).fit_transform(x)


def test_the_example_tunes_bandwidth_and_reps_in_other_processes(example):
    found = example("sklearn_grid_search")["search"](jobs=2)
    assert found.best_score_ > 0.85
    assert found.best_params_["quantumkernel__bandwidth"] < 1
    assert len(set(found.cv_results_["mean_test_score"])) > 3
