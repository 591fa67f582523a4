"""The check of the source's layers sees each kind of fault."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_includes.py"


@pytest.mark.parametrize(
    ("file", "line", "fault"),
    [
        ("core/encode/a.cpp", '#include "core/runtime/b.hpp"', None),
        ("core/hal/a.hpp", '#include "core/runtime/b.hpp"', "core/hal must not include"),
        ("core/hal/a.hpp", '#include "../runtime/b.hpp"', "from the project's root"),
        ("backends/cpu/a.cpp", '#include "core/runtime/b.hpp"', "backends/cpu must not include"),
        ("python/src/a.cpp", "#include <core/runtime/b.hpp>", "python must not include"),
        ("core/grid/a.cpp", "cudaFree(block);", "must not name a vendor"),
        ("core/new/a.cpp", "", "its folder has no place"),
    ],
)
def test_a_fault_is_named(tmp_path, file, line, fault):
    for name, text in {"core/runtime/b.hpp": "", file: line}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True)
    assert done.returncode == (fault is not None)
    assert (fault or "in order") in done.stdout
