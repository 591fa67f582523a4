"""Data onto any GPU, encoded as quantum states at the speed of the memory.

>>> import qferry
>>> qferry.encode([3, 4]).numpy()
array([0.6+0.j, 0.8+0.j], dtype=complex64)

Arrays of NumPy, PyTorch, CuPy, JAX and Numba go in without a copy, and results leave by DLPack.
"""

from qferry import _core
from qferry._array import Array
from qferry._calls import array, encode, pinned_empty
from qferry._core import Device, Event, Stream, devices
from qferry._errors import BadRow, DeviceError, FileError
from qferry._grids import GridInfo, Grids

from qferry import qdp  # isort: skip

for _type in (Device, Event, GridInfo, Stream):
    _type.__module__ = __name__

__version__: str = _core.version

__all__ = [
    "Array",
    "BadRow",
    "Device",
    "DeviceError",
    "Event",
    "FileError",
    "GridInfo",
    "Grids",
    "Stream",
    "array",
    "devices",
    "encode",
    "pinned_empty",
    "qdp",
]
