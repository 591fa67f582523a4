"""Print the registers, spills and shared memory of each AMD kernel in a library."""

import argparse
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

SHARED_LIMIT = 64 * 1024
# A 64-bit ELF header whose machine is EM_AMDGPU.
CODE_OBJECT = re.compile(rb"\x7fELF\x02.{13}\xe0\x00", re.DOTALL)
FIELDS = {
    "Wave": "wavefront_size",
    "Vector registers": "vgpr_count",
    "Vector spills": "vgpr_spill_count",
    "Scalar spills": "sgpr_spill_count",
    "Scratch bytes": "private_segment_fixed_size",
    "Shared bytes": "group_segment_fixed_size",
}


def code_objects(library: bytes) -> Iterator[bytes]:
    for header in CODE_OBJECT.finditer(library):
        start = header.start()
        sections_at, section_size, sections = struct.unpack_from("<Q10xHH", library, start + 40)
        yield library[start : start + sections_at + section_size * sections]


def short_name(symbol: str) -> str:
    name = subprocess.check_output(["c++filt", "--no-params", symbol], text=True)
    return re.sub(r"(\w+|\(anonymous namespace\))::", "", name.replace(" >", ">")).strip()


def kernels_of(code_object: bytes, readelf: str) -> Iterator[tuple[str, str, dict[str, int]]]:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(code_object)
        notes = subprocess.check_output([readelf, "--notes", file.name], text=True)
    (target,) = re.findall(r"amdhsa\.target:.*?(gfx\w+)", notes)
    for kernel in re.split(r"^  - ", notes.partition("amdhsa.target")[0], flags=re.MULTILINE)[1:]:
        values = dict(re.findall(r"^ {0,4}\.(\w+): +(\S+)$", kernel, re.MULTILINE))
        figures = {title: int(values[key]) for title, key in FIELDS.items()}
        yield target, short_name(values["name"]), figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--readelf", default="llvm-readelf", help="LLVM's, which knows AMD's notes")
    options = parser.parse_args()

    objects = code_objects(options.library.read_bytes())
    kernels = [kernel for each in objects for kernel in kernels_of(each, options.readelf)]
    if not kernels:
        sys.exit(f"{options.library} holds no uncompressed AMD kernels")
    print("| Target | Kernel |", " | ".join(FIELDS), "|")
    print("|---" * (len(FIELDS) + 2) + "|")
    for target, name, figures in sorted(kernels, key=lambda kernel: kernel[:2]):
        print("|", target, "|", name, "|", " | ".join(map(str, figures.values())), "|")
    if over := {name for _, name, figures in kernels if figures["Shared bytes"] > SHARED_LIMIT}:
        sys.exit(f"Over AMD's {SHARED_LIMIT} bytes of shared memory: {', '.join(sorted(over))}")


if __name__ == "__main__":
    main()
