"""Qiskit's circuits as ours."""

import ast
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from qiskit import circuit as qk
from qiskit.circuit.library import (
    PauliEvolutionGate,
    PermutationGate,
    UnitaryGate,
    get_standard_gate_name_mapping,
)
from qiskit.quantum_info import Operator, SparsePauliOp
from qiskit.synthesis import synth_permutation_basic

from qferry import _core
from qferry._circuit import Circuit

_STANDARD = {
    name: (gate.base_class, len(gate.params))
    for name, gate in get_standard_gate_name_mapping().items()
    if name in _core.Circuit.gate_names()
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "exp", "log", "sqrt", "abs")},
    **{"a" + name: getattr(np, "arc" + name) for name in ("sin", "cos", "tan")},
}


def copy(
    source: Any, target: Circuit, features: Iterable[Any] | None, weights: Iterable[Any] | None
) -> None:
    columns = [[] if given is None else list(given) for given in (features, weights)]
    named = [parameter for each in columns for parameter in each]
    for parameter in named:
        if not isinstance(parameter, qk.Parameter):
            raise TypeError(
                f"features and weights are lists of Parameters, not of {parameter!r:.40}"
            )
    known = set(named)
    if len(known) < len(named):
        raise ValueError("a parameter is listed twice among the features and weights")
    rest = [parameter for parameter in source.parameters if parameter not in known]
    if rest and features is not None and weights is not None:
        raise ValueError(f"the parameter {rest[0]} is among neither the features nor the weights")
    columns[0 if features is None else 1] += rest
    symbols = [*target.features(len(columns[0])), *target.weights(len(columns[1]))]
    copier = _Copier(target, dict(zip(columns[0] + columns[1], symbols, strict=True)))
    copier.add_circuit(source, range(source.num_qubits), [], False)


def _is_standard(gate: Any) -> bool:
    """Users' own gates may have any name."""
    kind = getattr(gate, "base_class", None), len(getattr(gate, "params", ()))
    return _STANDARD.get(gate.name) == kind


def _controls_one_plain_gate(gate: Any) -> bool:
    """In any other base gate, assign_parameters leaves the old parameters."""
    base = gate.base_gate
    is_plain = _is_standard(base) or isinstance(base, UnitaryGate)
    return bool(is_plain and gate.num_qubits == gate.num_ctrl_qubits + base.num_qubits)


def _terms_commute(operators: Any) -> bool:
    sums = operators if isinstance(operators, list) else [operators]
    words = SparsePauliOp.sum([as_pauli_sum(each) for each in sums]).paulis
    return bool(len(words.commutes_with_all(words)) == len(words))


def as_pauli_sum(observable: Any) -> Any:
    if isinstance(observable, Mapping):
        return SparsePauliOp.from_list(list(observable.items()))
    if type(observable).__name__ == "SparseObservable":
        return SparsePauliOp.from_sparse_observable(observable)
    if isinstance(observable, Operator):
        return SparsePauliOp.from_operator(observable, 0, 0)
    return SparsePauliOp(observable)


class _Copier:
    def __init__(self, target: Circuit, symbols: dict[Any, _core.Expression]) -> None:
        self._target, self._symbols = target, symbols
        self._measured: set[int] = set()

    def add_circuit(
        self, source: Any, qubits: Sequence[int], controls: list[int], inverse: bool
    ) -> None:
        place = dict(zip(source.qubits, qubits, strict=True))
        if source.global_phase != 0:
            phase = [self._angle(source.global_phase)]
            self._target.append("global_phase", phase, controls=controls, inverse=inverse)
        for step in reversed(source.data) if inverse else source.data:
            self._add(step.operation, [place[qubit] for qubit in step.qubits], controls, inverse)

    def _add(self, gate: Any, qubits: list[int], controls: list[int], inverse: bool) -> None:
        if isinstance(gate, qk.Barrier | qk.Delay):
            return
        if isinstance(gate, qk.Measure):
            self._measured.update(qubits)
            return
        if late := self._measured.intersection(qubits):
            raise ValueError(
                f"{gate.name} follows the measurement of qubit {min(late)}; "
                "only final measurements are supported"
            )
        if gate.name == "initialize":
            raise ValueError("initialize resets its qubits; use prepare_state, or a start")
        is_controlled = isinstance(gate, qk.ControlledGate)
        if isinstance(gate, qk.AnnotatedOperation):
            self._add_modified(gate.base_op, gate.modifiers, qubits, controls, inverse)
        elif _is_standard(gate):
            angles = [self._angle(value) for value in gate.params]
            self._target.append(gate.name, angles, qubits, controls=controls, inverse=inverse)
        elif is_controlled and gate.ctrl_state != (ones := 2**gate.num_ctrl_qubits - 1):
            closed = gate.to_mutable()
            closed.ctrl_state = ones
            self._flip_zeros(qubits[: gate.num_ctrl_qubits], gate.ctrl_state)
            self._add(closed, qubits, controls, inverse)
            self._flip_zeros(qubits[: gate.num_ctrl_qubits], gate.ctrl_state)
        elif is_controlled and _controls_one_plain_gate(gate):
            count = gate.num_ctrl_qubits
            self._add(gate.base_gate, qubits[count:], controls + qubits[:count], inverse)
        elif isinstance(gate, PermutationGate):
            self.add_circuit(synth_permutation_basic(gate.pattern), qubits, controls, inverse)
        elif (definition := self._definition(gate)) is not None:
            self.add_circuit(definition, qubits, controls, inverse)
        elif hasattr(gate, "__array__") and len(qubits) <= 2:
            self._target.append(
                "unitary", (), qubits, controls=controls, inverse=inverse, matrix=gate
            )
        else:
            raise ValueError(
                f"the operation {gate.name!r} is no gate, or has no definition in other gates"
            )

    @staticmethod
    def _definition(gate: Any) -> Any:
        if isinstance(gate, UnitaryGate) and gate.num_qubits <= 2:
            return None  # Qiskit's would be rounded to fewer gates
        if isinstance(gate, PauliEvolutionGate) and not _terms_commute(gate.operator):
            raise ValueError(
                "a PauliEvolutionGate's terms do not commute, so its gates would only approximate "
                "it; if you want those, pass the circuit's decompose()"
            )
        return (
            gate.to_circuit() if hasattr(gate, "to_circuit") else getattr(gate, "definition", None)
        )

    def _add_modified(
        self, gate: Any, modifiers: list[Any], qubits: list[int], controls: list[int], inverse: bool
    ) -> None:
        if not modifiers:
            return self._add(gate, qubits, controls, inverse)
        *inner, outer = modifiers
        if isinstance(outer, qk.ControlModifier):
            count = outer.num_ctrl_qubits
            self._flip_zeros(qubits[:count], outer.ctrl_state)
            self._add_modified(gate, inner, qubits[count:], controls + qubits[:count], inverse)
            return self._flip_zeros(qubits[:count], outer.ctrl_state)
        power = outer.power if isinstance(outer, qk.PowerModifier) else -1
        if power != int(power):
            raise ValueError(f"{gate.name} is raised to {power}, and only whole powers unfold")
        for _ in range(abs(int(power))):
            self._add_modified(gate, inner, qubits, controls, inverse != (power < 0))

    def _flip_zeros(self, qubits: list[int], state: int) -> None:
        self._target.x([qubit for bit, qubit in enumerate(qubits) if not state >> bit & 1])

    def _angle(self, value: Any) -> Any:
        if isinstance(value, qk.Parameter):
            return self._symbols[value]
        if not isinstance(value, qk.ParameterExpression) or not value.parameters:
            return float(value)
        # Its text is the one public form that needs no SymPy. Users' names may be any text.
        names = {
            parameter: qk.Parameter(f"qferry_{k}") for k, parameter in enumerate(value.parameters)
        }
        symbols = {name.name: self._symbols[parameter] for parameter, name in names.items()}

        def evaluate(node: ast.expr) -> Any:
            if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
                return np.float64(node.value)
            if isinstance(node, ast.Name) and node.id in symbols:
                return symbols[node.id]
            if isinstance(node, ast.UnaryOp) and type(node.op) in _OPERATORS:
                return _OPERATORS[type(node.op)](evaluate(node.operand))
            if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
                return _OPERATORS[type(node.op)](evaluate(node.left), evaluate(node.right))
            if isinstance(node, ast.Call) and ast.unparse(node.func) in _FUNCTIONS:
                return _FUNCTIONS[ast.unparse(node.func)](evaluate(node.args[0]))
            raise ValueError(
                f"the angle {value!s:.80} has a function or number that is not supported"
            )

        try:
            return evaluate(ast.parse(str(value.subs(names)), mode="eval").body)
        except SyntaxError:
            raise ValueError(
                f"the angle {value!s:.80} is not real, or is nested too deeply"
            ) from None
