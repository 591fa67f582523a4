import os
import runpy
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import qferry

# Streams that share a hardware queue would wait for each other's gates.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

REAL_DEVICES = [device.name for device in qferry.devices()]

# Open MPI's leave to run more ranks than cores, and as root. Other libraries ignore these.
LAUNCHING = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def pytest_collection_modifyitems(items):
    """Marks the tests that ask for a GPU, so that -m gpu chooses them."""
    for item in items:
        device = getattr(item, "callspec", None) and item.callspec.params.get("device")
        if device not in ("cpu", "check:0") and {"device", "gpu"} & set(item.fixturenames):
            item.add_marker("gpu")


@pytest.fixture(params=[*REAL_DEVICES, "check:0"])
def device(request):
    """Each device of the machine, and the ordering checker."""
    yield qferry.Device(request.param)
    qferry.Device(request.param).trim()  # raises what the checker has yet to report


@pytest.fixture
def gpu():
    if qferry.Device() == "cpu":
        pytest.skip("needs a GPU")
    return qferry.Device()


@pytest.fixture
def random():
    return np.random.default_rng(20260101)


def library(name):
    return pytest.importorskip(name, reason=f"needs {name}")


@pytest.fixture
def torch():
    return library("torch")


@pytest.fixture
def jax():
    return library("jax")


@pytest.fixture
def cupy(gpu):
    return library("cupy")


@pytest.fixture
def numba_cuda(gpu):
    return library("numba.cuda")


@pytest.fixture
def pa():
    library("pyarrow.parquet")
    library("pyarrow.feather")
    return library("pyarrow")


@pytest.fixture(params=["wheel", "cmake"])
def command(request):
    """The wheel's reads Arrow's files through pyarrow, and CMake's through its plugin."""
    if request.param == "wheel":
        return str(Path(sysconfig.get_path("scripts")) / "qferry")
    return os.environ.get("QFERRY_TEST_COMMAND") or pytest.skip("needs QFERRY_TEST_COMMAND")


@pytest.fixture
def place(device):
    """The device by PyTorch's name."""
    if device == "check:0":
        pytest.skip("the frameworks have no arrays on the checker")
    return "cpu" if device == "cpu" else "cuda"


@pytest.fixture
def example():
    """Gives the names that an example defines."""
    return lambda name: runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))
