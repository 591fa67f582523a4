"""The other libraries that use a GPU in this process. None is imported for our sake."""

import gc
import sys
from typing import Any

from qferry import _core
from qferry._core import Device, Stream
from qferry._streams import as_stream


def _torch_on_gpu() -> Any:
    cuda = sys.modules.get("torch.cuda")
    return cuda if hasattr(cuda, "graph") and cuda and cuda.is_initialized() else None


def _cupy() -> Any:
    cupy = sys.modules.get("cupy")
    return cupy if hasattr(cupy, "get_default_memory_pool") else None


def release_caches(device: Device) -> None:
    """The library calls this when `device` is full, and then tries again."""
    gc.collect()  # arrays in reference cycles
    if torch_cuda := _torch_on_gpu():
        torch_cuda.empty_cache()
    if cupy := _cupy():
        with cupy.cuda.Device(_core.id_of(device)[1]):
            cupy.get_default_memory_pool().free_all_blocks()


def may_be_capturing(device: Device) -> bool:
    """The library calls this before it waits for every stream, which would spoil a graph."""
    if torch_cuda := _torch_on_gpu():
        if torch_cuda.is_current_stream_capturing():
            return True
        # A capture may have forked to another stream, or be another thread's.
        if (usual := torch_cuda.graph.default_capture_stream) is not None:
            with torch_cuda.stream(usual):
                if torch_cuda.is_current_stream_capturing():
                    return True
    if cupy := _cupy():
        current = cupy.cuda.get_current_stream(_core.id_of(device)[1])
        return bool(current.ptr and current.is_capturing())
    return False


def current_streams(device: Device) -> list[Stream]:
    """Where a library that does not name its stream may be about to work."""
    index = _core.id_of(device)[1]
    streams = [_core.borrow_stream(device, 0, None)]
    if torch_cuda := _torch_on_gpu():
        streams.append(as_stream(torch_cuda.current_stream(index), device))
    if cupy := _cupy():
        streams.append(as_stream(cupy.cuda.get_current_stream(index), device))
    return streams
