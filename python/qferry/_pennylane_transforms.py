"""What PennyLane does to a tape before our device runs it."""

import functools
from typing import Any

import pennylane as qml
from pennylane.devices import default_qubit, preprocess
from pennylane.exceptions import DeviceError
from pennylane.measurements import ClassicalShadowMP, SampleMeasurement, ShadowExpvalMP

from qferry._pennylane_results import has_sparse_observable, words_of
from qferry._pennylane_tapes import is_taken_whole, is_traced, refuse_traced_matrix

_NAME = "qferry"
_SHADOWS = ClassicalShadowMP, ShadowExpvalMP


def preparation(wires: Any) -> Any:
    steps = qml.CompilePipeline()
    steps.add_transform(_name_wires, wires)
    steps.add_transform(qml.defer_measurements, allow_postselect=False)
    steps.add_transform(_split_where_needed)
    steps.add_transform(preprocess.decompose, is_taken_whole, decomposer=_decomposition, name=_NAME)
    steps.add_transform(
        preprocess.validate_measurements,
        sample_measurements=lambda each: isinstance(each, (SampleMeasurement, *_SHADOWS)),
        name=_NAME,
    )
    return steps


@qml.transform  # type: ignore[untyped-decorator]
def _name_wires(tape: Any, wires: Any) -> Any:
    """Without `wires`, a measurement of all takes those of default.qubit's gates, in order."""
    if not wires and any(not each.obs and not each.wires for each in tape.measurements):
        (plain,), _ = preprocess.decompose(tape, default_qubit.stopping_condition, name=_NAME)
        is_standard = plain.map_to_standard_wires() is plain
        wires = qml.wires.Wires(sorted(plain.wires)) if is_standard else plain.wires
        tape = tape if len(wires) == tape.num_wires else plain
    return preprocess.validate_device_wires(tape, wires, _NAME)


def _decomposition(gate: Any) -> Any:
    is_unitary = gate.has_matrix and not isinstance(gate, qml.QubitUnitary | qml.Projector)
    if gate.has_decomposition or not is_unitary:
        return gate.decomposition()
    refuse_traced_matrix(gate)
    return [qml.QubitUnitary(gate.matrix(), gate.wires)]


@qml.transform  # type: ignore[untyped-decorator]
def _split_where_needed(tape: Any) -> Any:
    """PennyLane then adds up words with trainable weights, and takes a shadow of each row."""
    if tape.shots and has_sparse_observable(tape):
        raise DeviceError("a SparseHamiltonian with shots is not supported with qferry")
    if any(isinstance(each, _SHADOWS) for each in tape.measurements):
        return qml.transforms.broadcast_expand(tape)
    sums = [words for each in tape.measurements if (words := words_of(each))]
    if not tape.shots and any(is_traced(weight) for words in sums for weight in words.values()):
        return qml.transforms.split_to_single_terms(tape)
    return [tape], lambda results: results[0]


@functools.wraps(qml.gradients.param_shift.expand_transform)
def _expand_for_shifts(tape: Any, *settings: Any, **named: Any) -> Any:
    """The rule takes no batch of what it shifts, and goes wrong for all but gates' angles."""
    starts = [each for each in tape.operations if isinstance(each, qml.StatePrep)]
    for each in starts + tape.observables:
        if any(map(is_traced, each.data)):
            raise DeviceError(f"a trainable {each.name} is not supported with qferry and max_diff")
    steps = qml.CompilePipeline()
    steps.add_transform(qml.transforms.broadcast_expand)
    steps.add_transform(
        qml.transform(qml.gradients.param_shift.expand_transform), *settings, **named
    )
    tapes, gather = steps([tape])
    return tapes, lambda results: gather(results)[0]


shift_rule = qml.transform(
    qml.gradients.param_shift.tape_transform,
    expand_transform=_expand_for_shifts,
    final_transform=True,
)
