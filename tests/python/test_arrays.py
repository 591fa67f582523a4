"""Arrays, devices, streams and pinned memory."""

import os
import pickle
import sys
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest

import qferry
from oracle import assert_states

DATA = Path(__file__).parent / "data"


def test_devices_end_with_the_cpu_and_stand_for_their_names():
    devices = qferry.devices()
    assert devices[-1] == "cpu" == str(qferry.Device("cpu"))
    assert qferry.Device() == devices[0] == pickle.loads(pickle.dumps(devices[0]))
    assert {"cpu": 1}[devices[-1]] == 1
    assert devices[-1].memory_bytes > 1 << 20


def test_an_array_describes_itself(device):
    values = qferry.array(np.zeros((2, 3, 4), np.int16), device)
    assert (values.shape, values.ndim, len(values), values.nbytes) == ((2, 3, 4), 3, 2, 48)
    assert repr(values) == f"qferry.Array(shape=(2, 3, 4), dtype=int16, device='{device}')"
    assert values.stream.device == device
    assert values.to(device) is values


@pytest.mark.parametrize("shape", [(), (0,), (5,), (3, 0), (4, 5), (2, 3, 4)])
def test_values_come_back(device, random, shape):
    values = random.normal(size=shape).T
    there = qferry.array(values, device)
    back = np.empty(values.shape)
    there.copy_to(back)
    for copy in (back, there.numpy(), there.to("cpu").to(device), there.to("cpu").numpy()):
        np.testing.assert_array_equal(np.asarray(copy), values, strict=True)


def test_an_array_is_pickled_with_its_type_and_device(device):
    mask = pickle.loads(pickle.dumps(qferry.array([True, False], device)))
    assert mask.device == device
    np.testing.assert_array_equal(mask.numpy(), np.array([True, False]), strict=True)


def test_the_pickles_of_release_0_1_load():
    states, counts, number = pickle.loads((DATA / "arrays.pickle").read_bytes())
    np.testing.assert_allclose(states.numpy(), [[0.6, 0.8], [0, 1]], 1e-6)
    np.testing.assert_array_equal(counts.numpy(), np.arange(6).reshape(1, 2, 3), strict=True)
    assert (type(number), number.device, number.shape, number) == (qferry.Array, "cpu", (), 2.5)


def test_a_gpus_pickle_of_release_0_1_loads(gpu):
    states = pickle.loads((DATA / "gpu_array.pickle").read_bytes())
    assert states.device == "cuda:0"
    np.testing.assert_allclose(states.numpy(), [[0.6, 0.8], [0, 1]], 1e-6)


def test_numpy_shares_only_what_is_on_the_host(device):
    states = qferry.encode([3, 4], device=device)
    assert np.shares_memory(states.numpy(), states.numpy()) == (device == "cpu")
    assert not np.shares_memory(states.__array__(copy=True), states.numpy())
    assert states.__array__(complex).dtype == complex
    with pytest.raises(ValueError, match="without a copy"):
        states.__array__(complex if device == "cpu" else None, copy=False)


def test_an_array_on_the_cpu_is_encoded_on_any_device(device):
    states = qferry.encode(qferry.array([[3, 4]]), device=device)
    assert states.device == device
    assert_states(states, [[3, 4]])


def test_device_input_stays_on_its_device():
    samples = qferry.array([[3, 4]], "check:1")
    downloaded = samples.device.counters()["bytes_downloaded"]
    assert qferry.encode(samples).device == "check:1"
    with pytest.raises(ValueError, match="are on check:1"):
        qferry.encode(samples, device="cpu")
    assert samples.device.counters()["bytes_downloaded"] == downloaded
    assert_states(qferry.encode(samples).to("check:2"), [[3, 4]])


def test_a_copy_needs_the_same_shape_and_type(device):
    values = qferry.array(np.zeros((2, 3)), device)
    with pytest.raises(ValueError, match=r"\(2, 3\) into \(3, 2\)"):
        values.copy_to(np.zeros((3, 2)))
    with pytest.raises(ValueError, match="float64 into 2 x 3 float32"):
        values.copy_to(np.zeros((2, 3), np.float32))


# The checker runs work only once something waits for it.


def test_downloads_are_only_queued(random):
    values = random.normal(size=(4, 100_000))
    streams = [qferry.Stream("check:0") for _ in values]
    sources = [
        qferry.array(row, stream=stream) for row, stream in zip(values, streams, strict=True)
    ]
    targets = np.zeros_like(values)
    copies = [source.copy_to(row, wait=False) for source, row in zip(sources, targets, strict=True)]
    moved = [source.to("cpu") for source in sources]
    assert not targets.any()
    for copy in copies:
        copy.wait()
    np.testing.assert_array_equal(targets, values)
    np.testing.assert_array_equal(moved, values)


def test_a_queued_call_holds_its_input_until_it_has_ended():
    stream, samples = qferry.Stream("check:0"), np.array([3.0, 4.0])
    watched = weakref.ref(samples)
    states = qferry.encode(samples, stream=stream, wait=False)
    del samples
    assert watched() is not None
    assert_states(states, [3, 4])
    assert watched() is None


def test_an_event_orders_one_stream_after_another():
    first, second = qferry.Stream("check:0"), qferry.Stream("check:1")
    out = np.zeros(2, np.complex64)
    qferry.encode([3, 4], stream=first, out=out, wait=False)
    event = first.record()
    assert not event.is_done()
    second.wait(event)
    second.sync()
    assert event.is_done()
    assert_states(out, [3, 4])


def test_a_stream_of_ours_outlives_its_object_when_named_by_its_handle():
    stream = qferry.Stream("check:0")
    states = qferry.encode([3, 4], device="check:0", stream=stream.handle, wait=False)
    assert states.stream == stream
    del stream
    assert_states(states.to("check:1"), [3, 4])
    with pytest.raises(ValueError, match="the stream is on check:0, not on cpu"):
        qferry.encode([3, 4], device="cpu", stream=states.stream)


def test_pinned_memory_is_an_ordinary_array_that_returns_to_its_pool(device, random):
    before = device.counters()["pinned_bytes"]
    samples = qferry.pinned_empty((50, 8), np.float32, device)
    assert device.counters()["pinned_bytes"] >= before + samples.nbytes
    samples[:] = random.normal(size=samples.shape)
    rows = samples[10:]
    del samples
    assert_states(qferry.encode(rows, device=device), rows)
    del rows
    assert device.counters()["pinned_bytes"] == before
    assert qferry.pinned_empty(0, device=device).shape == (0,)


def test_other_threads_run_during_a_call():
    started, turns, interval = threading.Event(), [], sys.getswitchinterval()
    thread = threading.Thread(target=lambda: (started.wait(), turns.append(1)))
    samples = np.ones((64, 136))
    sys.setswitchinterval(1000)  # so that only a call which lets go of the GIL gives it a turn
    try:
        thread.start()
        started.set()
        for _ in range(200):
            if not turns:
                qferry.encode(samples, "iqp")
        assert turns
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_encodes_on_the_cpu():
    earlier = qferry.encode(np.ones((500, 4096)), wait=False)
    if (child := os.fork()) == 0:
        try:
            assert_states(qferry.encode([3, 4]), [3, 4])
            assert_states(earlier, np.ones(earlier.shape))
            assert_states(qferry.encode(earlier), np.ones(earlier.shape))
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
