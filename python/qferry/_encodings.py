"""An encoding's name and options, in the text that the library reads and checks."""

import operator
from collections.abc import Mapping
from typing import Any

from qferry._core import Encoding

plain: dict[str, Encoding] = {}
"""Those without options, by name: a small call has no time to make one."""


def encoding_of(name: str, options: Mapping[str, Any]) -> Encoding:
    if not isinstance(name, str):
        raise TypeError(f"encoding is a name such as 'amplitude', not {name!r:.40}")
    encoding = Encoding(name, settings_of(options))
    return encoding if options else plain.setdefault(name, encoding)


def settings_of(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """None stands for the default. torch.compile traces this, so it is plain Python."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(given.get("entanglement"), Mapping):
        given["entanglement"] = _tuples_by_length(given["entanglement"], given.get("paulis", ["Z"]))
    return [(name, _text_of(name, value)) for name, value in given.items()]


def _tuples_by_length(mapping: Mapping[int, Any], words: Any) -> list[Any]:
    """Qiskit's form, in which single letters without tuples would act on no qubit."""
    if len(mapping.get(1, [])) == 0 and any(len(word) == 1 for word in words):
        raise ValueError("entanglement as a mapping needs the qubits of single letters under key 1")
    return [qubits for tuples in mapping.values() for qubits in tuples]


def _text_of(name: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (list, tuple, range)):
        return "[" + ", ".join([_text_of(name, item) for item in value]) + "]"
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return str(operator.index(value) if isinstance(value, int) else float(value))
    raise TypeError(f"{name} takes real numbers, text or lists, not a {type(value).__name__}")
