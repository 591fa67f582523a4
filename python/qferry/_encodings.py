"""An encoding's name and options, in the text that the library reads and checks."""

import operator
from collections.abc import Mapping
from typing import Any

from qferry._core import Encoding

plain: dict[str, Encoding] = {}
"""Those without options, by name: a small call has no time to make one."""

_MAY_BE_NONE = ("bit_order", "pad_with", "pairs", "paulis")


def encoding_of(name: str, options: Mapping[str, Any]) -> Encoding:
    if not isinstance(name, str):
        raise TypeError(f"encoding is a name such as 'amplitude', not {name!r:.40}")
    encoding = Encoding(name, settings_of(options))
    return encoding if options else plain.setdefault(name, encoding)


def settings_of(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """torch.compile traces this, so it is plain Python."""
    given = {k: value for k, value in options.items() if value is not None or k not in _MAY_BE_NONE}
    words = given.get("paulis", ["Z", "ZZ"])
    if isinstance(words, str) and len(words) > 1:
        raise TypeError(f"paulis is a list of words, such as [{words!r}]")
    if isinstance(given.get("entanglement"), Mapping):
        given["entanglement"] = _tuples_for(words, given["entanglement"])
    return [(name, _text_of(name, value)) for name, value in given.items()]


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


def _text_of(name: str, value: Any) -> str:
    if isinstance(value, str):
        return value.replace("\n", " ")
    if not isinstance(value, int | float):  # PyTorch 2.11 cannot ask these of a symbolic number
        if getattr(value, "requires_grad", False):
            raise TypeError(
                f"{name} would get no gradient, as only the samples do; pass its detach()"
            )
        if hasattr(value, "tolist"):
            value = value.tolist()
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join([_text_of(name, item) for item in value]) + "]"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(operator.index(value) if isinstance(value, int) else float(value))
    if isinstance(value, complex):
        return str(complex(value))
    return f"<{type(value).__name__}>"  # no option's value, so the library says what is wanted
