"""Takes another library's array, and finds the stream on which that library is working."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from qferry import _core, _numpy
from qferry._as_numpy import AsNumPy
from qferry._core import Operand
from qferry._errors import DeviceError
from qferry._streams import StreamLike, as_stream

Taker: TypeAlias = Callable[[Any, StreamLike | None, bool], Operand]
"""Is given the array, the call's `stream` argument, and whether the call will write the array."""

takers: dict[type, Taker] = {}
"""By exact type, and filled as types appear: a small call has no time to search."""


def take_input(data: object, stream: StreamLike | None) -> Operand:
    return (takers.get(type(data)) or _find_taker(data))(data, stream, False)


def take_output(out: object, stream: StreamLike | None) -> Operand:
    operand = (takers.get(type(out)) or _find_taker(out))(out, stream, True)
    if operand.is_read_only:
        raise ValueError(f"the {type(out).__name__} is read-only, so it cannot be an output")
    return operand


def _find_taker(data: object) -> Taker:
    kind = type(data)
    libraries = {base.__module__.partition(".")[0] for base in kind.__mro__}
    known = next((_BY_LIBRARY[name] for name in libraries if name in _BY_LIBRARY), None)
    if isinstance(data, AsNumPy):
        taker: Taker = _from_own
    elif isinstance(data, np.ndarray | np.generic | list | tuple):
        taker = _from_numpy
    elif known and (hasattr(kind, "__dlpack__") or hasattr(kind, "__cuda_array_interface__")):
        taker = known
    else:
        return _from_any  # each object may differ
    return takers.setdefault(kind, taker)


def _from_any(data: Any, stream: StreamLike | None, writes: bool) -> Operand:
    offer = getattr(type(data), "__dlpack_c_exchange_api__", None)
    if operand := _core.import_through_table(data, offer):
        return operand
    if hasattr(data, "__dlpack__"):
        return _from_dlpack(data, stream)
    if hasattr(data, "__cuda_array_interface__"):
        return _from_cuda_interface(data)
    return _from_numpy(data, stream, writes)


def _from_own(array: Any, stream: StreamLike | None, writes: bool) -> Operand:
    operand: Operand = array._operand
    return operand


def _from_numpy(data: Any, stream: StreamLike | None, writes: bool) -> Operand:
    if not writes:
        return _numpy.take_input(data)
    if not isinstance(data, np.ndarray):
        raise TypeError(f"an output is an array, not a {type(data).__name__}")
    return _numpy.take_output(data)


def _capsule_of(data: Any, **stream: int | None) -> object:
    try:
        return data.__dlpack__(max_version=(1, 0), **stream)
    except TypeError:  # from before DLPack 1
        return data.__dlpack__(**stream)


def _from_dlpack(data: Any, stream: StreamLike | None) -> Operand:
    """The producer orders a stream of ours after its own, and tells us nothing of that."""
    if not hasattr(data, "__dlpack_device__"):
        raise TypeError(f"a {type(data).__name__} has no memory to share, as under jax.jit")
    device = _core.device_of(*map(int, data.__dlpack_device__()))
    if device == "cpu":
        return _core.import_capsule(_capsule_of(data))
    ready_on = _core.own_stream(device)
    with contextlib.suppress(ValueError):  # the call judges a handle that is not this device's
        if stream is not None and (named := as_stream(stream, device)).device == device:
            ready_on = named
    operand = _core.import_capsule(_capsule_of(data, stream=_core.number_of(ready_on)))
    _core.set_producer(operand, ready_on, is_current=False, may_run_there=False)
    return operand


def _from_cuda_interface(data: Any, numba_stream: Any = None) -> Operand:
    interface = data.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise ValueError("the array has a mask; fill the masked values, or drop their rows")
    dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
    if (name := _numpy.readable_name(dtype)) is None:
        raise TypeError(f"an array on a GPU holds numbers in its byte order, not {dtype}")
    address, is_read_only = interface["data"]
    steps = interface.get("strides")
    strides = [] if steps is None else _numpy.element_strides(steps, shape, dtype.itemsize)
    device = _core.holder_of(address or 0)
    operand = _core.import_memory(
        data, address or 0, name, shape, strides, device, bool(is_read_only), True
    )
    number = interface.get("stream")
    if number == 0 and numba_stream is not None:  # Numba's default_stream()
        number = 1
    if number is not None:
        # A stream that Numba does not own may end with the array, which a result may outlive.
        owner = None if getattr(numba_stream, "external", True) else numba_stream
        producer = _core.stream_of(device, number, owner)
        if producer is not None:
            may_run_there = owner is not None
            _core.set_producer(operand, producer, is_current=True, may_run_there=may_run_there)
    elif "stream" not in interface or numba_stream is not None:
        # Before version 3, and in Numba, silence means the default stream.
        default = _core.borrow_stream(device, 0, None)
        _core.set_producer(operand, default, is_current=False, may_run_there=False)
    return operand


def _from_numba(data: Any, stream: StreamLike | None, writes: bool) -> Operand:
    return _from_cuda_interface(data, getattr(data, "stream", None))


def _from_jax(data: Any, stream: StreamLike | None, writes: bool) -> Operand:
    if writes:  # its tensors carry no read-only flag
        raise ValueError("a JAX array is read-only, so it cannot be an output")
    return _from_dlpack(data, stream)


def _from_cupy(data: Any, stream: StreamLike | None, writes: bool) -> Operand:
    if data.ndim > 2 and not writes:  # its rows may not be evenly strided
        with data.device:
            data = sys.modules["cupy"].ascontiguousarray(data)
    operand = _core.import_capsule(_capsule_of(data, stream=-1))
    current = sys.modules["cupy"].cuda.get_current_stream(data.device.id)
    producer = _core.borrow_stream(operand.device, current.ptr, current)
    _core.set_producer(operand, producer, is_current=True, may_run_there=True)
    return operand


def _from_torch(tensor: Any, stream: StreamLike | None, writes: bool) -> Operand:
    # PyTorch's table of C functions looks at none of these.
    if tensor.requires_grad or tensor.is_conj() or tensor.is_neg():
        tensor = _plain_tensor(tensor, writes)
    if writes and not tensor.is_inference():
        # Or autograd would take the new values for those that it saved.
        sys.modules["torch"].autograd.graph.increment_version(tensor)
    try:
        offer = getattr(tensor, "__dlpack_c_exchange_api__", None)
        return _core.import_through_table(tensor, offer) or _from_older_torch(tensor)
    except BufferError:
        if writes or tensor.dim() < 3 or tensor.is_contiguous():
            raise
        return _from_torch(tensor.contiguous(), stream, writes)  # its rows are not evenly strided
    except DeviceError:
        raise
    except RuntimeError as error:  # such as for a sparse tensor
        cause = str(error).partition("\n")[0]
        raise BufferError(f"PyTorch cannot share this tensor: {cause}") from None


def refuse_gradient(tensor: Any, other_way: str = "") -> None:
    torch = sys.modules.get("torch")
    if torch and torch.is_tensor(tensor) and tensor.requires_grad and torch.is_grad_enabled():
        raise BufferError(
            f"the tensor requires a gradient, which would be lost; pass its detach(){other_way}"
        )


def _plain_tensor(tensor: Any, writes: bool) -> Any:
    refuse_gradient(tensor)
    if writes and (tensor.is_conj() or tensor.is_neg()):
        raise BufferError("a lazily conjugated or negated tensor cannot be an output")
    return tensor.detach().resolve_conj().resolve_neg()


def _from_older_torch(tensor: Any) -> Operand:
    torch = sys.modules["torch"]
    operand = _core.import_capsule(torch.utils.dlpack.to_dlpack(tensor))
    if tensor.is_cuda:
        current = as_stream(torch.cuda.current_stream(tensor.device))
        _core.set_producer(operand, current, is_current=True, may_run_there=True)
    return operand


_BY_LIBRARY: dict[str, Taker] = {
    "cupy": _from_cupy,
    "jax": _from_jax,
    "jaxlib": _from_jax,
    "numba": _from_numba,
    "torch": _from_torch,
}
