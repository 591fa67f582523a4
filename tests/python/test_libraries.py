"""Values to and from the real PyTorch, JAX, CuPy and Numba."""

import numpy as np
import pytest

import qferry
from conftest import REAL_DEVICES
from oracle import assert_states

SAMPLES = np.arange(1.0, 25).reshape(3, 8)


@pytest.fixture(params=REAL_DEVICES)
def tensor(request, torch):
    place = request.param.replace("hip", "cuda")
    if place != "cpu" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no GPU")
    return torch.tensor(SAMPLES, device=place)


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "float64", "int32", "bool"])
@pytest.mark.parametrize("encoding", ["amplitude", "angle"])
def test_torch_tensors_of_each_type(torch, tensor, name, encoding):
    samples = tensor.to(getattr(torch, name)).T[1::2]
    before = [device.counters() for device in qferry.devices()]
    states = qferry.encode(samples, encoding)
    shared = torch.from_dlpack(states)
    for moved in ("bytes_downloaded", "bytes_uploaded", "bytes_copied"):
        assert [d.counters()[moved] for d in qferry.devices()] == [old[moved] for old in before]
    assert (shared.device, shared.data_ptr()) == (
        tensor.device,
        torch.from_dlpack(states).data_ptr(),
    )
    assert shared.dtype == (torch.complex128 if name == "float64" else torch.complex64)
    assert_states(shared.cpu(), samples.double().cpu(), encoding)


def test_torch_out_and_copies(torch, tensor):
    out = torch.zeros(8, 3, dtype=torch.complex64, device=tensor.device).T
    states = qferry.encode(tensor, out=out, dtype=torch.complex64)
    assert torch.from_dlpack(states).data_ptr() == out.data_ptr()
    other = torch.zeros(3, 8, dtype=torch.complex64, device=tensor.device)
    states.copy_to(other)
    for result in (out.cpu(), other.cpu(), states):
        assert_states(result, SAMPLES)
    halves = tensor.bfloat16()[:, ::2]
    assert torch.equal(torch.from_dlpack(qferry.array(halves)), halves)


def test_torch_images_of_any_strides(tensor):
    images = tensor.view(3, 2, 4).transpose(1, 2)
    assert_states(qferry.encode(images), images.reshape(3, 8).cpu())


def test_autograd_learns_that_out_has_changed(torch, tensor):
    out = torch.zeros(3, 8, dtype=torch.complex128, device=tensor.device)
    loss = (out * torch.ones_like(out, requires_grad=True)).real.sum()
    qferry.encode(tensor, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert_states(qferry.encode(tensor, out=out.clone(), device=tensor.device), SAMPLES)


def test_torch_views_that_are_only_flags(torch, tensor):
    waves = torch.complex(tensor, 2 * tensor).conj()
    assert_states(qferry.encode(waves), SAMPLES * (1 - 2j))
    assert_states(qferry.encode(waves.imag), -SAMPLES)
    with pytest.raises(BufferError, match="conjugated"):
        qferry.encode(tensor, out=waves)


def test_torch_tensors_that_cannot_be_shared(torch, tensor):
    weights = torch.nn.Parameter(tensor)
    with pytest.raises(BufferError, match="detach"):
        qferry.encode(weights)
    with torch.no_grad():
        assert_states(qferry.encode(weights), SAMPLES)
    for unfit in (tensor.to_sparse(), tensor.to("meta"), tensor.to(torch.float8_e5m2)):
        with pytest.raises(BufferError):
            qferry.encode(unfit)


def test_torch_without_the_table_of_c_functions(torch, tensor, monkeypatch):
    monkeypatch.delattr(torch.Tensor, "__dlpack_c_exchange_api__", raising=False)
    assert_states(qferry.encode(tensor), SAMPLES)


@pytest.mark.parametrize("place", REAL_DEVICES)
@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32"])
def test_jax_both_ways(jax, place, name):
    device = jax.devices("cpu" if place == "cpu" else "gpu")[0]
    samples = jax.device_put(SAMPLES.astype(name), device)
    states = qferry.encode(samples)
    assert states.device == place
    shared = jax.numpy.from_dlpack(states)
    assert shared.device == device
    assert_states(shared, SAMPLES)
    assert_states(qferry.encode(np.asarray(samples)), SAMPLES)
    with pytest.raises(ValueError, match="read-only"):
        qferry.encode(samples, out=shared)
    with pytest.raises(TypeError, match=r"jax\.jit"):
        jax.jit(qferry.encode)(samples)


def test_cupy_both_ways(cupy):
    samples = cupy.asarray(SAMPLES, cupy.float16)[::-1, ::-2]
    out = cupy.zeros((3, 4), cupy.complex128, order="F")
    assert_states(cupy.from_dlpack(qferry.encode(samples)).get(), SAMPLES[::-1, ::-2])
    assert cupy.from_dlpack(qferry.encode(samples, out=out)).data.ptr == out.data.ptr
    assert_states(out.get(), SAMPLES[::-1, ::-2])
    images = cupy.asarray(SAMPLES).reshape(3, 2, 4).swapaxes(1, 2)
    assert_states(qferry.encode(images), images.reshape(3, 8).get())


def test_cupy_managed_memory(cupy):
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        samples = cupy.asarray(SAMPLES)
    assert_states(qferry.encode(samples), SAMPLES)


def test_numba_in_and_out(numba_cuda):
    stream = numba_cuda.stream()
    out = numba_cuda.device_array((3, 8), np.complex64, stream=stream)
    qferry.encode(numba_cuda.to_device(np.asfortranarray(SAMPLES)), out=out, stream=stream)
    assert_states(out.copy_to_host(), SAMPLES)
    assert qferry.encode(out).stream.handle == int(stream)
    assert_states(
        qferry.encode(numba_cuda.to_device(SAMPLES, numba_cuda.default_stream())), SAMPLES
    )


class Interface:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


def test_the_cuda_array_interface_alone(cupy):
    samples = cupy.asarray(SAMPLES)
    assert_states(qferry.encode(Interface(samples[:, ::-2], stream=None)), SAMPLES[:, ::-2])
    for cause, changes in {
        "forbids": {"stream": 0},
        "mask": {"mask": samples},
        "whole elements": {"strides": (64, 4)},
        "host memory": {"data": (SAMPLES.ctypes.data, False)},
    }.items():
        with pytest.raises((ValueError, BufferError), match=cause):
            qferry.encode(Interface(samples, **changes))
    with pytest.raises(ValueError, match="read-only"):
        qferry.encode(SAMPLES, out=Interface(samples, data=(samples.data.ptr, True)))


def test_a_gpus_array_says_why_it_is_of_no_use_without_one():
    if len(qferry.devices()) > 1:
        pytest.skip("only for a machine with no GPU")

    class OnGpu:
        __cuda_array_interface__ = property(lambda _: SAMPLES.__array_interface__)

    with pytest.raises(ValueError, match="on a GPU, which qferry cannot use: "):
        qferry.encode(OnGpu())
