"""Shares the HIP runtime of PyTorch's ROCm wheel. It must be imported before the extension.

That wheel carries its own runtime, which it loads by a file name that the system's lacks. If ours
came first the process would have two, and neither would know the other's memory.
"""

import contextlib
import ctypes
import importlib.util
import sys
from pathlib import Path


def _find_runtime() -> Path | None:
    torch = getattr(sys.modules.get("torch"), "__spec__", None)
    if "torch" not in sys.modules:
        torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        return None
    runtime = Path(torch.origin).parent / "lib" / "libamdhip64.so"
    return runtime if runtime.exists() else None


RUNTIME = _find_runtime()
if RUNTIME is not None:
    with contextlib.suppress(OSError):  # a broken PyTorch says so when it is imported
        ctypes.CDLL(str(RUNTIME))
