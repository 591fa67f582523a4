"""The arguments of grids' calls: arrays for each grid, frames and factors."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from qferry import _core
from qferry._core import Device, Operand
from qferry._producers import take_input
from qferry._streams import StreamLike, as_stream
from qferry._tables import is_table, take_points

Offsets: TypeAlias = list[int]
Frame: TypeAlias = tuple[list[float], list[float], str]
Choice = TypeVar("Choice")


def _rank(data: Any) -> int:
    if is_table(data):
        return 2
    if isinstance(data, list | tuple):
        return 1 + _rank(data[0]) if data else 2
    # The shape of Warp's array of vectors leaves their axis out.
    return len(getattr(data, "shape", ())) + len(getattr(getattr(data, "dtype", 0), "_shape_", ()))


def detached(data: Any) -> Any:
    """An array, or each in a list, for a call through which no gradient could flow."""
    return list(map(_detached, data)) if isinstance(data, list | tuple) else _detached(data)


def _detached(data: Any) -> Any:
    return data.detach() if getattr(data, "requires_grad", False) else data


def holds_places_of_each(data: Any) -> bool:
    """As opposed to the rows of one array, which may be written as a list too."""
    return _rank(data) > 2 or (isinstance(data, list | tuple) and not data)


def holds_rows_of_each(data: Any) -> bool:
    return isinstance(data, list | tuple) and any(getattr(part, "shape", ()) for part in data)


def take_one(places: Any, stream: StreamLike | None) -> Operand:
    """An empty list or vector is no places, and not a place of no coordinates."""
    operand = take_points(places, stream)
    return take_input(np.empty((0, 3), np.int32), None) if operand.shape == [0] else operand


def _take_part(grid: int, places: Any, stream: StreamLike | None) -> Operand:
    try:
        return take_one(places, stream)
    except ValueError as error:
        raise ValueError(f"the rows of grid {grid}: {error}") from None


def join(
    parts: Sequence[Operand], are_places: bool, device: Device | None, stream: StreamLike | None
) -> tuple[Operand, Offsets]:
    if len(parts) == 1 and len(parts[0].shape) == 2:
        return parts[0], [0, parts[0].shape[0]]
    queue = None if stream is None else as_stream(stream, device, *(each.device for each in parts))
    return _core.join_rows(parts, are_places, device, queue)


def take_places(
    data: Any, offsets: Any, device: Device | None, stream: StreamLike | None
) -> tuple[Operand, Offsets]:
    """Gives the rows of all grids, and where each grid's start."""
    if not holds_places_of_each(data):
        rows = take_one(data, stream)
        count = rows.shape[0] if len(rows.shape) > 1 else 1
        return rows, [0, count] if offsets is None else whole_numbers("offsets", offsets)
    if offsets is not None:
        raise TypeError("offsets divide flat rows, and these are already apart for each grid")
    if isinstance(data, list | tuple):
        parts = [_take_part(grid, part, stream) for grid, part in enumerate(data)]
        return join(parts, True, device, stream)
    if len(data.shape) != 3:
        raise ValueError(f"places are [rows, 3] or [grids, rows, 3], not {tuple(data.shape)}")
    grids, each, width = data.shape
    flat = take_input(data.reshape(grids * each, width), stream)
    return flat, [each * grid for grid in range(grids + 1)]


def take_rows(
    what: str, data: Any, offsets: Sequence[int], device: Device, stream: StreamLike | None
) -> Operand:
    """Flat, or a list with an array for each grid, whose lengths must agree with `offsets`."""
    if not holds_rows_of_each(data):
        return take_input(data, stream)
    parts = [take_input(part, stream) for part in data]
    require_lengths(what, [part.shape[0] if part.shape else 1 for part in parts], offsets)
    return join(parts, False, device, stream)[0]


def require_lengths(what: str, lengths: Sequence[int], offsets: Sequence[int]) -> None:
    if len(lengths) != len(offsets) - 1:
        raise ValueError(
            f"a list of {what} has an array for each grid: {len(offsets) - 1}, not {len(lengths)}"
        )
    for grid, (given, due) in enumerate(zip(lengths, np.diff(offsets), strict=True)):
        if given != due:
            raise ValueError(f"the {what} of grid {grid} need {due} rows, not {given}")


def take_volumes(
    data: Any, device: Device | None, stream: StreamLike | None
) -> tuple[Operand, list[list[int]]]:
    """Gives a row for each voxel of each volume, and the volumes' extents."""
    is_list = isinstance(data, list | tuple) and all(hasattr(part, "shape") for part in data)
    volumes = data if is_list else [data if hasattr(data, "shape") else np.asarray(data)]
    parts = []
    for volume in volumes:
        shape = tuple(volume.shape)
        if len(shape) < 3:
            raise ValueError(f"a volume is [x, y, z] or [x, y, z, channels], not {shape}")
        parts.append(take_input(volume.reshape((math.prod(shape[:3]), *shape[3:])), stream))
    if not parts:
        raise ValueError("there are no volumes")
    rows = parts[0] if len(parts) == 1 else join(parts, False, device, stream)[0]
    return rows, [list(volume.shape[:3]) for volume in volumes]


def _on_host(data: Any) -> Any:
    return data.tolist() if hasattr(data, "tolist") else data


def whole_numbers(what: str, data: Any) -> list[int]:
    try:
        numbers = [operator.index(number) for number in _on_host(data)]
    except TypeError:
        raise TypeError(f"{what} are whole numbers, not {data!r:.60}") from None
    if any(abs(number) >= 1 << 63 for number in numbers):
        raise ValueError(f"{what} cannot be as large as {data!r:.60}")
    return numbers


def small_number(what: str, number: Any, least: int) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise TypeError(f"{what} is a whole number, not {number!r:.40}")
    if not least <= operator.index(number) <= 256:
        raise ValueError(f"{what} is from {least} to 256, not {number}")
    return operator.index(number)


def factor_of(factor: Any) -> list[int]:
    given = _on_host(factor)
    each = given if isinstance(given, list | tuple) else [given] * 3
    if len(each) != 3:
        raise ValueError(f"a factor is one number, or one for each axis, not {factor!r:.60}")
    return [small_number("a factor", number, 1) for number in each]


def _for_each_axis(what: str, given: Any, grids: int) -> list[list[float]]:
    values = np.asarray(_on_host(given))
    if values.dtype.kind not in "iuf":
        raise TypeError(f"{what} holds numbers, not {given!r:.60}")
    if values.shape not in [(), (1,), (3,), (1, 3), (grids, 1), (grids, 3)]:
        raise ValueError(
            f"{what} is a number, three for x, y and z, or a row for each grid: "
            f"[{grids}, 1] or [{grids}, 3], not {list(values.shape)}"
        )
    rows: list[list[float]] = np.broadcast_to(values.astype(float), (grids, 3)).tolist()
    return rows


def frames_of(voxel_size: Any, origin: Any, names: Any, grids: int) -> list[Frame]:
    labels = [""] * grids if names is None else [names] if isinstance(names, str) else list(names)
    if len(labels) != grids or not all(isinstance(label, str) for label in labels):
        raise ValueError(f"names holds a text for each grid, {grids} in all, not {names!r:.60}")
    sizes = _for_each_axis("voxel_size", voxel_size, grids)
    return list(zip(sizes, _for_each_axis("origin", origin, grids), labels, strict=True))


def chosen(what: str, name: str, choices: Mapping[str, Choice]) -> Choice:
    if not isinstance(name, str) or name not in choices:
        raise ValueError(f"unknown {what} {name!r:.40}; use one of: {', '.join(choices)}")
    return choices[name]
