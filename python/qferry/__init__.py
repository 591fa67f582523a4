"""Data onto any GPU, encoded as quantum states at the speed of the memory.

Arrays of NumPy, PyTorch, CuPy, JAX and Numba go in without a copy, and results leave by DLPack.

Examples:
    >>> import qferry
    >>> qferry.encode([3, 4]).numpy()
    array([0.6+0.j, 0.8+0.j], dtype=complex64)
"""

from qferry import _rocm  # noqa: F401

# isort: split
from qferry import _core
from qferry._array import Array
from qferry._calls import array, encode, pinned_empty
from qferry._cholesky import cholesky, cholesky_logdet, cholesky_solve
from qferry._circuit import Circuit
from qferry._core import Device, Event, Expression, Stream, devices
from qferry._errors import BadRow, DeviceError, FileError, NotPositiveDefinite
from qferry._fidelity import fidelity_kernel
from qferry._grid_batch import GridInfo
from qferry._grids import Grids
from qferry._loader import Batch, Estimate, Loader, load
from qferry._measure import (
    Gradients,
    encode_vjp,
    expectation,
    expectation_vjp,
    probabilities,
    probabilities_vjp,
    sample,
)

from qferry import qdp  # isort: skip

for _type in (Batch, Device, Estimate, Event, Expression, Gradients, GridInfo, Stream):
    _type.__module__ = __name__

__version__: str = _core.version

__all__ = [
    "Array",
    "BadRow",
    "Batch",
    "Circuit",
    "Device",
    "DeviceError",
    "Estimate",
    "Event",
    "Expression",
    "FileError",
    "Gradients",
    "GridInfo",
    "Grids",
    "Loader",
    "NotPositiveDefinite",
    "Stream",
    "array",
    "cholesky",
    "cholesky_logdet",
    "cholesky_solve",
    "devices",
    "encode",
    "encode_vjp",
    "expectation",
    "expectation_vjp",
    "fidelity_kernel",
    "load",
    "pinned_empty",
    "probabilities",
    "probabilities_vjp",
    "qdp",
    "sample",
]
