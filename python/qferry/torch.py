"""qferry with PyTorch, which only this module imports."""

from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar

from qferry import _core, _encodings, _numpy, _torch_operators
from qferry._core import Stream
from qferry._streams import DeviceLike

__all__ = ["encode", "use_caching_allocator"]

# PyTorch keeps a freed block under its stream's handle, so that stream must never be destroyed.
_streams_with_blocks: dict[int, Stream] = {}


def encode(
    x: torch.Tensor,
    encoding: str = "amplitude",
    qubits: int | None = None,
    *,
    dtype: Any = None,
    wait: bool = True,
    **options: Any,
) -> torch.Tensor:
    """`qferry.encode` as an operator: differentiable in `x`, and at home under `torch.compile`.

    It runs on the current stream of `x`'s device, and PyTorch allocates the states. Only `x` is
    kept for the backward pass. There is no gradient for "basis", no second derivative and no
    forward mode.

    Args:
        wait: If false, neither block nor raise BadRow. A bad row's state and gradient are NaN.
    """
    if not isinstance(x, torch.Tensor):
        raise TypeError(f"x is a tensor, not a {type(x).__name__}; qferry.encode takes the rest")
    # Options become text, for which torch.compile must fix any float that it took for a variable.
    for name, value in options.items():
        options[name] = guard_scalar(value) if isinstance(value, float) else value
    values = _encodings.values_of(options)
    settings = "\n".join([name + "=" + _encodings.text_of(value) for name, value in values])
    if dtype is not None and not isinstance(dtype, torch.dtype):
        dtype = getattr(torch, _numpy.dtype_name(dtype))
    return _torch_operators.Encode.apply(x, encoding, settings, qubits, dtype, wait)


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
