"""A script for Apache Mahout QDP, of which only the import has changed."""

import torch

from qferry.qdp import QdpBenchmark, QuantumDataLoader


def main() -> tuple[list[torch.Tensor], float]:
    """Gives some batches of states, and how many states it makes in a second."""
    loader = QuantumDataLoader(device_id=0).qubits(8).encoding("angle").batches(3, size=32)
    batches = [torch.from_dlpack(states) for states in loader.source_synthetic()]
    benchmark = QdpBenchmark(device_id=0).qubits(12).batches(20, size=64).warmup(2)
    return batches, benchmark.run_throughput().vectors_per_sec


if __name__ == "__main__":
    print(f"{main()[1]:,.0f} states a second")
