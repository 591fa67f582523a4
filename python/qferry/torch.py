"""qferry with PyTorch, which only this module imports."""

import torch

from qferry import _core
from qferry._core import Stream
from qferry._streams import DeviceLike

__all__ = ["use_caching_allocator"]

# PyTorch keeps a freed block under its stream's handle, so that stream must never be destroyed.
_streams_with_blocks: dict[int, Stream] = {}


class _CachingAllocator:
    def __init__(self, index: int) -> None:
        self._index = index

    def allocate(self, size: int, stream: Stream) -> int:
        """Gives 0 if it does not fit."""
        # PyTorch knows the legacy default stream only as 0.
        handle = 0 if stream.handle == 1 else stream.handle
        _streams_with_blocks.setdefault(handle, stream)
        try:
            return int(torch.cuda.caching_allocator_alloc(size, self._index, handle))
        except torch.cuda.OutOfMemoryError:
            return 0

    def deallocate(self, address: int) -> None:
        torch.cuda.caching_allocator_delete(address)

    def trim(self) -> None:
        torch.cuda.empty_cache()


def use_caching_allocator(device: DeviceLike = "auto", enable: bool = True) -> None:
    """Take a GPU's new arrays from PyTorch's allocator, so two pools do not starve each other.

    Each block is kept under its array's own stream, whichever is current in PyTorch, and that
    stream then lives until the process ends. Existing arrays keep the pool that they came from.
    Enabling it waits for the GPU, to give back what qferry's own pool holds idle.
    """
    gpu = _core.open_device(device)
    if gpu not in _core.devices()[:-1]:
        raise ValueError(f"PyTorch's caching allocator serves only GPUs, not {gpu}")
    if enable and not torch.cuda.is_available():
        raise ValueError("this build of PyTorch finds no GPU")
    _core.set_allocator(gpu, None)
    if enable:
        torch.cuda.init()
        gpu.trim()
        _core.set_allocator(gpu, _CachingAllocator(_core.id_of(gpu)[1]))
