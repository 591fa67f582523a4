"""Check that each folder includes only those below it, and that core names no vendor."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A folder of core may include those before it.
CORE = (
    "base", "hal", "runtime", "circuit", "encode", "measure", "linalg", "grid", "distributed",
    "formats/io", "formats/table", "formats/npy", "formats/csv", "formats/arrow", "formats/nvdb",
    "formats/qasm", "formats", "pipeline", "interop", "selftest",
)  # fmt: skip
FOR_BACKENDS = ("core/base", "core/hal", "backends/common", "backends/common/each_item.hpp")
MAY_INCLUDE = {
    **{f"core/{name}": tuple(f"core/{low}" for low in CORE[:at]) for at, name in enumerate(CORE)},
    "backends": FOR_BACKENDS,
    "backends/common": FOR_BACKENDS,
    # A kernel that is written once is compiled as a part of each backend.
    "backends/common/each_item.hpp": (*FOR_BACKENDS, "backends/cpu", "backends/gpu"),
    "backends/cpu": FOR_BACKENDS,
    "backends/checker": (*FOR_BACKENDS, "backends/cpu"),
    "backends/gpu": FOR_BACKENDS,
    "backends/cuda": (*FOR_BACKENDS, "backends/gpu"),
    "backends/hip": (*FOR_BACKENDS, "backends/gpu", "backends/cuda"),  # for its NVIDIA platform
    "include": (),
    "cli": ("plugins/mpi",),
    "python": (),
    "plugins/arrow": (),
    "plugins/mpi": (),
    "examples": (),
}
SOURCES = {".h", ".hpp", ".cpp", ".cuh", ".cu"}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]')
VENDOR = re.compile(r"\b(cuda|hip)[A-Z]\w+|\bcu[A-Z]\w+\(|#\s*include\s*<(cuda|hip)|__(CUDA|HIP)")


def folder_of(path: str) -> str | None:
    """The innermost entry of the table that holds this file."""
    return max(filter(Path(path).is_relative_to, MAY_INCLUDE), key=len, default=None)


def faults_in(root: Path, file: Path) -> Iterator[str]:
    name = file.relative_to(root).as_posix()
    own = folder_of(name)
    if own is None:
        yield f"{name}: its folder has no place in {Path(__file__).name}"
        return
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if own.startswith("core/") and VENDOR.search(line.partition("//")[0]):
            yield f"{name}:{number}: core must not name a vendor"
        if not (include := INCLUDE.match(line)):
            continue
        if ".." in include[1]:
            yield f"{name}:{number}: name {include[1]} from the project's root"
        elif (root / include[1]).is_file() and folder_of(include[1]) not in (
            own,
            *MAY_INCLUDE[own],
        ):
            yield f"{name}:{number}: {own} must not include {include[1]}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    tops = sorted({folder.partition("/")[0] for folder in MAY_INCLUDE})
    files = [file for top in tops for file in sorted((root / top).rglob("*"))]
    faults = [fault for file in files if file.suffix in SOURCES for fault in faults_in(root, file)]
    print(*faults or ["The includes are in order"], sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
