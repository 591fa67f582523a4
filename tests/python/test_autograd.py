"""qferry.torch.encode as an operator."""

import importlib
import runpy
from pathlib import Path

import pytest

import qferry
from conftest import REAL_DEVICES, library
from gate import warm_then_gated
from oracle import assert_states

EXAMPLES = Path(__file__).parents[2] / "examples"
CASES = [
    *[
        (name, {})
        for name in ("amplitude", "angle", "phase", "iqp-z", "iqp", "qiskit-z", "qiskit-zz")
    ],
    ("amplitude", {"pad_with": 0.5, "qubits": 3}),
    ("amplitude", {"pad_with": 0.5 - 1j, "qubits": 3}),
    *[("pennylane-angle", {"rotation": axis}) for axis in "XYZ"],
    ("pennylane-iqp", {"reps": 3}),
    ("pennylane-iqp", {"pairs": [(0, 2), (2, 0)]}),
    ("qiskit-zz", {"reps": 3, "entanglement": "linear", "alpha": 0.6}),
    ("qiskit-pauli", {"paulis": ["Y", "XZ", "ZYX"], "alpha": 0.6}),
]


@pytest.fixture
def encode(torch):
    return importlib.import_module("qferry.torch").encode


@pytest.fixture(params=REAL_DEVICES)
def leaf(request, torch, random):
    """Makes random tensors that want a gradient, on each device."""
    place = request.param.replace("hip", "cuda")
    return lambda *shape, dtype=torch.float64: torch.tensor(
        random.uniform(-2, 2, shape), dtype=dtype, device=place, requires_grad=True
    )


@pytest.mark.parametrize(("encoding", "options"), CASES)
def test_gradcheck(torch, encode, leaf, encoding, options):
    assert torch.autograd.gradcheck(lambda x: encode(x, encoding, **options), leaf(2, 3))


def test_gradcheck_of_complex_samples_and_other_shapes(torch, encode, leaf):
    complex_samples = torch.view_as_complex(leaf(2, 3, 2)).detach().requires_grad_()
    for x in (complex_samples, leaf(3), leaf(2, 2, 2), leaf(3, 2).T):
        assert torch.autograd.gradcheck(encode, x)
    assert torch.autograd.gradcheck(lambda x: encode(x, "qiskit-zz"), leaf(1, 13), fast_mode=True)


@pytest.mark.parametrize("wait", [True, False])
def test_it_gives_the_states_as_a_tensor(torch, encode, leaf, wait):
    x = leaf(50, 6, dtype=torch.float32)
    states = encode(x, "iqp", wait=wait)
    assert (states.dtype, states.device) == (torch.complex64, x.device)
    assert_states(states.detach().cpu(), x.detach().cpu(), "iqp")
    assert encode(x[0], dtype=torch.complex128).dtype == torch.complex128
    assert encode(x[:0]).shape == (0, 8)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_gradient_has_the_samples_type(torch, encode, leaf, dtype):
    x = leaf(4, 3, dtype=getattr(torch, dtype))
    # Both hand back a cotangent that is only a view: one conjugated, and one with no strides.
    encode(x, "angle").conj().sum().real.backward()
    wide = x.detach().double().requires_grad_()
    (wide.cos() + wide.sin()).prod(1).sum().backward()
    torch.testing.assert_close(x.grad, wide.grad.to(x.dtype))


def test_a_bad_row_raises_or_is_nan(torch, encode, leaf):
    x = leaf(3, 2)
    x.data[1] = 0
    with pytest.raises(qferry.BadRow, match="row 1"):
        encode(x)
    encode(x, wait=False).real.sum().backward()
    assert x.grad.isnan().tolist() == [[False] * 2, [True] * 2, [False] * 2]


def test_what_has_no_derivative_says_so(torch, encode, leaf):
    bits = torch.tensor([1.0, 0.0], requires_grad=True)
    assert encode(bits, "basis", bit_order="big").tolist() == [0, 0, 1, 0]
    with pytest.raises(ValueError, match="basis has no gradient"):
        encode(bits, "basis", bit_order="big").real.sum().backward()
    x = leaf(2)
    (slope,) = torch.autograd.grad(encode(x).real.sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="no second derivative"):
        slope.sum().backward()
    with pytest.raises(NotImplementedError, match="jvp"):
        torch.func.jvp(encode, (x,), (x,))
    with pytest.raises(TypeError, match="alpha would get no gradient"):
        encode(x, "qiskit-z", alpha=x[0])
    with pytest.raises(TypeError, match="x is a tensor"):
        encode([1.0])


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_torch_func_takes_a_gradient_for_each_sample(torch, encode, leaf):
    def loss(x):
        return encode(x, "qiskit-zz", dtype="complex128").imag.sum()

    x = leaf(3, 2)
    torch.testing.assert_close(
        torch.vmap(torch.func.grad(loss))(x), *torch.autograd.grad(loss(x), x)
    )


def test_the_operator_keeps_pytorchs_rules(torch, encode, leaf):
    arguments = leaf(2, 3), "qiskit-zz", "reps=1", None, None, True
    results = torch.library.opcheck(torch.ops.qferry.encode, arguments)
    assert set(results.values()) == {"SUCCESS"}


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_it_compiles_into_one_graph(torch, encode, leaf, backend):
    def loss(x, reps, alpha):
        states = encode(2 * x, "qiskit-zz", reps=reps, alpha=alpha, entanglement=[(0, 2)])
        return torch.view_as_real(states)[:, 1].sum()

    torch.compiler.reset()
    compiled = torch.compile(loss, backend=backend, fullgraph=True)
    # A second value of anything makes PyTorch trace again, with a symbol in its place.
    for rows, *options in [(2, 1, 2.0), (5, 2, 0.5), (7, 3, 0.25)]:
        x = leaf(rows, 3)
        results = [
            (value := f(x, *options), *torch.autograd.grad(value, x)) for f in (compiled, loss)
        ]
        torch.testing.assert_close(*results)


def test_both_passes_queue_on_the_current_stream(torch, cupy, encode):
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        for hold in warm_then_gated(cupy):
            values = torch.rand(64, 8, dtype=torch.float64, device="cuda")
            x = torch.zeros_like(values)
            side.synchronize()
            with hold(side.cuda_stream):
                x.copy_(values).requires_grad_()
                encode(x, "angle", wait=False).real.sum().backward()
            (values.requires_grad_().cos() + values.sin()).prod(1).sum().backward()
            torch.testing.assert_close(x.grad, values.grad)


def test_the_example_learns(torch):
    assert runpy.run_path(EXAMPLES / "train_through_encoder.py")["train"]() > 0.9


def test_the_example_prepares_pennylanes_state():
    library("pennylane")
    ours, theirs = runpy.run_path(EXAMPLES / "pennylane_state_prep.py")["expectations"]()
    assert abs(ours - theirs).max() < 1e-12 < abs(theirs).min()
