"""The BLAS and solver libraries that pip has installed."""

import functools
import importlib.util
import os

from qferry import _core, _rocm

_FOLDERS = {"nvidia": ("cu13/lib", "cublas/lib", "cusolver/lib"), "scipy_openblas32": ("lib",)}


@functools.cache
def prefer_installed() -> None:
    """If the system's cuBLAS came first, a later import of PyTorch would get it for its own."""
    if _rocm.RUNTIME is not None:
        _core.prefer_library_folder(str(_rocm.RUNTIME.parent))
    for package, folders in _FOLDERS.items():
        found = importlib.util.find_spec(package)
        for root in (found and found.submodule_search_locations) or ():
            for folder in folders:
                if os.path.isdir(path := os.path.join(root, folder)):
                    _core.prefer_library_folder(path)
