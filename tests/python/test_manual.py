"""Runs the manual's code blocks, a page at a time, in a new folder.

Python and sh run in their order. A block whose first line is a comment that names a file is saved
as that file. Other C++ blocks continue the main() of the page's main.cpp, or of an empty one.
`<!-- not run: why -->` above a block skips it, and `text` is no code.
"""

import os
import re
import shutil
import subprocess
import sysconfig
from collections import namedtuple
from pathlib import Path

import pytest

from conftest import LAUNCHING, library

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^(?:<!-- not run: ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)
FILE_NAME = re.compile(r"(?://|#|!) (\w+\.\w+)\n")
FRAMEWORKS = "torch|jax|pennylane|qiskit_machine_learning|qiskit|sklearn|pyarrow"
EMPTY_MAIN = "#include <qferry/qferry.hpp>\nint main() {\n}\n"
BUILD_MAIN = "c++ -std=c++20 main.cpp $(pkg-config --cflags --libs qferry) && ./a.out"

Block = namedtuple("Block", "why_not language code")


def blocks_of(page):
    text = PAGES[page].read_text()
    blocks = [Block(*found) for found in BLOCK.findall(text)]
    assert 2 * len(blocks) == text.count("```"), f"{page} has a block that would be missed"
    return [block for block in blocks if block.language != "text"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Where the CMake build is installed."""
    command = os.environ.get("QFERRY_TEST_COMMAND") or pytest.skip("needs QFERRY_TEST_COMMAND")
    folder = tmp_path_factory.mktemp("prefix")
    run(f'cmake --install "{Path(command).parent}" --prefix "{folder}"')
    return folder


def run(script):
    words = ["bash", "-e", "-o", "pipefail", "-c", script]
    result = subprocess.run(words, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, f"{script}\n{result.stdout}{result.stderr}"


def prepare(code, request, monkeypatch):
    """Skips the page if the machine lacks something that it names."""
    for framework in set(re.findall(rf"(?:import|from|,) ({FRAMEWORKS})\b", code)):
        library(framework)
    for program in re.findall(r"\b(?:mpirun|mpicxx|gfortran|pkg-config)\b", code):
        shutil.which(program) or pytest.skip(f"needs {program}")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=":")
    for name, value in LAUNCHING.items():
        monkeypatch.setenv(name, value)
    if "pkg-config" in code or "find_package" in code:
        prefix = request.getfixturevalue("prefix")
        monkeypatch.setenv("CMAKE_PREFIX_PATH", str(prefix), prepend=":")
        monkeypatch.setenv("PKG_CONFIG_PATH", str(next(prefix.glob("lib*/pkgconfig"))))
    if "find_package(Kokkos" in code and "Kokkos_ROOT" not in os.environ:
        unpacked = ROOT / ".dev/kokkos/usr"
        unpacked.exists() or pytest.skip("needs Kokkos_ROOT")
        monkeypatch.setenv("Kokkos_ROOT", str(unpacked))


def continued(program, statements):
    lines = statements.splitlines(keepends=True)
    includes = "".join(line for line in lines if line.startswith("#include"))
    body = "".join(line for line in lines if not line.startswith("#include"))
    return includes + program.rpartition("}")[0] + body + "}\n"


@pytest.mark.parametrize("page", [p for p in PAGES if any(not b.why_not for b in blocks_of(p))])
def test_the_page_runs(page, tmp_path, request, monkeypatch):
    blocks = [block for block in blocks_of(page) if not block.why_not]
    loose = [b for b in blocks if b.language == "cpp" and not FILE_NAME.match(b.code)]
    if loose and not any(block.code.startswith("// main.cpp\n") for block in blocks):
        blocks += [Block("", "cpp", f"// main.cpp\n{EMPTY_MAIN}"), Block("", "sh", BUILD_MAIN)]
    if page == "README.md":  # which sends its reader there to build the example
        blocks += [block for block in blocks_of("kokkos.md") if block.language != "cpp"]
    prepare("".join(block.code for block in blocks), request, monkeypatch)
    monkeypatch.chdir(tmp_path)

    names = {"__name__": "manual"}
    for block in blocks:
        if file := FILE_NAME.match(block.code):
            statements = "".join(each.code for each in loose if file[1] == "main.cpp")
            Path(file[1]).write_text(
                continued(block.code, statements) if statements else block.code
            )
        elif block.language == "python":
            exec(compile(block.code, page, "exec"), names)
        elif block.language == "sh":
            run(block.code)
        else:
            assert block in loose, f"nothing would run this:\n{block.code}"
    assert not any(tmp_path.glob("main.*")) or Path("a.out").exists() or Path("build/app").exists()


@pytest.mark.parametrize(
    ("page", "why"), [(page, b.why_not) for page in PAGES for b in blocks_of(page) if b.why_not]
)
def test_a_block_that_cannot_run_here(page, why):
    pytest.skip(f"a block of {page}: {why}")
