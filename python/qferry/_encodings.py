"""An encoding's options, as the plain values that the library reads and checks."""

import operator
from collections.abc import Mapping
from typing import Any, SupportsIndex

from qferry import _core
from qferry._core import Encoding

plain: dict[str, Encoding] = {}
"""Those without options, by name: a small call has no time to make one."""

NAMES = tuple(name for name, _, _ in _core.encoding_table())
_OPTIONS = tuple(option for _, _, options in _core.encoding_table() for option in options)


def listing() -> str:
    """A docstring's section."""
    lines = (
        f"    {name}: {summary}" + (f". Options: {', '.join(options)}." if options else ".")
        for name, summary, options in _core.encoding_table()
    )
    return "\n".join(["Encodings:", *lines])


def checked_qubits(qubits: SupportsIndex) -> int:
    if isinstance(qubits, bool) or not hasattr(qubits, "__index__"):
        raise TypeError(f"qubits is a whole number, not {qubits!r:.40}")
    if abs(operator.index(qubits)) >= 1 << 31:
        raise ValueError(f"no state has {qubits} qubits")
    return operator.index(qubits)


def encoding_of(name: str, options: Mapping[str, Any]) -> Encoding:
    if not isinstance(name, str):
        raise TypeError(f"encoding is a name such as 'amplitude', or a Circuit, not {name!r:.40}")
    encoding = Encoding(name, values_of(options))
    return encoding if options else plain.setdefault(name, encoding)


def values_of(options: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """None asks for an option's default. torch.compile traces this, so it is plain Python."""
    given = {k: value for k, value in options.items() if value is not None or k not in _OPTIONS}
    words = given.get("paulis", ["Z", "ZZ"])
    if isinstance(words, str) and len(words) > 1:
        raise TypeError(f"paulis is a list of words, such as [{words!r}]")
    if isinstance(given.get("entanglement"), Mapping):
        given["entanglement"] = _tuples_for(words, given["entanglement"])
    return [(name, _typed(_plain(name, value))) for name, value in given.items()]


def _tuples_for(words: Any, by_length: Mapping[int, Any]) -> list[Any]:
    """From Qiskit's form, in which single letters without tuples would act on no qubit."""
    tuples = []
    for length in sorted({len(word) for word in words}):
        listed = list(by_length.get(length, []))
        if not listed or any(
            not hasattr(each, "__len__") or len(each) != length for each in listed
        ):
            raise ValueError(f"entanglement needs a list of {length}-tuples under the key {length}")
        tuples += listed
    return tuples


def settings_text(values: list[tuple[str, Any]]) -> str:
    """A line for each option."""
    return "\n".join([name + "=" + text_of(value) for name, value in values])


def text_of(value: Any) -> str:
    """One line that the library reads back as the same value."""
    if isinstance(value, list):
        return "[" + ", ".join([text_of(item) for item in value]) + "]"
    return str(value).replace("\n", " ")


def _plain(name: str, value: Any) -> Any:
    """Without arrays and subclasses."""
    if not isinstance(value, int | float):  # PyTorch 2.11 cannot ask these of a symbolic number
        if getattr(value, "requires_grad", False):
            raise TypeError(
                f"{name} would get no gradient, as only the samples do; pass its detach()"
            )
        if hasattr(value, "tolist"):
            value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(name, item) for item in value]
    if isinstance(value, int | float) and not isinstance(value, bool):
        return operator.index(value) if isinstance(value, int) else float(value)
    if isinstance(value, complex):
        return complex(value)
    return value if isinstance(value, str) else f"<{type(value).__name__}>"


def _typed(value: Any) -> Any:
    """What is of no option's type goes as text, so that the library says what it wants."""
    if not isinstance(value, list):
        return text_of(value) if isinstance(value, int) and not _is_small(value) else value
    are_words = all(isinstance(item, str) for item in value)
    are_tuples = all(isinstance(item, list) and all(map(_is_small, item)) for item in value)
    return value if are_words or are_tuples else text_of(value)


def _is_small(value: Any) -> bool:
    return isinstance(value, int) and abs(value) < 1 << 31
