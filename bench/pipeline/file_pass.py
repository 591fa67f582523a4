"""Load a file in a process of its own, and print rows, seconds and peak resident MiB."""

import os
import sys
import time
from pathlib import Path

import qferry


def resident_bytes() -> int:
    """Sampled, because the kernel's own peak may be that of the parent process."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def main(path: str, device: str, order: str = "stored") -> None:
    peak = 0
    for _ in range(3):  # the first starts the device
        start, rows = time.perf_counter(), 0
        for batch in qferry.load(
            path, dtype="complex64", device=device, shuffle=order == "shuffled"
        ):
            rows += len(batch.states)
            peak = max(peak, resident_bytes())
    print(rows, time.perf_counter() - start, peak / 2**20)


if __name__ == "__main__":
    main(*sys.argv[1:])
