"""DLPack through ctypes: a reader of capsules, and a library of our own making that gives them."""

import ctypes as c

import numpy as np

DELETER = c.CFUNCTYPE(None, c.c_void_p)
READ_ONLY, COPIED = 1, 2


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class Legacy(c.Structure):
    _fields_ = (("tensor", Tensor), ("context", c.c_void_p), ("deleter", DELETER))


class Versioned(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("context", c.c_void_p),
        ("deleter", DELETER),
        ("flags", c.c_uint64),
        ("tensor", Tensor),
    )


def _python_api(name, result, *arguments):
    return c.PYFUNCTYPE(result, *arguments)((name, c.pythonapi))


name_of = _python_api("PyCapsule_GetName", c.c_char_p, c.py_object)
rename = _python_api("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)
_pointer_of = _python_api("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
_new_capsule = _python_api("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
_offered = []  # qferry may hold a tensor past the end of its test


def contents(capsule):
    kind = Legacy if name_of(capsule) == b"dltensor" else Versioned
    return kind.from_address(_pointer_of(capsule, name_of(capsule)))


class Foreign:
    """Another library's array, in the memory of a NumPy array or of a qferry.Array.

    It orders nothing but what DLPack asks of it, and never says that it works on `stream`.
    """

    def __init__(self, memory, stream=None, flags=0, **changes):
        self.memory, self.stream, self.flags = memory, stream, flags
        is_ours = not isinstance(memory, np.ndarray)
        self._capsule = memory.__dlpack__(stream=-1) if is_ours else memory.__dlpack__()
        self.tensor = Tensor.from_buffer_copy(contents(self._capsule).tensor)
        for field, value in changes.items():
            is_list = isinstance(value, list)
            setattr(self.tensor, field, (c.c_int64 * len(value))(*value) if is_list else value)
        self.told_streams, self.capsules, self.deletions = [], [], 0
        self.deleter = DELETER(self._count_deletion)
        _offered.append(self)

    def _count_deletion(self, _):
        self.deletions += 1

    def offer(self, managed):
        _offered.append(managed)
        return c.addressof(managed)

    def versioned(self):
        return self.offer(Versioned((1, 1), None, self.deleter, self.flags, self.tensor))

    def __dlpack_device__(self):
        return tuple(self.tensor.device)

    def __dlpack__(self, *, stream=None, max_version=None):
        self.told_streams.append(stream)
        self.capsules.append(_new_capsule(self.versioned(), b"dltensor_versioned", None))
        return self.capsules[-1]


class OldForeign(Foreign):
    def __dlpack__(self, stream=None):
        managed = Legacy(self.tensor, None, DELETER())
        self.capsules.append(_new_capsule(self.offer(managed), b"dltensor", None))
        return self.capsules[-1]


TAKE = c.PYFUNCTYPE(c.c_int, c.py_object, c.POINTER(c.c_void_p))
CURRENT_STREAM = c.PYFUNCTYPE(c.c_int, c.c_int32, c.c_int32, c.POINTER(c.c_void_p))


class Table(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("older", c.c_void_p),
        ("allocate", c.c_void_p),
        ("take", TAKE),
        ("unused", c.c_void_p * 2),
        ("current_stream", CURRENT_STREAM),
    )


@TAKE
def _take(array, tensor):
    Forthcoming.latest = array
    tensor[0] = array.versioned()
    return 0


@CURRENT_STREAM
def _current_stream(device_type, device_index, handle):
    handle[0] = Forthcoming.latest.stream.handle
    return 0


_TABLE_NAME = b"dlpack_exchange_api"  # a capsule only points to its name
_table = Table((1, 3), take=_take, current_stream=_current_stream)
_newer_table = Table((2, 0), older=c.addressof(_table))


class Forthcoming(Foreign):
    """One that gives its `stream` through DLPack's table of C functions, as PyTorch does."""

    __dlpack_c_exchange_api__ = _new_capsule(c.addressof(_newer_table), _TABLE_NAME, None)
