"""Draw what `kernels.py --json` saved: time over the floor, for qferry and its compiled peers."""

import argparse
import json
from pathlib import Path

from matplotlib import pyplot

COLOURS = {"qferry": "#0b6e4f", "jax.jit": "#3d5a98", "torch.compile": "#c8553d"}
SIZES = [4, 8, 12, 16, 20, 24]
ENCODINGS = ["amplitude", "angle", "iqp", "qiskit-zz"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    run = json.loads(options.results.read_text())
    results = [
        r
        for r in run["results"]
        if r["qubits"] in SIZES and (r["layout"], r["dtype"]) == ("rows", "complex64")
    ]
    encodings = [name for name in ENCODINGS if any(r["encoding"] == name for r in results)]

    figure, panels = pyplot.subplots(
        1, len(encodings), sharey=True, squeeze=False, figsize=(9, 3.4), layout="constrained"
    )
    for panel, encoding in zip(panels[0], encodings, strict=True):
        panel.axhline(1, color="black", linewidth=0.8, label="memory floor")
        own = [r for r in results if r["encoding"] == encoding]
        for name, colour in COLOURS.items():
            ratios = [({"qferry": r["ms"]} | r["peer_ms"])[name] / r["floor_ms"] for r in own]
            qubits = [r["qubits"] for r in own]
            panel.plot(qubits, ratios, "o-", color=colour, markersize=4, label=name)
        panel.set(title=encoding, xlabel="qubits", xticks=SIZES, yscale="log")
        ticks = [1, 2, 5, 10, 20, 50]
        panel.set_yticks(ticks, labels=[f"{tick}x" for tick in ticks])
        panel.minorticks_off()
        panel.grid(axis="y", alpha=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    first = panels[0][0]
    first.set_ylabel("time over the floor (lower is better)")
    figure.legend(
        *first.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    figure.suptitle(f"Encoding in complex64 on one {run['device']}")
    figure.savefig(options.picture, dpi=110)


if __name__ == "__main__":
    main()
