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
