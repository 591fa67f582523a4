"""The package as pip installs it."""

import ast
import doctest
import importlib.metadata
import inspect
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import qferry
from oracle import assert_states
from qferry import _core

FOLDER = Path(qferry.__file__).parent
COMMAND = Path(sysconfig.get_path("scripts")) / "qferry"


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)


def test_it_needs_only_numpy(tmp_path):
    needs = importlib.metadata.requires("qferry")
    assert [need for need in needs if "extra" not in need] == ["numpy>=1.23"]
    assert importlib.metadata.version("qferry") == qferry.__version__
    program = """
import sys
before = set(sys.modules)
import qferry
qferry.encode([1])
print(*sorted({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))
"""
    assert run(sys.executable, "-c", program, cwd=tmp_path).stdout == "numpy qferry\n"


def test_it_loads_the_library_that_it_brought():
    loaded = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    assert [path for path in loaded if "libqferry" in path] == [
        str((FOLDER / "lib/libqferry.so").resolve())
    ]


def test_it_takes_the_hip_runtime_of_pytorchs_wheel(tmp_path):
    for whose, file in enumerate(["rocm/libamdhip64.so.6", "torch/lib/libamdhip64.so"]):
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / "hip.c").write_text(f"int whose(void) {{ return {whose}; }}")
        flags = "-shared", "-Wl,-soname,libamdhip64.so.6"
        assert run("cc", *flags, "hip.c", "-o", file, cwd=tmp_path).returncode == 0
    (tmp_path / "torch/__init__.py").write_text("raise SystemExit('PyTorch is slow to import')")
    # The loader finds it by this name for a library that is linked with HIP.
    program = "import ctypes, qferry; print(ctypes.CDLL('libamdhip64.so.6').whose())"
    result = run("env", "LD_LIBRARY_PATH=rocm", sys.executable, "-c", program, cwd=tmp_path)
    assert result.stdout == "1\n"


def test_it_brings_the_command(tmp_path):
    (tmp_path / "a.csv").write_text("3,4\n")
    assert run(COMMAND, "encode", "a.csv", "-o", "a.npy", cwd=tmp_path).returncode == 0
    assert_states(np.load(tmp_path / "a.npy"), [[3, 4]])
    assert run(sys.executable, "-m", "qferry", "nonsense", cwd=tmp_path).returncode == 2


def test_its_command_needs_mpi4py_to_be_one_of_several_ranks(tmp_path):
    (tmp_path / "a.csv").write_text("3,4\n")
    program = "import sys; sys.modules['mpi4py'] = None; import qferry.__main__ as m; m.main()"
    words = sys.executable, "-c", program, "encode", "a.csv", "-o", "a.npy"
    result = run("env", "PMI_SIZE=2", *words, cwd=tmp_path)
    assert (result.returncode, "pip install mpi4py" in result.stderr) == (1, True)
    assert not (tmp_path / "a.npy").exists()


def public_names(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_the_stub_lists_what_the_extension_has():
    stub = ast.parse((FOLDER / "_core.pyi").read_text())
    declared = {node.name: node for node in stub.body if hasattr(node, "name")}
    constants = {node.target.id for node in stub.body if isinstance(node, ast.AnnAssign)}
    assert {*declared, *constants} == public_names(_core)
    for name in ("Device", "Event", "Stream", "Operand", "GridStorage"):
        members = {node.name: node for node in declared[name].body if hasattr(node, "name")}
        assert public_names(getattr(_core, name)) == {m for m in members if not m.startswith("_")}
        for member, node in members.items():
            assert (ast.get_docstring(node) or "") in getattr(getattr(_core, name), member).__doc__


def test_a_type_checker_sees_the_types(tmp_path):
    pytest.importorskip("mypy", reason="needs mypy")
    program = "import qferry; name: int = qferry.encode([1], wait=False).device.name"
    result = run(sys.executable, "-m", "mypy", "--strict", "-c", program, cwd=tmp_path)
    assert 'has type "str", variable has type "int"' in result.stdout
    assert "Found 1 error" in result.stdout


def test_everything_public_is_documented():
    for name in qferry.__all__:
        thing = getattr(qferry, name)
        fields = getattr(thing, "__dataclass_fields__", ())  # a default is no member
        members = [getattr(thing, each) for each in public_names(thing) if each not in fields]
        is_class = inspect.isclass(thing) and not issubclass(thing, Exception)
        for part in [thing, *members] if is_class else [thing]:
            assert part.__doc__, f"{name}: {part}"
    assert doctest.testmod(qferry)[:2] == (0, 8)
