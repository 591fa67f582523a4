"""Time cached files to states on the device, beside NumPy, pyarrow and PyTorch."""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import torch
from torch import Tensor

import qferry
from bench.encode.kernels import MIB, check
from bench.support.machine import median_wall_ms
from bench.support.peers import torch_encode
from bench.support.tables import against, print_head, print_row

Rows = npt.NDArray[np.float32]


class Case(NamedTuple):
    name: str
    qubits: int
    write: Callable[[Path, Rows, int], None]
    """Saves the rows, so many times over."""
    read: Callable[[Path], Any]
    """The peer's reader. A NumPy array goes on through PyTorch, and anything else stops there."""
    target: float
    bytes_per_value: float = 4


def as_lists(rows: Rows) -> Any:
    return pa.table({"x": pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])})


def as_columns(rows: Rows) -> Any:
    return pa.table({f"x{i}": column for i, column in enumerate(np.ascontiguousarray(rows.T))})


def write_npy(path: Path, rows: Rows, times: int) -> None:
    shape = (times * len(rows), rows.shape[1])
    with path.open("wb") as file:
        header = {"descr": rows.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(times):
            rows.tofile(file)


def parquet_of(table_of: Callable[[Rows], Any], groups: int) -> Callable[[Path, Rows, int], None]:
    def write(path: Path, rows: Rows, times: int) -> None:
        table = table_of(rows)
        with pa.parquet.ParquetWriter(path, table.schema) as writer:
            for _ in range(times):
                writer.write_table(table, row_group_size=-(-len(rows) // groups))

    return write


def write_csv(path: Path, rows: Rows, times: int) -> None:
    text = pa.BufferOutputStream()
    pa.csv.write_csv(as_columns(rows), text)
    header, _, body = text.getvalue().to_pybytes().partition(b"\n")
    with path.open("wb") as file:
        file.writelines([header + b"\n", *[body] * times])


def read_lists(path: Path) -> Any:
    column = pa.parquet.read_table(path)["x"]
    return column.combine_chunks().flatten().to_numpy().reshape(len(column), -1)


def read_columns(path: Path) -> Any:
    return np.stack([column.to_numpy() for column in pa.parquet.read_table(path).columns]).T


CASES = {
    "npy": Case(".npy", 10, write_npy, np.load, 6),
    "lists": Case("Parquet, lists, 32 row groups", 10, parquet_of(as_lists, 32), read_lists, 4),
    "few-groups": Case("Parquet, lists, 8 row groups", 10, parquet_of(as_lists, 8), read_lists, 4),
    "one-group": Case("Parquet, lists, 1 row group", 10, parquet_of(as_lists, 1), read_lists, 4),
    "columns": Case(
        "Parquet, 64 columns, 4 row groups", 6, parquet_of(as_columns, 4), read_columns, 4
    ),
    "csv": Case("CSV, 64 columns", 6, write_csv, pa.csv.read_csv, 1, 10.6),
}


def random_rows(case: Case, size: int) -> Rows:
    shape = (int(size / case.bytes_per_value) >> case.qubits, 1 << case.qubits)
    return np.random.default_rng(0).random(shape, np.float32)


def write_files(folder: Path, size: int, wanted: set[tuple[str, int]]) -> None:
    """All at once, since that takes longer than the measuring."""

    def write(name: str, times: int) -> None:
        if not (path := folder / f"{name}-{times}").exists():
            CASES[name].write(path, random_rows(CASES[name], size), times)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for writing in [pool.submit(write, *file) for file in wanted]:
            writing.result()


def time_file(case: Case, path: Path, rows: Rows, device: str, repeats: int) -> None:
    def ours() -> Tensor:
        return torch.from_dlpack(qferry.encode(path, dtype="complex64", device=device))

    def peers() -> None:
        if isinstance(values := case.read(path), np.ndarray):
            torch_encode("amplitude", torch.as_tensor(values).to(device), case.qubits)[
                -1, -1
            ].item()

    check("amplitude", torch.from_numpy(rows).to(device), ours(), case.qubits, "complex64")
    rate, peer_rate = (
        path.stat().st_size / 1e6 / median_wall_ms(work, repeats) for work in (ours, peers)
    )
    ratio = rate / peer_rate
    figures = f"{rate:.1f}", f"{peer_rate:.2f}", f"{ratio:.1f}"
    print_row(case.name, *figures, against(case.target, ratio >= case.target))


def time_pass(path: Path, device: str, order: str = "stored") -> list[float]:
    script = Path(__file__).with_name("file_pass.py")
    words = subprocess.check_output([sys.executable, script, path, device, order]).split()
    return [float(word) for word in words]


def scale_file(case: Case, paths: list[Path], device: str) -> None:
    counts, passes = [], []
    for path in paths:
        count, seconds, mib = time_pass(path, device)
        counts.append(count)
        passes.append((seconds, mib))
    if counts[1] != 10 * counts[0]:
        raise SystemExit(f"{case.name}: {counts[1]:.0f} rows are not ten times {counts[0]:.0f}")
    (short, low), (long, high) = passes
    times_taken = f"{short:.3f}", f"{long:.3f}", f"{long / short:.1f}"
    peaks = f"{low:.0f}", f"{high:.0f}", f"{high / low:.2f}"
    print_row(case.name, *times_taken, *peaks, against(1.1, high <= 1.1 * low))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--mib", type=int, default=1024, help="of input")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--files", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument(
        "--scale",
        nargs="*",
        choices=CASES,
        default=["npy", "lists", "csv"],
        help="also at ten times the size",
    )
    parser.add_argument("--shuffle", nargs="*", choices=CASES, default=["npy", "lists", "csv"])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the files for later runs")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    size = options.mib * MIB
    print(
        f"{qferry.Device(options.device)!r}; pyarrow {pa.__version__}; PyTorch {torch.__version__}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)) / f"{options.mib}-mib"
        folder.mkdir(parents=True, exist_ok=True)
        wanted = {(name, 1) for name in options.files + options.scale + options.shuffle}
        write_files(folder, size, wanted | {(name, 10) for name in options.scale})
        print_head("File", "GB/s", "Peer GB/s", "Times as fast", "Target")
        for name in options.files:
            rows = random_rows(CASES[name], size)
            time_file(CASES[name], folder / f"{name}-1", rows, options.device, options.repeats)
        print_head("File", "s", "Tenfold", "Ratio", "Peak MiB", "Tenfold", "Ratio", "Target")
        for name in options.scale:
            scale_file(
                CASES[name], [folder / f"{name}-{times}" for times in (1, 10)], options.device
            )
        print_head("Shuffled", "s", "Peak MiB")
        for name in options.shuffle:
            _, seconds, mib = time_pass(folder / f"{name}-1", options.device, "shuffled")
            print_row(CASES[name].name, f"{seconds:.3f}", f"{mib:.0f}")


if __name__ == "__main__":
    main()
