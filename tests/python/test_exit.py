"""Whatever is alive or running when Python ends, it ends quietly."""

import subprocess
import sys

import pytest

COMMON = """
import atexit, threading, time
import numpy as np
late = []
atexit.register(late.clear)  # runs after qferry's own handler
import qferry

def keep_busy(work):
    def loop():
        while True:
            work()
    threading.Thread(target=loop, daemon=True).start()
    time.sleep(0.1)
"""

QUEUED = """
stream, samples = qferry.Stream(DEVICE), np.ones((200, 78))
states = qferry.encode(samples, "iqp", stream=stream, wait=False)
cycle = [states, states.__dlpack__(), stream.record(), qferry.pinned_empty(9, device=DEVICE)]
cycle.append(cycle)
late.append(states.copy_to(np.empty(states.shape, states.dtype), wait=False))
"""

DAEMON = """
keep_busy(lambda: qferry.encode(np.ones((20, 78)), "iqp", device=DEVICE).numpy())
"""

LIBRARIES = {
    "torch": """
import qferry.torch, torch
qferry.torch.use_caching_allocator()
with torch.cuda.stream(torch.cuda.Stream()):
    samples = torch.rand(4096, 136, device="cuda")
    kept = torch.from_dlpack(qferry.encode(samples, "iqp", wait=False))
    late.append(torch.from_dlpack(qferry.encode(samples, wait=False)))
""",
    "cupy": """
import cupy
with cupy.cuda.Stream():
    samples = cupy.ones((4096, 136), "f")
    kept = cupy.from_dlpack(qferry.encode(samples, "iqp", wait=False))
    late.append(cupy.from_dlpack(qferry.encode(samples, wait=False)))
""",
    "jax": """
import jax.numpy as jnp
samples, stream = jnp.ones((4096, 136)), qferry.Stream()
kept = jnp.from_dlpack(qferry.encode(samples, "iqp", stream=stream, wait=False))
late.append(jnp.from_dlpack(qferry.encode(samples, stream=stream, wait=False)))
""",
}


def run(program):
    command = [sys.executable, "-c", COMMON + program + "raise SystemExit(7)"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("program", [QUEUED, DAEMON], ids=["queued", "daemon"])
def test_with_numpy(device, program):
    result = run(f"DEVICE = '{device}'" + program)
    assert (result.returncode, result.stderr) == (7, "")


@pytest.mark.parametrize("name", LIBRARIES)
def test_with_another_librarys_arrays_on_the_gpu(gpu, request, name):
    request.getfixturevalue(name)
    result = run(LIBRARIES[name])
    assert result.returncode == 7, result.stderr
    assert "Traceback" not in result.stderr
    assert "qferry" not in result.stderr
