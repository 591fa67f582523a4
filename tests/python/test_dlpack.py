"""The protocol itself. On the checker, any race between the two libraries raises."""

import ctypes
import threading
import weakref

import numpy as np
import pytest

import qferry
from foreign import COPIED, READ_ONLY, Foreign, Forthcoming, OldForeign, contents, name_of, rename
from oracle import assert_states

SAMPLES = np.arange(1.0, 13).reshape(3, 4)


@pytest.mark.parametrize("version", [None, (0, 8), (1, 0), (1, 3), (2, 0)])
def test_a_capsule_is_of_the_kind_that_the_consumer_reads(device, version):
    states = qferry.encode(SAMPLES, device=device)
    for _ in range(2):
        capsule = states.__dlpack__(max_version=version)
        is_versioned = version is not None and version >= (1, 0)
        assert name_of(capsule) == (b"dltensor_versioned" if is_versioned else b"dltensor")
        tensor = contents(capsule).tensor
        assert tuple(tensor.device) == states.__dlpack_device__()
        assert (tensor.code, tensor.bits, tensor.lanes) == (5, 128, 1)
        assert (tensor.shape[: tensor.ndim], tensor.strides[:2]) == ([3, 4], [4, 1])


@pytest.mark.parametrize("is_consumed", [False, True])
def test_memory_lives_until_the_capsule_or_its_consumer_lets_go(device, is_consumed):
    before = device.counters()["allocated_bytes"]
    capsule = qferry.array(SAMPLES, device).__dlpack__()
    managed = contents(capsule)
    if is_consumed:
        rename(capsule, b"used_dltensor")
        del capsule
    assert device.counters()["allocated_bytes"] == before + SAMPLES.nbytes
    if is_consumed:  # on another thread, and without the GIL
        thread = threading.Thread(target=managed.deleter, args=[ctypes.addressof(managed)])
        thread.start()
        thread.join()
    else:
        del capsule
    assert device.counters()["allocated_bytes"] == before


def test_copies_are_made_only_when_allowed(device):
    values = qferry.array(SAMPLES, device)

    def exported(**options):
        capsule = values.__dlpack__(max_version=(1, 0), **options)
        return contents(capsule).tensor.data, contents(capsule).flags

    address, flags = exported(copy=False, dl_device=values.__dlpack_device__())
    assert (address, flags) == exported() == (address, 0)
    assert exported(copy=True)[0] != address
    elsewhere = qferry.array(0, "check:1" if device == "cpu" else "cpu").__dlpack_device__()
    assert exported(copy=True)[1] == exported(dl_device=elsewhere)[1] == COPIED
    with pytest.raises(BufferError, match="only as a copy"):
        exported(dl_device=elsewhere, copy=False)
    with pytest.raises(BufferError, match="type 7"):
        exported(dl_device=(7, 0))

    class OnHost:
        def __dlpack__(self, **_):
            return values.__dlpack__(dl_device=(1, 0))

    np.testing.assert_array_equal(np.from_dlpack(OnHost()), SAMPLES)


@pytest.mark.parametrize(
    ("place", "number"), [("cpu", -1), ("cpu", 1), ("check:0", 0), ("check:0", -2), ("check:0", 99)]
)
def test_a_forbidden_stream_is_refused(place, number):
    with pytest.raises(ValueError, match=str(number)):
        qferry.array(SAMPLES, place).__dlpack__(stream=number)


@pytest.mark.parametrize("number", [None, 1, 2, "side"])
def test_the_consumers_stream_is_ordered_at_both_ends(number):
    side = qferry.Stream("check:0")
    number = side.handle if number == "side" else number
    states = qferry.encode(SAMPLES, stream=qferry.Stream("check:0"), wait=False)
    home, capsule, bare = states.stream, states.__dlpack__(stream=number), Foreign(states)
    seen = qferry.array(bare, stream=number or 0)
    del states, capsule, bare.memory, bare._capsule
    qferry.encode(-SAMPLES, stream=home)  # takes the same block
    assert_states(seen, SAMPLES)


def test_an_export_with_no_stream_leaves_the_race_to_the_consumer():
    states = qferry.encode(SAMPLES, stream=qferry.Stream("check:0"), wait=False)
    with pytest.raises(qferry.DeviceError, match="nothing orders it"):
        qferry.array(Foreign(states), stream=qferry.Stream("check:0"))


@pytest.mark.parametrize("kind", [Foreign, OldForeign, Forthcoming])
def test_offset_and_strides_are_honoured(kind):
    array = kind(SAMPLES, byte_offset=9 * 8, shape=[3, 2], strides=[-4, 2])
    assert_states(qferry.encode(array), SAMPLES[::-1, 1::2])
    assert_states(qferry.encode(kind(SAMPLES, strides=None)), SAMPLES)
    as_from_cupy = kind(SAMPLES, byte_offset=8 * 8, strides=[(2**64 - 32) // 8, 1])
    assert_states(qferry.encode(as_from_cupy), SAMPLES[::-1])
    assert all(name_of(capsule).startswith(b"used_") for capsule in array.capsules)
    assert array.deletions == (0 if kind is OldForeign else 1)


def test_what_cannot_be_shared_is_refused_and_given_back():
    out = Foreign(np.zeros((3, 4), complex), flags=READ_ONLY)
    with pytest.raises(ValueError, match="read-only"):
        qferry.encode(SAMPLES, out=out)
    vectors = Foreign(SAMPLES, lanes=2)
    with pytest.raises(BufferError, match="2 lanes"):
        qferry.encode(vectors)
    assert (out.deletions, vectors.deletions) == (1, 1)
    with pytest.raises(ValueError, match="not aligned"):
        qferry.encode(Foreign(SAMPLES, byte_offset=1))
    vectors.__dlpack__ = lambda **_: vectors.capsules[0]
    with pytest.raises(BufferError, match="consumed already"):
        qferry.encode(vectors)


def overwrite(array):
    """As its owner would, on its own stream."""
    zeros = np.zeros(array.memory.shape, array.memory.dtype)
    qferry.array(zeros, stream=array.stream).copy_to(Forthcoming(array.memory, array.stream))


def pending(kind, values):
    """An array whose upload has been queued on its library's stream."""
    stream = qferry.Stream("check:0")
    return kind(qferry.array(values, stream=stream), stream)


def test_work_runs_on_the_producers_stream_and_is_only_queued():
    samples = pending(Forthcoming, SAMPLES)
    states = qferry.encode(samples, wait=False)
    assert states.stream == samples.stream
    assert samples.deletions == 0
    overwrite(samples)
    assert_states(states, SAMPLES)
    assert samples.deletions == 1


@pytest.mark.parametrize("names_a_stream", [False, True])
def test_every_producers_stream_is_ordered_both_ways(names_a_stream):
    samples, out = pending(Forthcoming, SAMPLES), pending(Forthcoming, SAMPLES.astype(complex))
    stream = qferry.Stream("check:0") if names_a_stream else None
    qferry.encode(samples, out=out, stream=stream, wait=False)
    seen = qferry.array(out)
    overwrite(samples)
    assert_states(seen, SAMPLES)


def test_a_call_ends_before_it_returns_if_the_producer_hides_its_stream():
    samples = pending(Foreign, SAMPLES)
    samples.stream.sync()
    states = qferry.encode(samples, wait=False)
    assert (samples.told_streams, samples.deletions) == ([states.stream.handle], 1)
    overwrite(samples)
    assert_states(states, SAMPLES)


def test_a_strided_output_on_a_device_is_shared_and_copied():
    block = pending(Forthcoming, np.zeros((4, 3), complex))
    out = Forthcoming(block.memory, block.stream, shape=[3, 4], strides=[1, 3])
    states = qferry.encode(SAMPLES, out=out)
    capsule = states.__dlpack__()
    assert contents(capsule).tensor.strides[:2] == [1, 3]
    for copy in (
        states,
        states.to("check:1"),
        qferry.array(out, "check:1"),
        block.memory.numpy().T,
    ):
        assert_states(copy, SAMPLES)


def test_a_copy_into_an_array_whose_stream_is_hidden_ends_before_it_returns():
    target = pending(Foreign, SAMPLES)
    target.stream.sync()
    qferry.array(-SAMPLES, "check:0").copy_to(target, wait=False)
    np.testing.assert_array_equal(qferry.array(Forthcoming(target.memory, target.stream)), -SAMPLES)


def test_every_kind_of_object_that_named_a_stream_is_kept_alive():
    class Wrapper:
        def __init__(self, ptr):
            self.ptr = ptr

    class Owner(Wrapper):
        pass

    # Only a handle that Python has not seen is borrowed, as that of a thread's stand-in stream.
    handle = qferry.array(1, "check:0", stream=2).stream.handle
    first = qferry.array(1, "check:0", stream=Wrapper(handle))
    watched = weakref.ref(owner := Owner(handle))
    assert qferry.array(1, "check:0", stream=owner).stream == first.stream
    del owner
    assert watched() is not None
