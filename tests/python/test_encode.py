import decimal
import fractions
import functools
import pickle

import numpy as np
import pytest

import qferry
from conftest import library
from oracle import ENCODINGS, assert_states, samples_for


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("dtype", ["complex64", np.complex128])
def test_each_encoding_matches_its_circuit(device, random, encoding, dtype):
    samples = samples_for(random, encoding, 7, 5)
    states = qferry.encode(samples, encoding, 5, dtype=dtype, device=device)
    assert (states.shape, states.dtype, states.device) == ((7, 32), dtype, device)
    assert_states(states, samples, encoding)


@pytest.mark.parametrize("code", "?bBhHiIlLqQefdgFDG")
@pytest.mark.parametrize("order", "<>")
def test_every_numpy_type_in_either_byte_order(device, code, order):
    samples = np.array([[3, 4, 0], [1, 0, 100]]).astype(np.dtype(code).newbyteorder(order))
    states = qferry.encode(samples, device=device)
    assert states.dtype == (np.complex128 if code in "dgDG" else np.complex64)
    assert_states(states, samples)


def misaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def field_of_records(values):
    records = np.zeros(values.shape, [("value", values.dtype), ("tag", "u1")])
    records["value"] = values
    return records["value"]


LAYOUTS = [
    np.asfortranarray,
    lambda values: values[::-1, ::-1],
    lambda values: values[1::2, 1::3],
    lambda values: np.broadcast_to(values[0], values.shape),
    lambda values: values[:, 2],
    lambda values: np.ma.masked_invalid(values),
    lambda values: values.astype(object),
    misaligned,
    field_of_records,
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(device, random, layout):
    samples = layout(random.normal(size=(6, 10)))
    assert_states(qferry.encode(samples, device=device), samples)


@pytest.mark.parametrize("order", "CF")
def test_axes_after_the_second_are_part_of_the_row(device, random, order):
    images = random.normal(size=(3, 4, 2)).copy(order)
    assert_states(qferry.encode(images, device=device), images.reshape(3, 8))


@pytest.mark.parametrize(
    "sample", [[3, 4], (3.0, 4), range(3, 5), [3 * 10**30, 4 * 10**30], bytearray([3, 4])]
)
def test_one_axis_is_one_sample(sample):
    states = qferry.encode(sample)
    assert states.device == "cpu"
    np.testing.assert_allclose(states.numpy(), [0.6, 0.8], rtol=1e-6)


def test_other_kinds_of_number():
    assert_states(qferry.encode([decimal.Decimal(1), fractions.Fraction(1, 2)]), [1, 0.5])
    column = np.empty(2, object)
    column[:] = [3, 4], np.ones(2)
    assert_states(qferry.encode(column), [[3, 4], [1, 1]])
    assert_states(qferry.encode([[1j, 2]]), [[1j, 2]])
    assert_states(qferry.encode(5, "basis", qubits=np.int64(3)), [5], "basis")
    assert qferry.encode(np.empty((0, 3))).numpy().shape == (0, 4)


def test_a_file_goes_to_the_best_device(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n3,4\n1,1\n")
    np.save(tmp_path / "one.npy", np.array([3, 4], np.float16))
    states = qferry.encode(tmp_path / "table.csv")
    assert states.device == qferry.devices()[0]
    assert_states(states, [[3, 4], [1, 1]])
    assert_states(qferry.encode(str(tmp_path / "one.npy"), device="cpu"), [3, 4])
    with pytest.raises(FileNotFoundError, match=r"absent\.csv") as raised:
        qferry.encode(tmp_path / "absent.csv")
    assert isinstance(raised.value, ValueError)


@pytest.mark.parametrize("layout", [np.copy, np.asfortranarray, lambda block: block[::-1]])
def test_out_is_written_and_shared(device, random, layout):
    samples = random.normal(size=(5, 3))
    block = layout(np.zeros((5, 16), np.complex64))
    states = qferry.encode(samples, "angle", device=device, out=block[:, ::2])
    assert_states(block[:, ::2], samples, "angle")
    assert not block[:, 1::2].any()
    assert np.shares_memory(states.numpy(), block)
    assert_states(states, samples, "angle")


def test_out_may_be_an_array_of_ours(device):
    for place in (device, "cpu"):
        states = qferry.encode([[1, 0]], device=place)
        assert qferry.encode([[3, 4]], out=states, device=device, wait=False) is states
        assert_states(states, [[3, 4]])


@pytest.mark.parametrize("into", [None, np.zeros((3, 2), np.complex64)])
def test_a_bad_row_is_raised_by_each_wait(device, into):
    samples = [[3, 4], [0, 0], [np.nan, 1]]
    with pytest.raises(qferry.BadRow, match=r"^row 1: all values are zero") as raised:
        qferry.encode(samples, device=device, out=into)
    assert pickle.loads(pickle.dumps(raised.value)).row == 1

    states = qferry.encode(samples, device=device, out=into, wait=False)
    assert "shape=(3, 2)" in repr(states)
    for read in (states.wait, states.numpy, states.__array__, states.to("cpu").wait):
        with pytest.raises(ValueError, match="row 1"):
            read()
    unjudged = np.from_dlpack(states.to("cpu"))
    np.testing.assert_allclose(unjudged[0], [0.6, 0.8], rtol=1e-6)
    assert np.isnan(unjudged[1:]).all()


def test_host_input_may_be_changed_once_the_call_returns(device, random):
    samples = random.normal(size=(300, 1024))
    changing = samples.copy()
    states = qferry.encode(changing, device=device, wait=False)
    changing[:] = 1
    assert_states(states, samples)


def test_host_output_may_be_read_once_the_call_returns(device):
    out = np.zeros((1, 2), np.complex64)
    qferry.encode([[3, 4]], device=device, out=out, wait=False)
    assert_states(out, [[3, 4]])


def frozen(values):
    values.flags.writeable = False
    return values


ROW = [[1.0, 2.0]]
REFUSALS = [
    (ValueError, "use one of: amplitude", ROW, {"encoding": "amplitudes"}),
    (TypeError, "encoding is a name", ROW, {"encoding": 3}),
    (TypeError, "whole number", ROW, {"qubits": 2.0}),
    (ValueError, "at least 1 qubit", ROW, {"qubits": 0}),
    (ValueError, "no state has", ROW, {"qubits": 2**40}),
    (MemoryError, "out of memory", ROW, {"qubits": 48}),
    (ValueError, "not float32", ROW, {"dtype": "float32"}),
    (ValueError, "no device 'tpu'", ROW, {"device": "tpu"}),
    (TypeError, "a device is a name", ROW, {"device": 0}),
    (TypeError, "stream is a qferry.Stream", ROW, {"stream": "default"}),
    (ValueError, "not the handle", ROW, {"stream": 12345}),
    (ValueError, "not the handle", ROW, {"stream": -1}),
    (ValueError, "read-only", ROW, {"out": frozen(np.zeros((1, 2), complex))}),
    (TypeError, "byte order", ROW, {"out": np.zeros((1, 2), ">c16")}),
    (TypeError, "not a list", ROW, {"out": [0, 0]}),
    (ValueError, "the states have 2", ROW, {"out": np.zeros((2, 2), complex)}),
    (ValueError, "not 2 qubits", ROW, {"out": np.zeros((1, 2), complex), "qubits": 2}),
    (ValueError, "not complex64", ROW, {"out": np.zeros((1, 2), complex), "dtype": "complex64"}),
    (ValueError, "at least one value", [], {}),
    (ValueError, "masked", np.ma.masked_equal([1, 2], 2), {}),
    (TypeError, "not text", ["1", "2"], {}),
    (ValueError, "masked", list(np.ma.masked_equal([[1, 2]], 2)), {}),
    (ValueError, "row 1 is None", [[1, 2], None, [3, 4]], {}),
    (ValueError, "row 0 is None", [None, [3, 4]], {}),
    (ValueError, r"row 1 has the shape \(1,\)", [[1, 2], [3]], {}),
    (ValueError, "as a column", [1, 2], {"encoding": "basis", "qubits": 2}),
    (ValueError, "no device", ROW, {"device": "cuda\udca0"}),
    (TypeError, "copied to the host", [qferry.array([1], "check:0")], {}),
    (TypeError, "not None", None, {}),
    (TypeError, "holds None", [1, None], {}),
    (TypeError, "not {'a': 1}", {"a": 1}, {}),
    (TypeError, "datetime64", np.zeros(2, "M8[s]"), {}),
]


@pytest.mark.parametrize(("error", "cause", "samples", "options"), REFUSALS)
def test_a_mistake_is_named(error, cause, samples, options):
    with pytest.raises(error, match=cause):
        qferry.encode(samples, **options)


@pytest.mark.parametrize("width", [1, 3, 700, 40_000])
def test_a_complex_padding(device, random, width):
    samples = random.normal(size=(3, width))
    states = qferry.encode(samples, qubits=width.bit_length(), pad_with=1 - 2j, device=device)
    padding = np.full((3, states.shape[1] - width), 1 - 2j)
    assert_states(states, np.hstack([samples, padding]))


@pytest.mark.parametrize("width", [1, 3, 11])
def test_spare_qubits_stay_zero(device, random, width):
    angles = random.normal(size=(4, width))
    states = qferry.encode(angles, "pennylane-angle", width + 2, device=device).numpy()
    for row, state in zip(angles / 2, states, strict=True):
        qubits = [[np.cos(half), -1j * np.sin(half)] for half in [*row, 0, 0]]
        np.testing.assert_allclose(state, functools.reduce(np.kron, qubits), atol=1e-13)


@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_array"])
def test_sparse_rows(random, kind):
    samples = np.eye(5, 8) * random.normal(size=8)
    assert_states(qferry.encode(getattr(library("scipy.sparse"), kind)(samples)), samples)
