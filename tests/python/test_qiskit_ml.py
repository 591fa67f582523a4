import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytest.importorskip("qiskit_machine_learning", reason="needs qiskit-machine-learning")
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector, library
from qiskit.primitives import BackendEstimatorV2, StatevectorEstimator, StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.quantum_info import (
    Operator,
    Pauli,
    PauliList,
    SparseObservable,
    SparsePauliOp,
    Statevector,
)
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_machine_learning import QiskitMachineLearningError, algorithms, kernels, optimizers
from qiskit_machine_learning.circuit.library import raw_feature_vector
from qiskit_machine_learning.kernels.algorithms import QuantumKernelTrainer
from qiskit_machine_learning.neural_networks import EffectiveDimension, EstimatorQNN
from qiskit_machine_learning.state_fidelities import ComputeUncompute

from qferry.qiskit import QNN, Kernel, TrainableKernel


def test_a_kernel_has_qiskits_values_and_order_of_features(random, device):
    feature_map = library.pauli_feature_map(2, paulis=["Y", "XZ"])
    for name in "a2", "a10":
        feature_map.crx(Parameter(name), *random.permutation(2).tolist())
    ours = pickle.loads(pickle.dumps(Kernel(feature_map=feature_map, device=device.name)))
    theirs = kernels.FidelityStatevectorKernel(feature_map=feature_map)
    x, y = random.normal(size=(2, 5, 4))
    for given in [x], [x, x], [x, y], [x[0]], [x[0].tolist(), y.astype(int)]:
        assert_allclose(ours.evaluate(*given), theirs.evaluate(*given), atol=1e-13)
    with pytest.raises(ValueError, match="4 features"):
        ours.evaluate(x[:, :3])


def test_a_trainer_goes_the_same_way(random):
    angles, feature_map = ParameterVector("θ", 2), QuantumCircuit(2)
    feature_map.ry(angles[0], 0)
    feature_map.rx(angles[1], 1)
    feature_map.compose(library.zz_feature_map(2), inplace=True)
    x, labels = random.normal(size=(8, 2)), np.arange(8) % 2
    points = []
    for kind in TrainableKernel, kernels.TrainableFidelityStatevectorKernel:
        kernel = kind(feature_map=feature_map, training_parameters=angles[::-1])
        with pytest.raises(QiskitMachineLearningError, match="not been bound"):
            kernel.evaluate(x)
        descent = optimizers.GradientDescent(3, 0.1, perturbation=0.01)
        found = QuantumKernelTrainer(
            kernel, optimizer=descent, initial_point=np.array([0.3, 1])
        ).fit(x, labels)
        points.append(
            [*found.optimal_point, *found.quantum_kernel.evaluate(x).ravel(), kernel.num_features]
        )
    assert_allclose(*points, atol=1e-7)


def networks(**more):
    feature_map, ansatz = library.zz_feature_map(2, reps=1), library.real_amplitudes(2, reps=1)
    given = {
        "circuit": feature_map.compose(ansatz),
        "input_params": feature_map.parameters,
        "weight_params": ansatz.parameters[::-1],
        **more,
    }
    ours = QNN(**given)
    given.pop("device", None)
    return ours, EstimatorQNN(**given, default_precision=0)


def test_a_network_has_qiskits_values_and_jacobians(random, device):
    observables = [SparsePauliOp(["XZ", "IY", "II", "XZ"], [1, -2, 0.5, 1]), Pauli("-ZI")]
    ours, theirs = networks(observables=observables, input_gradients=True, device=device.name)
    w = random.normal(size=4)
    for x in random.normal(size=2), random.normal(size=(2, 1, 2)):
        assert_allclose(ours.forward(x, w), theirs.forward(x, w), atol=1e-12)
        for found, expected in zip(ours.backward(x, w), theirs.backward(x, w), strict=True):
            assert_allclose(found, expected, atol=1e-12)
    as_matrices = networks(observables=[Operator(each) for each in observables])[0]
    assert_allclose(as_matrices.forward(x, w), ours.forward(x, w), atol=1e-12)


def test_a_network_without_inputs_and_a_transpiled_one(random):
    ansatz, w = library.real_amplitudes(2, reps=1), random.normal(size=4)
    ours, theirs = networks(circuit=ansatz, input_params=None, weight_params=ansatz.parameters)
    assert_allclose(ours.forward(None, w), theirs.forward(None, w))
    assert_allclose(ours.backward(None, w)[1], theirs.backward(None, w)[1], atol=1e-12)
    manager = generate_preset_pass_manager(0, coupling_map=[[0, 1], [1, 2]], initial_layout=[2, 1])
    laid_out = QNN(circuit=ansatz, weight_params=ansatz.parameters, pass_manager=manager)
    assert_allclose(laid_out.forward(None, w), ours.forward(None, w))


def test_a_classifier_learns_the_same_weights(random):
    x = random.normal(size=(4, 2))
    fitted = [
        algorithms.NeuralNetworkClassifier(
            each, optimizer=optimizers.L_BFGS_B(maxiter=2), initial_point=np.ones(4)
        ).fit(x, np.sign(x[:, 0]))
        for each in networks()
    ]
    assert_allclose(fitted[0].weights, fitted[1].weights, atol=1e-8)
    assert_allclose(fitted[0].predict(x), fitted[1].predict(x))


def test_the_connector_has_the_same_gradients(torch):
    from qiskit_machine_learning.connectors import TorchConnector

    found = []
    for network in networks(input_gradients=True):
        layer, x = TorchConnector(network, np.arange(4.0)), torch.eye(2, requires_grad=True)
        found.append(torch.autograd.grad(layer(x).square().sum(), (x, layer.weight)))
    torch.testing.assert_close(*found)


def test_other_forms_of_observables_and_a_raw_feature_vector(random):
    raw, ansatz = raw_feature_vector(4), library.real_amplitudes(2, reps=1)
    given = {
        "circuit": raw.compose(ansatz),
        "input_params": raw.parameters,
        "weight_params": ansatz.parameters,
    }
    x, w = random.normal(size=(2, 4)), random.normal(size=4)
    state = Statevector(x[0] / np.linalg.norm(x[0])).evolve(ansatz.assign_parameters(w))
    zz, xi, ix, zx = (state.expectation_value(Pauli(word)) for word in ("ZZ", "XI", "IX", "ZX"))
    for observables, expected in [
        (PauliList(["ZZ", "XI"]), [zz, xi]),
        ([{"ZZ": 1, "XI": 0.5}, SparseObservable("0X")], [zz + xi / 2, (ix + zx) / 2]),
    ]:
        assert_allclose(QNN(**given, observables=observables).forward(x, w)[0], expected)
    fidelity = ComputeUncompute(StatevectorSampler())
    found = Kernel(feature_map=raw, fidelity=fidelity).evaluate(x)[0, 1]
    assert_allclose(found, (x[0] @ x[1]) ** 2 / np.prod(np.sum(x**2, 1)))


def test_the_effective_dimension_is_the_same(random):
    weights, inputs = random.random((2, 4)), random.random((2, 2))
    assert_allclose(
        *(
            EffectiveDimension(each, weights, inputs).get_effective_dimension(5000)
            for each in networks()
        )
    )


def test_a_kernel_refuses_what_it_would_not_match():
    evolved, time = QuantumCircuit(2), Parameter("t")
    evolved.append(library.PauliEvolutionGate(SparsePauliOp(["XX", "ZI"]), time), [0, 1])
    for given, message in [
        ({"feature_map": evolved}, "do not commute"),
        ({"shots": 100}, "no noise"),
        ({"fidelity": ComputeUncompute(StatevectorSampler(), local=True)}, "global"),
        ({"training_parameters": [Parameter("other")]}, "other is not in the circuit"),
    ]:
        with pytest.raises(ValueError, match=message):
            TrainableKernel(**{"feature_map": evolved.decompose(), **given})


def test_what_is_not_exact_is_refused():
    circuit = QuantumCircuit(1)
    assert QNN(circuit=circuit, estimator=StatevectorEstimator()).forward(None, None) == 1
    for given, message in [
        ({"estimator": BackendEstimatorV2(backend=BasicSimulator())}, "BackendEstimatorV2"),
        ({"estimator": StatevectorEstimator(default_precision=0.1)}, "no noise"),
        ({"default_precision": 0.1}, "no noise"),
        ({"observables": SparsePauliOp("X", 1j)}, "not Hermitian"),
        ({"observables": SparsePauliOp("XX")}, "2 qubits, not 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            QNN(circuit=circuit, **given)


def test_the_example_classifies_with_qsvc(example):
    assert example("qiskit_classifier")["accuracy"]() > 0.9
