"""PyTorch's graphs and allocators."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

import qferry
from oracle import assert_states

MIB = 1 << 20


@pytest.fixture
def use_caching_allocator(torch):
    return importlib.import_module("qferry.torch").use_caching_allocator


@pytest.fixture(params=["own pool", "torch's"])
def either_pool(request, gpu, use_caching_allocator):
    use_caching_allocator(gpu, request.param == "torch's")
    yield
    use_caching_allocator(gpu, False)


@pytest.fixture
def shared_pool(gpu, use_caching_allocator):
    use_caching_allocator(gpu)
    yield
    use_caching_allocator(gpu, False)


def test_the_allocator_serves_no_cpu(use_caching_allocator):
    with pytest.raises(ValueError, match="only GPUs"):
        use_caching_allocator("cpu")


def test_a_graph_replays_the_encode_on_new_samples(either_pool, torch):
    samples = torch.rand(8, 16, device="cuda")
    dropped = [qferry.encode(samples), torch.from_dlpack(qferry.encode(samples))]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = torch.empty(8, 16, dtype=torch.complex64, device="cuda")
        states = qferry.encode(samples - 1, out=out, wait=False)
        negated = -torch.from_dlpack(states)
        dropped.clear()
        for options in ({"wait": False}, {"out": out}):
            with pytest.raises(ValueError, match="cannot be captured"):
                qferry.encode(samples, **options)
    for _ in range(2):
        samples.normal_()
        graph.replay()
        assert_states(negated.cpu(), 1 - samples.cpu())
        states.wait()
    samples[3] = 1
    graph.replay()
    torch.cuda.synchronize()
    with pytest.raises(qferry.BadRow, match="row 3"):
        states.wait()


def test_a_tensor_of_many_segments_is_taken_whole(either_pool, torch):
    samples = torch.ones(1 << 14, 1 << 12, device="cuda")[1:]
    states = torch.from_dlpack(qferry.encode(samples))
    assert bool((states == 1 / 64).all())


def test_a_host_that_runs_ahead_does_not_fill_the_gpu_with_dropped_inputs(gpu, torch):
    rows = gpu.memory_bytes // 200 // 4096
    out = torch.empty(rows, 1024, dtype=torch.complex64, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    torch.cuda._sleep(2_000_000_000)
    for _ in range(150):
        qferry.encode(torch.ones(rows, 1024, device="cuda"), out=out, wait=False)
    assert torch.cuda.max_memory_allocated() < gpu.memory_bytes / 6
    assert bool((out == 1 / 32).all())
    torch.cuda.empty_cache()


def test_blocks_come_from_pytorch_and_return_to_it(shared_pool, gpu, torch):
    samples = torch.ones(1024, 1024, device="cuda")
    gpu.trim()
    # A circuit's tables may keep a part of our own pool.
    before, idle = torch.cuda.memory_allocated(), gpu.counters()["idle_pool_bytes"]
    shared = torch.from_dlpack(qferry.encode(samples))
    assert torch.cuda.memory_allocated() >= before + 8 * MIB
    del shared
    assert gpu.counters()["idle_pool_bytes"] == idle
    gpu.trim()  # an exported block is first set aside
    assert torch.cuda.memory_allocated() == before
    qferry.encode(samples)
    assert torch.cuda.memory_allocated() == before
    with pytest.raises(MemoryError, match="out of memory"):
        qferry.encode(samples, qubits=36)


def test_a_block_is_kept_under_its_arrays_stream(shared_pool, torch):
    if torch.cuda.get_allocator_backend() != "native":
        pytest.skip("only PyTorch's own allocator lists its blocks")
    ours = qferry.Stream()
    for stream, key in ((ours, ours.handle), (0, 0)):
        with torch.cuda.stream(torch.cuda.Stream()):
            address = torch.from_dlpack(qferry.encode([1, 2], stream=stream)).data_ptr()
        assert [key] == [
            segment["stream"]
            for segment in torch.cuda.memory_snapshot()
            if 0 <= address - segment["address"] < segment["total_size"]
        ]


def test_what_pytorch_holds_idle_serves_qferry(shared_pool, gpu, torch):
    gpu.trim()
    rows = int(0.6 * torch.cuda.mem_get_info()[0]) // (8 * MIB)
    torch.empty(rows * 8 * MIB, dtype=torch.uint8, device="cuda")
    qferry.encode(torch.zeros(rows, 20, device="cuda"), "angle")
    assert torch.ones(rows * 8 * MIB, dtype=torch.uint8, device="cuda")[-1] == 1
    gpu.trim()


@pytest.mark.parametrize("setting", ["expandable_segments:True", "backend:cudaMallocAsync"])
def test_all_that_under_another_allocator(gpu, torch, setting):
    names = "torch", "autograd", "gpu_ordering", "gpu_sharing", "libraries", "linalg", "exit"
    command = [sys.executable, "-m", "pytest", "-q", "-k", "torch and not another_allocator"]
    command += [Path(__file__).with_name(f"test_{name}.py") for name in names]
    environment = os.environ | {"PYTORCH_CUDA_ALLOC_CONF": setting}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout[-6000:]
