"""Time the command on one rank and on several, and measure the memory of a sharded state."""

import argparse
import os
import random
import statistics
import struct
import subprocess
import tempfile
import time
from pathlib import Path

from bench.support.tables import against, print_head, print_row

QUBITS = 12
WIDTH = QUBITS * (QUBITS + 1) // 2


def write_samples(path: Path, rows: int) -> None:
    """A .npy file of float32, in which a block of random rows repeats."""
    block = struct.pack(f"{1000 * WIDTH}f", *(random.uniform(-3, 3) for _ in range(1000 * WIDTH)))
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {WIDTH}), }}".ljust(117)
    with path.open("wb") as file:
        file.write(b"\x93NUMPY\1\0" + struct.pack("<H", 118) + f"{header}\n".encode())
        for first in range(0, rows, 1000):
            file.write(block[: 4 * WIDTH * (rows - first)])


def seconds(command: list[str], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        one_thread = os.environ | {"QFERRY_CPU_THREADS": "1"}
        subprocess.run(command, check=True, stderr=subprocess.DEVNULL, env=one_thread)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def plain_write_seconds(path: Path, size: int) -> float:
    """The floor for a file: one process writes and flushes as many bytes, and works out none."""
    block = memoryview(random.randbytes(16 << 20))
    path.unlink(missing_ok=True)
    start = time.perf_counter()
    with path.open("wb") as file:
        for first in range(0, size, len(block)):
            file.write(block[: size - first])
        file.flush()
        os.fsync(file.fileno())
    return time.perf_counter() - start


def time_rows(options: argparse.Namespace, folder: Path) -> None:
    title = f"iqp, {QUBITS} qubits, a thread a rank"
    columns = "1 rank, s", f"{options.ranks} ranks, s", "Efficiency", "Target", "Plain write, s"
    print_head(title, "Rows", *columns)
    outputs = [("/dev/null", options.rows), (str(folder / "states.npy"), options.rows // 8)]
    for output, rows in outputs:
        write_samples(folder / "samples.npy", rows)
        encode = [str(options.build / "qferry"), "encode", str(folder / "samples.npy")]
        encode += ["--encoding", "iqp", "--device", "cpu", "-o", output]
        alone, shared = (
            seconds([*options.launcher.split(), str(ranks), *encode], options.repeats)
            for ranks in (1, options.ranks)
        )
        efficiency = alone / shared / options.ranks
        verdict = against(0.8 if options.ranks == 8 else None, efficiency >= 0.8)
        place, floor = output, ""
        if output != "/dev/null":
            place = "a file"
            floor = f"{plain_write_seconds(Path(output), rows * 8 << QUBITS):.2f}"
        figures = f"{alone:.2f}", f"{shared:.2f}", f"{efficiency:.2f}"
        print_row(f"to {place}", f"{rows:,}", *figures, verdict, floor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path("build/auto"), help="CMake's build folder")
    add("--launcher", default="mpirun -n", help="what precedes the number of ranks")
    add("--ranks", type=int, default=8)
    add("--rows", type=int, default=3_000_000, help="an eighth as many go to a file")
    add("--folder", type=Path, help="for the files; by default the temporary one")
    add("--device", default="auto", help="of the sharded state")
    add("--qubits", type=int, default=28, help="likewise")
    add("--repeats", type=int, default=3)
    add("--only", choices=["rows", "shards"], help="by default both")
    options = parser.parse_args()

    if options.only != "shards":
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            time_rows(options, Path(folder))
    if options.only != "rows":
        bench = [str(options.build / "bench/qferry_shard_bench"), options.device]
        launch = [*options.launcher.split(), str(options.ranks)]
        subprocess.run([*launch, *bench, str(options.qubits)], check=True)


if __name__ == "__main__":
    main()
