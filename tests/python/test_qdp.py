import numpy as np
import pytest

import qferry
from oracle import ENCODINGS, assert_states, samples_for
from qferry import qdp


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    if request.param == "cuda" and not qdp.is_cuda_available():
        pytest.skip("needs an NVIDIA GPU")
    return request.param


@pytest.mark.parametrize("method", ENCODINGS)
def test_one_sample_is_one_row(backend, random, method):
    samples = samples_for(random, method, 1, 3)
    states = qdp.QdpEngine(0, backend=backend).encode(samples[0].tolist(), 3, method)
    assert (states.dtype, states.device) == (np.complex64, qferry.Device(backend))
    assert_states(states, samples, method)


def test_arrays_tensors_and_files(backend, random, torch, tmp_path):
    engine = qdp.QdpEngine(device_id=0, precision="float64", backend=backend)
    samples = random.normal(size=(5, 3)).astype(np.float32)
    np.save(path := tmp_path / "samples.npy", samples)
    tensor = torch.tensor(samples, requires_grad=True)
    for data in (samples, tensor, tensor.to(backend), path, str(path)):
        states = engine.encode(data, num_qubits=4, encoding_method="amplitude")
        shared = torch.from_dlpack(states)
        assert (shared.dtype, shared.shape) == (torch.complex128, (5, 16))
        assert shared.device.type == backend
        assert_states(states.to_torch().cpu(), samples)


@pytest.mark.parametrize(("data", "error"), [([0.0, 0.0], ValueError), ({}, TypeError)])
def test_bad_input_is_also_the_runtime_error_that_its_scripts_catch(backend, data, error):
    with pytest.raises(RuntimeError) as raised:
        qdp.QdpEngine(backend=backend).encode(data, 1)
    assert isinstance(raised.value, error)


def test_a_wrong_setting_is_named():
    for cause, options in {
        "unknown backend": {"backend": "tpu"},
        "unknown precision": {"precision": "half"},
        "no device 'cuda:99'": {"device_id": 99},
    }.items():
        with pytest.raises(ValueError, match=cause):
            qdp.QdpEngine(**options)


@pytest.mark.parametrize("method", ENCODINGS)
def test_made_up_rows_count_up_from_the_seed(method):
    loader = qdp.QuantumDataLoader(num_qubits=3, seed=5).encoding(method).batches(9, size=2)
    batches = list(loader.source_synthetic(total_batches=3))
    assert [type(batch) for batch in batches] == [qdp.QuantumTensor] * 3
    width = {"amplitude": 8, "basis": 1, "iqp": 6}.get(method, 3)
    counts = np.arange(5, 11)[:, None] + np.arange(width)
    rows = counts % 8 if method == "basis" else counts % width * 2 * np.pi / width
    assert_states(np.concatenate([batch.numpy() for batch in batches]), rows, method)


def test_missing_values_become_zeros_with_a_warning_unless_they_are_rejected(pa, tmp_path):
    pa.parquet.write_table(
        pa.table({"x": [[3.0, 4.0], [None, 2.0], [1.0, 0.0]]}), path := tmp_path / "a.parquet"
    )
    filled = [[3, 4], [0, 2], [1, 0]]
    loader = qdp.QuantumDataLoader().qubits(1).batches(1, size=2).source_file(path, streaming=True)
    with pytest.warns(UserWarning, match="1 row"):
        assert_states(np.concatenate([batch.numpy() for batch in loader]), filled)
    with pytest.warns(UserWarning, match="1 row"):
        assert_states(qdp.QdpEngine(backend="cpu").encode(str(path), 1), filled)
    with pytest.raises(RuntimeError, match="row 1"):
        list(loader.null_handling("reject"))


def test_pytorchs_backend_and_dataset(torch, tmp_path):
    np.save(path := tmp_path / "a.npy", np.eye(4))
    loader = qdp.QuantumDataLoader().qubits(2).batches(1, size=3).source_file(path)
    batches = torch.utils.data.DataLoader(loader.as_torch_dataset(), batch_size=None)
    assert torch.equal(torch.cat(list(batches)).cpu(), torch.eye(4, dtype=torch.complex64))
    (batch,) = loader.backend("pytorch")
    assert torch.equal(batch.cpu(), torch.eye(3, 4, dtype=torch.complex128))


def test_the_benchmark_counts_the_timed_batches(torch, example):
    benchmark = qdp.QdpBenchmark().qubits(4).batches(5, size=8).warmup(2).prefetch(3).dtype("f32")
    speed, latency = benchmark.run_throughput(), benchmark.run_latency()
    assert speed.vectors_per_sec * speed.duration_sec == pytest.approx(40)
    assert 1e3 * latency.duration_sec / latency.latency_ms_per_vector == pytest.approx(40)
    seconds, rate, ms = qdp.run_throughput_pipeline_py(0, 4, 8, 5)
    assert (seconds * rate, rate * ms) == pytest.approx((40, 1e3))
    assert [batch.shape for batch in example("qdp_loader")["main"]()[0]] == [(32, 256)] * 3


def test_the_builders_name_a_wrong_setting():
    for make, cause in [
        (lambda: qdp.QuantumDataLoader(batch_size=0), "batch_size"),
        (lambda: qdp.QuantumDataLoader().null_handling("drop"), "fill_zero, reject"),
        (lambda: iter(qdp.QuantumDataLoader().source_synthetic().source_file("a")), "not both"),
        (lambda: iter(qdp.QuantumDataLoader(device_id=99)), "device_id is 99"),
        (lambda: qdp.QdpBenchmark().qubits(2).run_latency(), "set the batches"),
    ]:
        with pytest.raises(ValueError, match=cause):
            make()
