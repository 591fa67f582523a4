import numpy as np
import pytest
from numpy.testing import assert_allclose

import qferry
from circuits import STANDARD, Model, Statevector, qiskit, slopes

library, info = qiskit.circuit.library, qiskit.quantum_info


@pytest.mark.parametrize("qubits", [1, 2, 4, 7, 12, 13, 17, 20])
def test_random_circuits_of_every_gate_agree(random, device, qubits):
    if qubits > 13 and device == "check:0":
        pytest.skip("the checker has the CPU's kernels, and the same plan")
    model = Model(qubits)
    model.theirs.h(range(qubits))
    model.add_random(random, len(STANDARD) if qubits < 20 else 20)
    x, w = random.uniform(-1, 1, (1, 2)), random.uniform(-1, 1, 3)
    expected = model.state(x[0], w).data
    for dtype, bound in ("complex64", 3e-6), ("complex128", 1e-13):
        found = qferry.encode(x, model.ours(), weights=w, dtype=dtype, device=device).numpy()
        assert np.linalg.norm(found[0] - expected) < bound


@pytest.mark.parametrize("qubits", [12, 13, 17, 20])
def test_so_do_their_gradients_along_a_random_direction(random, device, qubits):
    if device == "check:0":
        pytest.skip("the checker has the CPU's kernels, and the same plan")
    model = Model(qubits)
    for qubit in range(qubits):
        model.theirs.ry(model.x[qubit % 2] * model.w[qubit % 3] + 1, qubit)
    model.add_random(random, 40 if qubits < 20 else 10)
    at, step = random.uniform(-1, 1, 5), 1e-6 * random.normal(size=5)
    after, before = (model.state(both[:2], both[2:]).data for both in (at + step, at - step))
    given = random.normal(size=2**qubits) + 1j * random.normal(size=2**qubits)
    found = qferry.encode_vjp(at[:2], model.ours(), given, weights=at[2:], device=device)
    change = np.r_[found.x.numpy(), found.weights.numpy()] @ step
    assert_allclose(change, np.vdot(given, after - before).real / 2, rtol=1e-6)


def test_methods_have_qiskits_names_and_arguments(random):
    ours, theirs = qferry.Circuit(5), qiskit.QuantumCircuit(5)
    calls = [("h", [range(5)]), ("cx", [0, [1, 2]]), ("cz", [[0, 1], [3, 4]])]
    for name, gate in STANDARD.items():
        if hasattr(theirs, name) and name != "global_phase":
            qubits = random.permutation(5)[: gate.num_qubits].tolist()
            calls.append((name, [*random.normal(size=len(gate.params)), *qubits]))
    calls += [(name, [0.3, [4, 0, 2], 1]) for name in ("mcp", "mcrx", "mcry", "mcrz")]
    calls += [("mcx", [[3, 1, 0], 4]), ("pauli", ["XIZY", [0, 2, 3, 4]]), ("barrier", [])]
    calls += [("unitary", [info.random_unitary(2**n, 1).data, [3, 1][:n]]) for n in (1, 2)]
    for name, arguments in calls:
        getattr(ours, name)(*arguments)
        getattr(theirs, name)(*arguments)
    assert_allclose(qferry.encode(None, ours, dtype=complex), Statevector(theirs).data, atol=1e-13)


def test_other_operations_are_unfolded(random):
    model = Model(5)
    x, w, qc = model.x, model.w, model.theirs
    inner = qiskit.QuantumCircuit(2, global_phase=w[0] / 3, name="cx")
    inner.ry(x[0], 0)
    inner.cu(w[1], 0.2, x[1], 0.4, 0, 1, ctrl_state=0)
    qc.h(range(5))
    qc.append(inner, [3, 1])
    qc.append(inner.to_gate().inverse(annotated=True).control(2, ctrl_state=1), [4, 2, 0, 1])
    qc.append(library.RZZGate(0.4).control(2, ctrl_state=2, annotated=False), [1, 2, 3, 4])
    qc.append(library.SXGate().power(-3, annotated=True), [2])
    qc.append(library.QFTGate(3), [4, 0, 2])
    qc.append(info.random_clifford(3, 1), [0, 1, 2])
    qc.append(library.PauliEvolutionGate(info.SparsePauliOp("XIY"), w[2]), [0, 1, 3])
    qc.unitary(info.random_unitary(8, 2), [1, 4, 0])
    qc.append(library.PermutationGate([2, 0, 1]), [4, 1, 3])
    qc.append(library.CUGate(0.1, 0.2, 0.3, 0.4).control(1, annotated=False), [2, 0, 4])
    turn = qiskit.QuantumCircuit(1)
    turn.ry(old := qiskit.circuit.Parameter("old"), 0)
    qc.append(turn.to_gate().control(1, annotated=False), [3, 2])
    qc.assign_parameters({old: 2 * x[1]}, inplace=True)
    qc.mcx([0, 1, 2], 3, ctrl_state=5)
    row, weights = random.normal(size=2), random.normal(size=3)
    expected = model.state(row, weights).data
    qc.measure_all()
    assert_allclose(qferry.encode(row, model.ours(), weights=weights), expected, atol=1e-9)


def test_what_is_no_gate_is_refused():
    model = Model(2)
    model.theirs.rx(model.x[0] * model.w[0], 0)
    with pytest.raises(ValueError, match=r"θ\[0\] is among neither"):
        qferry.Circuit.from_qiskit(model.theirs, features=model.x, weights=[])
    rest = qferry.Circuit.from_qiskit(model.theirs, features=model.x)
    assert (rest.num_features, rest.num_weights) == (2, 1)
    for spoil, message in [
        (lambda qc: qc.reset(0), "'reset' is no gate"),
        (lambda qc: qc.append(qiskit.circuit.Gate("mine", 1, []), [0]), "'mine' is no gate"),
        (lambda qc: (qc.measure_all(), qc.h(1)), "h follows the measurement of qubit 1"),
        (lambda qc: qc.rx(model.x[0].sign(), 0), "not supported"),
    ]:
        spoil(spoilt := model.theirs.copy())
        with pytest.raises(ValueError, match=message):
            qferry.Circuit.from_qiskit(spoilt)


def test_measurements_and_their_gradients_agree(random, device):
    model = Model(4).add_random(random, 25)
    x, w = random.uniform(-1, 1, (2, 2)), random.uniform(-1, 1, 3)
    observables = ["X1 Y2", {"Z0": 0.5, "Z1 Z3": -1}]
    theirs = [info.Pauli("IYXI"), info.SparsePauliOp(["IIIZ", "ZIZI"], [0.5, -1])]
    for name, what, of_state in [
        ("expectation", [observables], lambda s: [s.expectation_value(o).real for o in theirs]),
        ("probabilities", [[2, 0]], lambda s: s.probabilities([2, 0])),
        ("encode", [], lambda s: s.data),
    ]:

        def results(x, w, of_state=of_state):
            return np.array([of_state(model.state(row, w)) for row in x])

        found = getattr(qferry, name)(x, model.ours(), *what, weights=w, device=device)
        assert_allclose(found.numpy(), results(x, w), atol=1e-13)
        given = random.normal(size=found.shape) * (1 + 2j if name == "encode" else 1)
        vjp = getattr(qferry, name + "_vjp")
        gradients = vjp(x, model.ours(), *what, given, weights=w, device=device)
        expected = slopes(
            lambda both, given=given: (
                np.vdot(given, results(both[:4].reshape(2, 2), both[4:])).real
            ),
            np.r_[x.ravel(), w],
        )
        assert_allclose(
            np.r_[gradients.x.numpy().ravel(), gradients.weights.numpy()], expected, atol=1e-8
        )
        by_row = vjp(x, model.ours(), *what, given, weights=w, per_row=True, device=device)
        assert_allclose(by_row.weights.numpy().sum(0), expected[4:], atol=1e-8)


def test_reads_what_qiskit_writes(random):
    model = Model(4, features=12).add_random(random, len(STANDARD))
    model.theirs.data = [step for step in model.theirs.data if step.name != "global_phase"]
    for k in range(12):
        model.theirs.ry(model.x[k], k % 4)
    row, w = random.uniform(-1, 1, 12), random.uniform(-1, 1, 3)
    expected = model.state(row, w).data
    bound = model.theirs.assign_parameters([*row, *w])
    model.theirs.measure_all()
    read = qferry.Circuit.from_qasm(qiskit.qasm3.dumps(model.theirs))
    old = qferry.Circuit.from_qasm(qiskit.qasm2.dumps(bound))
    for state in qferry.encode(row, read, weights=w), qferry.encode(None, old, dtype=complex):
        assert abs(np.vdot(state, expected)) == pytest.approx(1, abs=1e-12)  # its text has no phase


def test_qiskit_reads_what_we_write(random):
    pytest.importorskip("qiskit_qasm3_import", reason="needs qiskit-qasm3-import")
    ours = qferry.Circuit(5)
    x, w = ours.features(2), ours.weights(1)
    for name, gate in STANDARD.items():
        qubits = random.permutation(5).tolist()
        angles = [x[k % 2] * w[0] - k for k in range(len(gate.params))]
        controls = qubits[4 : 4 + (random.random() < 0.2)]
        ours.append(
            name,
            angles,
            qubits[: gate.num_qubits],
            controls=controls,
            inverse=random.random() < 0.2,
        )
    ours.pauli_rotation(x[0], "X0 Y3 Z4")
    ours.unitary(info.random_unitary(4, 1).data, [2, 0])
    theirs = qiskit.qasm3.loads(ours.to_qasm())
    theirs.assign_parameters({"_x_0_": 0.3, "_x_1_": -0.8, "_w_0_": 1.7}, inplace=True)
    assert_allclose(
        qferry.encode([0.3, -0.8], ours, weights=[1.7]), Statevector(theirs).data, atol=1e-9
    )


@pytest.mark.parametrize("qubits", [2, 3, 5])
@pytest.mark.parametrize("paulis", [["Z", "ZZ"], ["Y", "XZ", "ZYX"], ["ZI"]])
def test_the_sca_pattern(random, qubits, paulis):
    paulis = [word for word in paulis if len(word) <= qubits]
    row = random.uniform(-1, 1, qubits)
    theirs = library.pauli_feature_map(qubits, 7, "sca", paulis=paulis).assign_parameters(row)
    options = {} if paulis == ["Z", "ZZ"] else {"paulis": paulis}
    name = "qiskit-pauli" if options else "qiskit-zz"
    found = qferry.encode(row, name, reps=7, entanglement="sca", **options)
    assert_allclose(found, Statevector(theirs).data, atol=1e-12)
