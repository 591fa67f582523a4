"""Other libraries' names for streams."""

import operator
import sys
from typing import Any, TypeAlias

from qferry import _core
from qferry._core import Device, Stream

DeviceLike: TypeAlias = Device | str | Any
"""A Device, its name, or PyTorch's or JAX's device."""

StreamLike: TypeAlias = Stream | int | Any
"""A Stream, a handle, or the stream object of PyTorch, CuPy, Numba or cuda.core."""


def as_device(device: DeviceLike | None) -> Device | None:
    return None if device is None else _core.open_device(device)


def device_name(device: Any) -> str:
    """For the extension, which takes only plain names itself."""
    if device is None:
        return "auto"
    if type(device).__module__ == "torch" and getattr(device, "type", None) == "cuda":
        torch = sys.modules["torch"]
        is_implied = device.index is None and torch.cuda.is_available()
        index = torch.cuda.current_device() if is_implied else device.index or 0
        return f"{'hip' if torch.version.hip else 'cuda'}:{index}"
    # PyTorch's other devices, and JAX's, print as their names.
    if not (isinstance(device, str) or hasattr(device, "type") or hasattr(device, "platform")):
        raise TypeError(f"a device is a name such as 'cpu' or 'cuda:0', not {device!r:.40}")
    return str(device).encode("ascii", "backslashreplace").decode()


def as_stream(stream: StreamLike, *candidates: Device | None) -> Stream:
    """If `stream` does not know its device, it is of the first GPU among `candidates`."""
    if isinstance(stream, Stream):
        return stream
    if hasattr(stream, "__index__") and not isinstance(stream, bool):
        handle, owner = operator.index(stream), None
    else:
        handle, owner = _handle_of(stream), stream
    if not 0 <= handle < 1 << 63:
        raise ValueError(f"{handle} is not the handle of a stream")
    gpus = (device for device in candidates if device is not None and device != "cpu")
    return _core.borrow_stream(_device_of(stream) or next(gpus, None) or Device(), handle, owner)


def _handle_of(stream: Any) -> int:
    for name in ("cuda_stream", "ptr"):  # PyTorch's and CuPy's, also in their older releases
        if isinstance(handle := getattr(stream, name, None), int):
            return handle
    protocol = getattr(stream, "__cuda_stream__", None)
    if protocol is not None and not isinstance(stream, type):
        return int((protocol() if callable(protocol) else protocol)[1])
    if type(stream).__module__.startswith("numba.") and hasattr(stream, "__int__"):
        return int(stream)  # the one that comes with Numba itself lacks that protocol
    raise TypeError(
        "stream is a qferry.Stream, a handle, or a GPU's stream of PyTorch, CuPy or Numba,"
        f" not {stream!r:.60}"
    )


def _device_of(stream: object) -> Device | None:
    index = getattr(stream, "device_index", getattr(stream, "device_id", -1))
    gpus = _core.devices()[:-1] if index >= 0 else []
    return gpus[index] if 0 <= index < len(gpus) else None


def owner_of(handle: int | None, device: Device) -> object:
    """What keeps a consumer's stream alive, where that can be found.

    CuPy destroys a stream with its object. PyTorch and JAX keep theirs.
    """
    cupy = sys.modules.get("cupy")
    if cupy is None or handle is None or handle <= 2 or device not in _core.devices()[:-1]:
        return None
    current = cupy.cuda.get_current_stream(_core.id_of(device)[1])
    return current if current.ptr == handle else None
