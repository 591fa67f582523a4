"""Gated producers and consumers of the real libraries, on each kind of stream."""

import contextlib
import gc
import types
import weakref

import numpy as np
import pytest

import qferry
from gate import warm_then_gated
from oracle import assert_states
from test_libraries import Interface

SHAPE = (64, 256)


def fresh(random):
    return random.normal(size=SHAPE).astype(np.float32)


def as_torch(torch, kind):
    stream = {
        "default": torch.cuda.default_stream,
        "per-thread": lambda: torch.cuda.ExternalStream(2),
        "side": torch.cuda.Stream,
    }[kind]()
    return types.SimpleNamespace(
        stream=stream,
        handle=stream.cuda_stream,
        current=lambda: torch.cuda.stream(stream),
        upload=lambda values: torch.tensor(values, device="cuda"),
        download=lambda tensor: tensor.cpu().numpy(),
        assign=lambda target, source: target.copy_(source),
        from_dlpack=torch.from_dlpack,
    )


def as_cupy(cupy, kind):
    stream = {
        "default": lambda: cupy.cuda.Stream.null,
        "per-thread": lambda: cupy.cuda.Stream.ptds,
        "side": lambda: cupy.cuda.Stream(non_blocking=True),
    }[kind]()
    return types.SimpleNamespace(
        stream=stream,
        handle=stream.ptr,
        current=lambda: stream,
        upload=cupy.asarray,
        download=cupy.asnumpy,
        assign=cupy.copyto,
        from_dlpack=cupy.from_dlpack,
    )


KINDS = ["default", "per-thread", "side"]


@pytest.fixture(params=[f"{name} {kind}" for name in ("torch", "cupy") for kind in KINDS])
def peer(request, cupy):
    """A library, with one kind of stream current."""
    name, kind = request.param.split()
    library = {"torch": as_torch, "cupy": as_cupy}[name](request.getfixturevalue(name), kind)
    with library.current():
        yield library


def settled(peer, *arrays):
    uploaded = [peer.upload(array) for array in arrays]
    peer.stream.synchronize()
    return uploaded


@pytest.mark.parametrize("held", ["the producer's", "the producer's, not ours", "ours"])
def test_the_owners_earlier_and_later_use_cannot_race(cupy, peer, random, held):
    ours = None if held == "the producer's" else qferry.Stream()
    for hold in warm_then_gated(cupy):
        values, zeros = fresh(random), np.zeros(SHAPE, np.complex64)
        samples, real, noise, out, seen = settled(
            peer, fresh(random), values, fresh(random), zeros, zeros
        )
        with hold(ours.handle if held == "ours" else peer.handle):
            peer.assign(samples, real)
            states = qferry.encode(samples, stream=ours, wait=False)
            qferry.encode(samples, out=out, stream=ours, wait=False)
            peer.assign(samples, noise)
            peer.assign(seen, out)
        assert_states(states, values)
        assert_states(peer.download(seen), values)


def test_an_input_may_be_dropped_and_its_block_asked_for_again(cupy, peer, random):
    for hold in warm_then_gated(cupy):
        values = fresh(random)
        (samples,) = settled(peer, values)
        with hold(peer.handle):
            states = qferry.encode(samples, wait=False)
            del samples
        settled(peer, fresh(random))
        assert_states(states, values)


def test_a_consumer_waits_for_our_stream_and_the_host_does_not(cupy, peer, random):
    ours = qferry.Stream()
    for hold in warm_then_gated(cupy):
        values = fresh(random)
        samples = qferry.array(values, stream=ours)
        (seen,) = settled(peer, np.zeros(SHAPE, np.complex64))
        with hold(ours.handle):
            peer.assign(seen, peer.from_dlpack(qferry.encode(samples, wait=False)))
        assert_states(peer.download(seen), values)


def test_a_block_is_not_reused_under_a_held_consumer(cupy, peer, random):
    ours = qferry.Stream()
    for hold in warm_then_gated(cupy):
        values, noise = fresh(random), qferry.array(fresh(random), stream=ours)
        (seen,) = settled(peer, np.zeros(SHAPE, np.complex64))
        shared = peer.from_dlpack(qferry.encode(values, stream=ours))
        with hold(peer.handle):
            peer.assign(seen, shared)
            del shared
            successors = [qferry.encode(noise, wait=False) for _ in range(8)]
        assert_states(peer.download(seen), values)
        del successors


def test_a_stream_may_be_named_by_its_object_or_its_handle(cupy, peer, random):
    for hold in warm_then_gated(cupy):
        values = fresh(random)
        samples = qferry.array(values, "auto")
        samples.wait()
        with hold(peer.handle) as is_gated:
            results = [
                qferry.encode(samples, stream=s, wait=False) for s in (peer.stream, peer.handle)
            ]
            if is_gated:
                assert not any(states.stream.record().is_done() for states in results)
        for states in results:
            assert_states(states, values)


def test_a_named_default_stream_is_not_the_current_one(cupy, torch, random):
    side = torch.cuda.Stream()
    for hold in warm_then_gated(cupy):
        values = fresh(random)
        with torch.cuda.stream(side), hold(side.cuda_stream):
            assert_states(qferry.encode(values, stream=0), values)


@pytest.mark.parametrize("kind", [*KINDS, "numba"])
def test_the_cuda_array_interface_is_ordered_both_ways(cupy, random, request, kind):
    numba = request.getfixturevalue("numba_cuda") if kind == "numba" else None
    peer = as_cupy(cupy, "side" if numba else kind)
    for hold in warm_then_gated(cupy):
        values = fresh(random)
        with peer.current():
            samples, real, noise = settled(peer, fresh(random), values, fresh(random))
            offered = numba.as_cuda_array(samples, sync=False) if numba else Interface(samples)
            with hold(peer.handle):
                peer.assign(samples, real)
                states = qferry.encode(offered, wait=False)
                peer.assign(samples, noise)
        assert_states(states, values)
        assert states.stream.handle != peer.handle  # which nothing would keep alive


def test_a_result_over_out_stays_ordered_with_the_owner_of_out(cupy, random):
    peer, ours = as_cupy(cupy, "side"), qferry.Stream()
    for hold in warm_then_gated(cupy):
        values, zeros = fresh(random), np.zeros(SHAPE, np.complex64)
        with peer.current():
            out, noise = settled(peer, zeros, zeros)
            result = qferry.encode(values, out=Interface(out))
            with hold(ours.handle):
                copy = result.to(stream=ours)
                peer.assign(out, noise)
        assert_states(copy, values)


def test_cupys_stream_lives_as_long_as_qferry_needs_it(cupy, random):
    values = fresh(random)
    for is_consumer in (False, True):
        with cupy.cuda.Stream(non_blocking=True) as stream:
            watched = weakref.ref(stream)
            if is_consumer:
                kept = cupy.from_dlpack(qferry.encode(values, device="auto"))
            else:
                kept = qferry.encode(cupy.asarray(values), wait=False)
        del stream
        for _ in range(40):  # more than qferry remembers
            qferry.encode(values, stream=cupy.cuda.Stream())
        gc.collect()
        assert watched() is not None
        assert_states(kept.get() if is_consumer else kept, values)


def slowly(jax, values):
    """The same values, after about a tenth of a second of work on JAX's own stream."""
    square = jax.numpy.full((4096, 4096), 1 / 4096)
    for _ in range(200):
        square = square @ square
    return values * (square[0, 0] > -1)


def test_jax_as_a_slow_producer_and_a_slow_consumer(gpu, jax, random):
    ours, slow = qferry.Stream(), jax.jit(lambda values: slowly(jax, values))
    for stream in (None, None, ours, ours):
        values = fresh(random)
        states = qferry.encode(slow(jax.numpy.asarray(values)), stream=stream, wait=False)
        seen = slow(jax.numpy.from_dlpack(states))
        home = states.stream
        del states
        for _ in range(8):
            qferry.encode(fresh(random), stream=home)
        assert_states(seen, values)


def test_jax_waits_for_our_held_stream(cupy, jax, random):
    ours = qferry.Stream()
    for hold in warm_then_gated(cupy):
        values = fresh(random)
        samples = qferry.array(values, stream=ours)
        with hold(ours.handle):
            seen = -jax.numpy.from_dlpack(qferry.encode(samples, wait=False))
        assert_states(seen, -values)


def test_downloads_stay_in_flight_while_a_kernel_runs_beside_them(cupy, random):
    streams, beside = [qferry.Stream() for _ in range(4)], qferry.Stream()
    for hold in warm_then_gated(cupy):
        values = [random.normal(size=(rows, 1000)) for rows in (10, 300, 3000, 9000)]
        sources = [qferry.array(v, stream=s) for v, s in zip(values, streams, strict=True)]
        targets = [np.zeros_like(v, order=order) for v, order in zip(values, "CFCF", strict=True)]
        targets[2] = qferry.pinned_empty(targets[2].shape)
        targets[2][:] = 0
        samples = fresh(random)
        on_gpu = qferry.array(samples, stream=beside)
        for source in (*sources, on_gpu):
            source.wait()
        with contextlib.ExitStack() as gates:
            is_gated = all([gates.enter_context(hold(stream.handle)) for stream in streams])  # noqa: C419
            copies = [s.copy_to(t, wait=False) for s, t in zip(sources, targets, strict=True)]
            moved = [source.to("cpu") for source in sources]
            del sources
            assert_states(qferry.encode(on_gpu), samples)
            assert not is_gated or not any(target.any() for target in targets)
        for copy, target, move, expected in zip(copies, targets, moved, values, strict=True):
            copy.wait()
            np.testing.assert_array_equal(target, expected, strict=True)
            np.testing.assert_array_equal(move.numpy(), expected, strict=True)
