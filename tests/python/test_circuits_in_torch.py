import copy
import io
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import qferry
from test_circuits import pair

torch = pytest.importorskip("torch", reason="needs torch")
import qferry.torch  # noqa: E402

EXAMPLES = Path(__file__).parents[2] / "examples"
close = torch.testing.assert_close


@pytest.fixture
def inputs(random, place):
    return [
        torch.tensor(random.normal(size=s), device=place, requires_grad=True) for s in ((3, 2), 2)
    ]


def entangled(**start):
    circuit = pair(**start)
    circuit.cx(0, 1)
    circuit.rx(0.3, 0)
    return circuit


CALLS = {
    "one": lambda x, c, w: qferry.torch.expectation(x, c, [{"Z1": 2.0, "Y0 X1": -1}], weights=w),
    "several": lambda x, c, w: qferry.torch.expectation(x, c, ["Z0", "X1"], weights=w),
    "probabilities": lambda x, c, w: qferry.torch.probabilities(x, c, [1, 0], weights=w),
    "encode": lambda x, c, w: qferry.torch.encode(x, c, weights=w),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("start", [None, "amplitude"])
def test_gradients_match_finite_differences(inputs, name, start):
    circuit, (x, w) = entangled(start=start), inputs
    by_row = w.detach().expand(3, 2).clone().requires_grad_()
    for given in (x, w), (x, by_row), (x[0], w), (x.detach(), w), (x, w.detach()):
        assert torch.autograd.gradcheck(lambda x, w: CALLS[name](x, circuit, w), given)


def cosines(x, w):
    return torch.cos(torch.sin(x) * w + 0.5)


@pytest.mark.parametrize("count", [1, 2])
def test_function_transforms_match_plain_pytorch(inputs, count):
    circuit, (x, w) = pair(), inputs
    xs, ws = torch.stack([x, 2 * x], 1), torch.stack([w, -w])

    def ours(x, w):
        return qferry.torch.expectation(x, circuit, ["Z0", "Z1"][:count], weights=w)

    def grad(f):
        return torch.func.grad(lambda x, w: f(x, w).square().sum(), (0, 1))

    for transform in (
        lambda f: torch.vmap(f, (1, None))(xs, w),
        lambda f: torch.vmap(f, (None, 0))(x, ws),
        lambda f: torch.vmap(torch.vmap(f, (0, None)), (1, 0))(xs, ws),
        lambda f: torch.vmap(grad(f), (0, None))(x, w),
        lambda f: torch.vmap(grad(f), (1, 0))(xs, ws),
        lambda f: grad(torch.vmap(f, (1, None)))(xs, w),
        lambda f: torch.autograd.grad(torch.vmap(f, (1, 0))(xs, ws).sum(), (xs, ws)),
        lambda f: torch.func.jacrev(f, (0, 1))(x, w),
    ):
        close(transform(ours), transform(lambda x, w: cosines(x, w)[..., :count]))


def test_compiles_as_one_graph_and_sees_a_changed_circuit(inputs):
    circuit = entangled()

    def loss(x, w):
        return sum(call(x, circuit, w).abs().square().sum() for call in CALLS.values())

    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True)
    for _ in range(2):
        found, expected = compiled(*inputs), loss(*inputs)
        close(found, expected)
        close(torch.autograd.grad(found, inputs), torch.autograd.grad(expected, inputs))
        circuit.h(1)


def test_a_layer_owns_its_weights(inputs, place):
    circuit, x = pair(), inputs[0].detach().float()
    layer = qferry.torch.Layer(circuit, ["Z0", {"Z1": 1}]).to(place)
    circuit.h(0)
    assert [name for name, _ in layer.named_parameters()] == ["weights"]
    stored = io.BytesIO()
    torch.save(layer, stored)
    stored.seek(0)
    compiled = torch.compile(layer, backend="aot_eager", fullgraph=True)
    for each in layer, copy.deepcopy(layer), torch.load(stored, weights_only=False), compiled:
        close(each(x.expand(4, 3, 2)), cosines(x, layer.weights).expand(4, 3, 2))
    layer(x).sum().backward()
    close(layer.weights.grad, *torch.autograd.grad(cosines(x, layer.weights).sum(), layer.weights))


def test_named_encodings_and_circuits_without_features(inputs):
    x, w = inputs
    close(qferry.torch.expectation(x, "angle", ["Z0", "Z1"]), torch.cos(2 * x))
    assert torch.autograd.gradcheck(
        lambda x: qferry.torch.probabilities(x, "qiskit-zz", 0, reps=3), x
    )
    circuit = qferry.Circuit(1)
    circuit.rx(circuit.weights(2).sum(), 0)
    value = qferry.torch.expectation(None, circuit, "Z0", weights=w)
    close(*torch.autograd.grad(value, w), -torch.sin(w.sum()).expand(2))


def test_what_would_go_wrong_silently_raises(inputs):
    x, w = inputs
    (slope,) = torch.autograd.grad(CALLS["one"](x, pair(), w).sum(), w, create_graph=True)
    with pytest.raises(NotImplementedError, match="no second derivative"):
        slope.sum().backward()
    with pytest.raises(qferry.BadRow, match="row 0: a weight"):
        CALLS["one"](x, pair(), w * np.nan)
    with pytest.raises(ValueError, match="2 weights, but 1 was given"):
        CALLS["one"](x[:2], pair(), w[:, None])
    steep = qferry.Circuit(2)
    steep.rx(np.sqrt(steep.features(2)[0]), 0)
    for call in CALLS.values():
        with pytest.raises(qferry.BadRow, match="no finite derivative"):
            call(0 * x, steep, None).abs().sum().backward()
    with pytest.raises(BufferError, match=r"qferry\.torch"):
        qferry.expectation(x.detach(), pair(), "Z0", weights=w)
    symbols = qferry.Circuit(1).features(2)
    for mistake in lambda: pair().rx(w[0], 0), lambda: symbols[0] * w[0], lambda: w[0] + symbols[0]:
        with pytest.raises(BufferError, match="symbol"):
            mistake()
    assert repr(symbols[0] * torch.tensor(0.5)) == repr(symbols[0] * 0.5)
    with pytest.raises(TypeError, match="an angle is one value"):
        pair().rx(symbols, 0)
    with pytest.raises(TypeError, match="tensor"):
        qferry.torch.Layer(pair(), "Z0")(np.ones((3, 2)))
    with pytest.raises(TypeError, match="encoding is a name"):
        qferry.expectation(pair(), x.detach(), "Z0", weights=[1, 2])


@pytest.mark.parametrize("observables", [["Z0"], ["Z0", "X1"]])
def test_a_training_step_replays_as_a_graph(gpu, random, observables):
    x = torch.tensor(random.normal(size=(32, 2)), device="cuda")
    layer = qferry.torch.Layer(entangled(), observables, device="cuda", dtype=x.dtype)
    eager = copy.deepcopy(layer)

    def stepper(model):
        optimiser = torch.optim.SGD(model.parameters(), 0.1)

        def step():
            optimiser.zero_grad()
            model(x).square().mean().backward()
            optimiser.step()

        return step

    step, eager_step = stepper(layer), stepper(eager)
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        step()
    eager_step()
    for _ in range(3):
        x.mul_(0.9)
        graph.replay()
        eager_step()
    close(layer.weights, eager.weights)


def test_the_example_learns_as_pennylane_does(tmp_path, monkeypatch):
    for name in "pennylane", "sklearn", "matplotlib", "tqdm":
        pytest.importorskip(name, reason=f"needs {name}")
    monkeypatch.setattr(
        sys, "argv", ["", "--steps", "12", "--compare", "--plot", str(tmp_path / "a.png")]
    )
    curves = runpy.run_path(str(EXAMPLES / "reupload_digits.py"))["main"]()
    np.testing.assert_allclose(curves["qferry"], curves["PennyLane"], rtol=1e-4)
    assert np.mean(curves["qferry"][-3:]) < 0.9 * curves["qferry"][0]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
