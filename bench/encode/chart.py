"""Draw what `kernels.py --json` saved: time over the floor, for qferry and for eager PyTorch."""

import argparse
import json
from pathlib import Path

from matplotlib import pyplot

LINES = [("ms", "qferry", "#0b6e4f"), ("torch_ms", "eager PyTorch", "#c8553d")]
STYLES = {"complex64": "o-", "complex128": "s--"}
SIZES = [4, 8, 12, 16, 20, 24]
# The other product encodings look like angle.
ENCODINGS = ["amplitude", "angle", "basis", "qiskit-z", "iqp", "qiskit-zz"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    run = json.loads(options.results.read_text())
    results = [r for r in run["results"] if r["qubits"] in SIZES and r["layout"] == "rows"]
    encodings = [name for name in ENCODINGS if any(r["encoding"] == name for r in results)]

    figure, panels = pyplot.subplots(
        1, len(encodings), sharey=True, squeeze=False, figsize=(11, 3.8), layout="constrained"
    )
    for panel, encoding in zip(panels[0], encodings, strict=True):
        panel.axhline(1, color="black", linewidth=0.8, label="memory floor")
        for key, name, colour in LINES:
            for dtype, style in STYLES.items():
                own = [
                    r
                    for r in results
                    if (r["encoding"], r["dtype"]) == (encoding, dtype) and r[key]
                ]
                qubits, ratios = [r["qubits"] for r in own], [r[key] / r["floor_ms"] for r in own]
                panel.plot(
                    qubits, ratios, style, color=colour, markersize=4, label=f"{name}, {dtype}"
                )
        panel.set(title=encoding, xlabel="qubits", xticks=SIZES, yscale="log")
        ticks = [1, 2, 5, 10, 20, 50, 100]
        panel.set_yticks(ticks, labels=[f"{tick}x" for tick in ticks])
        panel.minorticks_off()
        panel.grid(axis="y", alpha=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    first = panels[0][0]
    first.set_ylabel("time over the floor (lower is better)")
    figure.legend(
        *first.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    figure.suptitle(f"Encoding on one {run['device']}")
    figure.savefig(options.picture, dpi=110)


if __name__ == "__main__":
    main()
