"""One GPU's memory, shared with PyTorch, CuPy and Numba."""

import numpy as np
import pytest

import qferry
from conftest import library
from gate import warm_then_gated
from oracle import assert_states

MIB = 1 << 20


@pytest.fixture
def empty_gpu(gpu, torch):
    """Its free bytes."""
    gpu.trim()
    torch.cuda.empty_cache()
    yield torch.cuda.mem_get_info()[0]
    gpu.trim()
    torch.cuda.empty_cache()


def states_of_bytes(count, gpu):
    indices = np.zeros((int(count) // (8 * MIB), 1))
    return qferry.encode(indices, "basis", 20, dtype="complex64", device=gpu)


@pytest.mark.parametrize("rows", [64, 1 << 16])
def test_record_stream_protects_a_dropped_export(cupy, torch, random, rows):
    side = torch.cuda.Stream()
    noise = torch.rand(rows, 256, device="cuda")
    for hold in warm_then_gated(cupy):
        samples = torch.tensor(random.normal(size=(rows, 256)), device="cuda").float()
        seen = torch.zeros((rows, 256), dtype=torch.complex64, device="cuda")
        shared = torch.from_dlpack(qferry.encode(samples))
        side.wait_stream(torch.cuda.current_stream())
        with hold(side.cuda_stream):
            with torch.cuda.stream(side):
                seen.copy_(shared)
            shared.record_stream(side)
            del shared
            for _ in range(300 if rows == 64 else 6):  # enough for the blocks to be reused
                torch.from_dlpack(qferry.encode(noise, wait=False))
        torch.cuda.synchronize()
        assert_states(seen[-64:].cpu(), samples[-64:].cpu())


def test_a_loop_of_exports_holds_bounded_memory(gpu, torch, empty_gpu):
    samples = torch.rand(4096, 1024, device="cuda")
    for _ in range(500):  # 16 GiB in all
        torch.from_dlpack(qferry.encode(samples, wait=False))
    assert empty_gpu - torch.cuda.mem_get_info()[0] < 1024 * MIB


def test_dropping_exports_does_not_spoil_a_capture(gpu, torch):
    samples = torch.rand(4096, 1024, device="cuda")
    out = torch.zeros((4096, 1024), dtype=torch.complex64, device="cuda")
    exports = [torch.from_dlpack(qferry.encode(samples)) for _ in range(20)]
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        exports.clear()
        qferry.encode(samples, out=out, wait=False)
    graph.replay()
    assert_states(out[:8].cpu(), samples[:8].cpu())


@pytest.mark.parametrize("holder", ["torch", "cupy"])
def test_a_frameworks_idle_memory_is_asked_for(gpu, torch, cupy, empty_gpu, holder):
    count = int(0.7 * empty_gpu)
    if holder == "torch":
        torch.empty(count, dtype=torch.uint8, device="cuda")
    else:
        cupy.empty(count, np.uint8)
    assert torch.cuda.mem_get_info()[0] < 0.4 * empty_gpu
    assert states_of_bytes(0.6 * empty_gpu, gpu)[-1, 0] == 1


@pytest.mark.parametrize("is_exported", [False, True])
def test_our_idle_memory_does_not_starve_pytorch(gpu, torch, empty_gpu, is_exported):
    states = states_of_bytes(0.7 * empty_gpu, gpu)
    if is_exported:
        assert torch.from_dlpack(states)[-1, 0] == 1
    del states
    assert torch.ones(int(0.6 * empty_gpu), dtype=torch.uint8, device="cuda")[-1] == 1


def test_the_cuda_array_interface_shares_memory(gpu, torch, cupy, numba_cuda, random):
    samples = random.normal(size=(6, 8))
    states = qferry.encode(samples, device=gpu, wait=False)
    downloaded = gpu.counters()["bytes_downloaded"]
    address = torch.from_dlpack(states).data_ptr()
    assert cupy.asarray(states).data.ptr == address
    assert torch.as_tensor(states, device="cuda").data_ptr() == address
    assert_states(cupy.asarray(states[1::2]).get(), samples[1::2])
    assert_states(numba_cuda.as_cuda_array(states).copy_to_host(), samples)
    assert gpu.counters()["bytes_downloaded"] == downloaded


def test_jaxs_asarray_outlives_the_array(gpu, random):
    samples = random.normal(size=(6, 8)).astype(np.float32)
    kept = library("jax.numpy").asarray(qferry.encode(samples, device=gpu))
    for _ in range(600):  # enough for a freed block to be reused
        qferry.encode(np.ones_like(samples), device=gpu).__dlpack__()
    assert_states(np.asarray(kept), samples)


def test_a_host_array_has_no_cuda_array_interface():
    assert not hasattr(qferry.encode([3, 4], device="cpu"), "__cuda_array_interface__")
