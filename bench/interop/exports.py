"""Time a loop of encode, export to PyTorch and drop, and measure the memory that it holds."""

import torch

import qferry
from bench.encode.kernels import MIB
from bench.support.machine import median_call_us
from bench.support.tables import print_head, print_row


def time_loops(rows: int) -> None:
    x = torch.rand(rows, 1024, device="cuda")
    calls = min(2000, max(40, (1 << 21) // rows))
    qferry.Device().trim()
    free = torch.cuda.mem_get_info()[0]
    plain = median_call_us(lambda: qferry.encode(x, wait=False), calls, 15)
    queued = median_call_us(lambda: torch.from_dlpack(qferry.encode(x, wait=False)), calls, 15)
    waited = median_call_us(lambda: torch.from_dlpack(qferry.encode(x)), calls, 15)
    held = (free - torch.cuda.mem_get_info()[0]) / MIB
    print_row(f"{rows / 128:g}", *(f"{figure:.1f}" for figure in (plain, queued, waited, held)))


def main() -> None:
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}")
    print_head("MiB of states", "No export, µs", "wait=False, µs", "wait=True, µs", "MiB held")
    for rows in (64, 1 << 10, 1 << 13, 1 << 16, 1 << 20):
        time_loops(rows)


if __name__ == "__main__":
    main()
