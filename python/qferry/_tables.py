"""Files, data frames and arrays as the library's tables."""

import math
import operator
import os
import warnings
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias

import numpy as np

from qferry import _archives, _core, _numpy
from qferry._core import Operand, Source
from qferry._producers import take_input
from qferry._streams import StreamLike

Column: TypeAlias = str | SupportsIndex
Columns: TypeAlias = Column | Iterable[Column] | None
Nulls: TypeAlias = Literal["error", "zero", "drop"]

_NULLS = ("error", "zero", "drop")


class Settings(NamedTuple):
    """LoadOptions, for the extension to read."""

    columns: tuple[str, ...]
    exclude: tuple[str, ...]
    nulls: int
    header: bool | None
    decimal: str | None
    qubits: int | None
    dtype: str | None
    batch_size: int | None = None
    labels: str | None = None
    label_dtype: str | None = None
    prefetch: int = 2
    shuffle_seed: int | None = None
    rank: int = 0
    shards: int = 1
    memory_budget: int | None = None
    labels_are_text: bool = False


def whole_number(name: str, value: Any, bits: int = 62) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} is a whole number, not {value!r:.40}")
    if not 0 <= operator.index(value) < 1 << bits:
        raise ValueError(f"{name} is from 0 to {(1 << bits) - 1}, not {value}")
    return operator.index(value)


def is_column(value: object) -> bool:
    return isinstance(value, str | int | np.integer)


def column_name(column: Any) -> str:
    if isinstance(column, bool) or not (isinstance(column, str) or hasattr(column, "__index__")):
        raise TypeError(f"a column is a name or a position, not {column!r:.40}")
    return column if isinstance(column, str) else str(operator.index(column))


def _column_names(columns: Any) -> tuple[str, ...]:
    if columns is None:
        return ()
    return tuple(map(column_name, [columns] if is_column(columns) else columns))


def settings_of(
    columns: Columns,
    exclude: Columns,
    nulls: str,
    header: bool | None,
    decimal: str | None,
    qubits: int | None,
    dtype: Any,
) -> Settings:
    if nulls not in _NULLS:
        raise ValueError(f"nulls is 'error', 'zero' or 'drop', not {nulls!r:.40}")
    if header is not None and not isinstance(header, bool):
        raise TypeError(f"header is True, False or None, not {header!r:.40}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal is '.' or ',', not {decimal!r:.40}")
    chosen = _column_names(columns)
    if columns is not None and not chosen:
        raise ValueError("columns is empty; None reads them all")
    name = None if dtype is None else _numpy.dtype_name(dtype)
    return Settings(
        chosen, _column_names(exclude), _NULLS.index(nulls), header, decimal, qubits, name
    )


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def is_table(data: object) -> bool:
    """A Series is left to NumPy, which takes it for one sample as it does any other vector."""
    kind = type(data)
    return is_path(data) or (hasattr(kind, "__arrow_c_stream__") and kind.__name__ != "Series")


def is_read_once(data: Any) -> bool:
    """Each stream of a reader goes on where the last one ended."""
    if is_path(data):
        return data == "-" or (
            os.path.exists(data) and not (os.path.isfile(data) or os.path.isdir(data))
        )
    return hasattr(type(data), "__next__") or hasattr(type(data), "read_next_batch")


def open_source(data: Any, settings: Settings, labels: Any = None) -> tuple[Source, Settings]:
    """Gives the settings too, without the choices that were made here. `labels` is an array."""
    size = math.prod(data.shape) * data.dtype.itemsize if _numpy.is_sparse(data) else 0
    if settings.memory_budget is not None and size > settings.memory_budget:
        raise ValueError(
            f"the sparse matrix takes {size:,} bytes once it is dense, more than the memory "
            "budget; raise that, or load slices of its rows"
        )
    if not is_table(data):
        return _source_of_arrays("", data, labels), settings
    if labels is not None:
        raise TypeError("the labels of a file or a data frame are one of its columns; name that")
    if is_path(data):
        path = os.fsdecode(data)
        if path.startswith(("s3://", "gs://")) and path.endswith((".pt", ".pth")):
            raise ValueError("PyTorch's files are read only from a local path; download it first")
        is_readable = path != "-" and os.path.isfile(path) and os.access(path, os.R_OK)
        members = _archives.find_members(path) if is_readable else None
        if members is None:
            return Source.of_path(path), settings
        return _source_of_members(path, members, settings)
    try:
        return Source.of_stream(data.__arrow_c_stream__(), not is_read_once(data)), settings
    except (ImportError, NotImplementedError):  # pandas without pyarrow, or with complex numbers
        if settings.columns or settings.exclude or settings.labels or settings.nulls:
            raise
        return _source_of_arrays("", np.asarray(data), None), settings


def _operand_of(data: Any) -> Operand:
    return _numpy.take_unaligned(data) if isinstance(data, np.memmap) else take_input(data, None)


def _source_of_arrays(name: str, samples: Any, labels: Any) -> Source:
    if labels is not None and not hasattr(labels, "__dlpack__"):
        labels = np.asarray(labels)
    if isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype.kind in "SUTO":
        texts = [label.decode() if isinstance(label, bytes) else label for label in labels.tolist()]
        if all(isinstance(text, str) for text in texts):
            return Source.of_arrays(name, _operand_of(samples), None, texts)
    numbers = None if labels is None else _operand_of(labels)
    return Source.of_arrays(name, _operand_of(samples), numbers, None)


def _source_of_members(
    path: str, members: _archives.Members, settings: Settings
) -> tuple[Source, Settings]:
    """An archive's arrays are chosen as columns are. One array alone is like a .npy file."""
    asked = [*settings.columns, *settings.exclude, *filter(None, [settings.labels])]
    if len(members) == 1 and not set(asked) & (members.keys() - {"0"}):
        return _source_of_arrays(path, next(iter(members.values()))(), None), settings
    listed = ", ".join(members)
    for name in asked:
        if name not in members:
            raise ValueError(f"{path}: no array {name!r}; the arrays are {listed}")
    left_out = (*settings.exclude, settings.labels)
    chosen = [name for name in settings.columns or members if name not in left_out]
    if len(chosen) != 1:
        raise ValueError(f"{path}: choose one of its arrays with columns=; they are {listed}")
    labels = None if settings.labels is None else members[settings.labels]()
    source = _source_of_arrays(path, members[chosen[0]](), labels)
    return source, settings._replace(columns=(), exclude=(), labels=None)


def take_points(data: Any, stream: StreamLike | None) -> Operand:
    """The columns of a data frame or a file go by their names."""
    if not is_table(data):
        return take_input(data, stream)
    source, settings = open_source(data, settings_of(None, None, "error", None, None, None, None))
    return told(source, *_core.read_table(source, settings, holds_points=True)[1:])


def warn(name: str, remarks: list[str], stacklevel: int) -> None:
    for remark in remarks:
        warnings.warn(f"{name}: {remark}" if name else remark, stacklevel=stacklevel + 1)


def told(source: Source, result: Operand, notes: list[str], remarks: list[str]) -> Operand:
    """Warns the caller's caller. That a data frame's index is left out needs no word."""
    warn(source.name, (notes if source.name else []) + remarks, stacklevel=3)
    return result
