"""Gives MkDocs the manual, the source files that it links to, and the two references."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
LINK = re.compile(r"\]\((?!\w+:|#)([^)#]+)")
MODULES = ["", ".torch", ".jax", ".pennylane", ".qiskit", ".sklearn", ".qdp"]
LEXERS = {".hpp": "cpp", ".h": "c", ".cu": "cuda", ".cuh": "cuda", ".txt": "cmake", ".inc": "f90"}


def pages_from(starts: list[Path]) -> Iterator[tuple[str, str]]:
    """Those files and all that they link to, as Markdown."""
    waiting, seen = list(starts), set(starts)

    def follow(folder: Path, link: str) -> str:
        target = Path(os.path.normpath(folder / link))
        if not target.exists() or target.suffix == ".png":
            return link  # MkDocs reports a dead one
        if target not in seen:
            seen.add(target)
            waiting.append(target)
        return link if target.suffix == ".md" else f"{link}.md"

    while waiting:
        path = waiting.pop()
        name = path.relative_to(ROOT).as_posix()
        if path.suffix == ".md":
            parts = LINK.split(path.read_text())
            parts[1::2] = [f"]({follow(path.parent, link)}" for link in parts[1::2]]
            yield name, "".join(parts)
        elif path.is_dir():
            inside = sorted(each.name for each in path.iterdir() if each.name != "__pycache__")
            lines = (f"- [{each}]({follow(path.parent, f'{path.name}/{each}')})" for each in inside)
            yield f"{name}.md", "\n".join([f"# {name}", "", *lines])
        else:
            lexer = LEXERS.get(path.suffix, path.suffix[1:] or "text")
            head = f"---\nsearch: {{exclude: true}}\n---\n# {name}"
            yield f"{name}.md", f"{head}\n\n````{lexer}\n{path.read_text()}````\n"


def cpp_reference() -> list[Path]:
    folder = ROOT / "build/doxygen"
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.run(["doxygen", "scripts/site/Doxyfile"], cwd=ROOT, check=True)
    return [path for path in folder.rglob("*") if path.is_file()]


def on_files(files: Files, config: Any) -> Files:
    def copied(name: str, path: Path) -> File:
        return File.generated(config, name, abs_src_path=str(path))

    python = "\n\n".join(["# Python reference", *(f"::: qferry{module}" for module in MODULES)])
    pages = [*pages_from([ROOT / "README.md"]), ("reference/python.md", python)]
    return Files(
        [
            *(file for file in files if file.src_dir != config.docs_dir),  # the theme's
            *(File.generated(config, name, content=text) for name, text in pages),
            File.generated(config, "wide.css", content=".md-grid { max-width: 76rem; }"),
            *(copied(f"docs/{path.name}", path) for path in ROOT.glob("docs/*.png")),
            *(
                copied(f"reference/cpp/{path.relative_to(ROOT / 'build/doxygen')}", path)
                for path in cpp_reference()
            ),
        ]
    )
