import numpy as np
import pytest
from numpy.testing import assert_allclose

import qferry
from oracle import ENCODINGS, assert_states, samples_for

jax = pytest.importorskip("jax", reason="needs jax")
import jax.numpy as jnp  # noqa: E402

import qferry.jax  # noqa: E402


@pytest.fixture(autouse=True)
def in_double_on(place):
    with jax.enable_x64(), jax.default_device(jax.devices("cpu" if place == "cpu" else "gpu")[0]):
        yield


def circuit_of(start=None):
    circuit = qferry.Circuit(2, start)
    x, w = circuit.features(2), circuit.weights(2)
    circuit.ry(x[0] * w[0], 0)
    circuit.rx(x[1] + w[1], 1)
    circuit.cx(0, 1)
    return circuit


def state_of(x, w):
    """Of one row, in plain JAX."""
    low = jnp.array([jnp.cos(x[0] * w[0] / 2), jnp.sin(x[0] * w[0] / 2)])
    high = jnp.array([jnp.cos((x[1] + w[1]) / 2), -1j * jnp.sin((x[1] + w[1]) / 2)])
    return jnp.kron(high, low)[jnp.array([0, 3, 2, 1])]


def chances(x, w):
    return (state_of(x, w) * state_of(x, w).conj()).real


SIGNS = np.array([[1, -1, 1, -1], [1, 1, -1, -1]]).T
CIRCUIT = circuit_of()
CALLS = {
    "encode": (lambda x, w: qferry.jax.encode(x, CIRCUIT, weights=w), state_of),
    "one": (
        lambda x, w: qferry.jax.expectation(x, CIRCUIT, [{"Z0": -1e-5, "Z1": 2, "": 3}], weights=w),
        lambda x, w: (chances(x, w) @ SIGNS @ np.array([-1e-5, 2]) + 3)[None],
    ),
    "several": (
        lambda x, w: qferry.jax.expectation(x, CIRCUIT, ["Z0", "Z1"], weights=w),
        lambda x, w: chances(x, w) @ SIGNS,
    ),
    "probabilities": (
        lambda x, w: qferry.jax.probabilities(x, CIRCUIT, [1, 0], weights=w),
        lambda x, w: chances(x, w)[jnp.array([0, 2, 1, 3])],
    ),
}


def assert_trees_close(found, expected):
    jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-12), found, expected)


def summed(call):
    """Tells the real parts from the imaginary, and each result from the others."""
    return lambda x, w: jnp.sin(((1 + 2j) * call(x, w)).real + 1).cumsum().sum()


def gradients(call):
    return jax.grad(summed(call), (0, 1))


@pytest.mark.parametrize("name", CALLS)
def test_jit_grad_and_vmap_in_any_order(random, name):
    ours, of_row = CALLS[name]
    theirs = jnp.vectorize(of_row, signature="(f),(w)->(r)")
    x, w = random.normal(size=(4, 3, 2)), random.normal(size=(4, 3, 2))
    for transform, *given in [
        (lambda f: f, x[0], w[0, 0]),
        (lambda f: jax.jit(gradients(f)), x[0], w[0, 0]),
        (lambda f: gradients(jax.jit(f)), x[0], w[0]),
        (lambda f: jax.jit(gradients(jax.vmap(f, (0, None)))), x[0], w[0, 0]),
        (lambda f: jax.vmap(gradients(f), (1, None)), x, w[0, 0]),
        (lambda f: gradients(jax.vmap(jax.vmap(f, (None, 0)), (0, None))), x, w[0]),
        (lambda f: jax.jacrev(lambda x, w: f(x, w).real, 1), x[0], w[0, 0]),
    ]:
        assert_trees_close(transform(ours)(*given), jax.jit(transform(theirs))(*given))


@pytest.mark.parametrize("name", ENCODINGS)
def test_named_encodings(random, name):
    samples = samples_for(random, name, 3, 2)
    assert_states(jax.jit(lambda x: qferry.jax.encode(x, name, 2))(samples), samples, name)


def test_options_starts_and_complex_samples(random):
    x = random.normal(size=(2, 3)) + 1j * random.normal(size=(2, 3))

    def padded(x, w):
        whole = jnp.pad(x, ((0, 0), (0, 1)), constant_values=0.5)
        return whole / jnp.linalg.norm(whole, axis=1, keepdims=True)

    found = gradients(lambda x, w: qferry.jax.encode(x, pad_with=0.5))(x, 0.0)
    assert_trees_close(found, gradients(padded)(x, 0.0))
    rows, w = x.real[:, :2], np.ones(2)
    for start in "angle", "amplitude":
        found = qferry.jax.encode(rows, circuit_of(start), weights=w)
        assert_allclose(found, qferry.encode(rows, circuit_of(start), weights=w), atol=1e-14)


def test_a_bad_row_is_nan_and_leaves_the_others_alone():
    x, w = jnp.array([[1, 2], [jnp.inf, 0], [3, 4]], jnp.float32), jnp.ones(2, jnp.float32)
    for ours, _ in CALLS.values():
        for found in ours(x, w), jax.grad(lambda x, ours=ours: ours(x, w).real.sum())(x):
            assert jnp.finfo(found.dtype).bits == 32
            assert np.isnan(found[1]).all()
            assert np.isfinite(found[::2]).all()


def test_mistakes_raise_while_it_traces():
    x, w = jnp.ones((3, 2)), jnp.ones(2)
    for call, message in [
        (lambda: qferry.jax.expectation(x, CIRCUIT, "Z2", weights=w), "qubit 2"),
        (lambda: qferry.jax.expectation(x, CIRCUIT, {"Z0 + Z1": 1}, weights=w), r"Z0 \+ Z1"),
        (lambda: qferry.jax.encode(x, CIRCUIT, weights=w[:1]), "weight"),
        (lambda: qferry.jax.encode(x, CIRCUIT, weights=x[:2]), "3 rows but the weights have 2"),
        (lambda: qferry.jax.encode(x, "angel"), "angel"),
    ]:
        with pytest.raises(ValueError, match=message):
            jax.eval_shape(call)
    with jax.enable_x64(False), pytest.raises(ValueError, match="jax_enable_x64"):
        qferry.jax.encode([1.0], dtype="complex128")
    with pytest.raises(NotImplementedError, match="no second derivative"):
        jax.hessian(summed(CALLS["one"][0]))(x, w)


def test_no_rows_no_features_and_a_changed_circuit():
    assert CALLS["several"][0](jnp.ones((0, 2)), jnp.ones(2)).shape == (0, 2)
    circuit = qferry.Circuit(1)
    circuit.rx(circuit.weights(1)[0], 0)
    slope = jax.grad(lambda w: qferry.jax.expectation(None, circuit, "Z0", weights=w)[0])
    assert_allclose(slope(jnp.ones(1)), -np.sin(1))
    circuit.x(0)
    assert_allclose(slope(jnp.ones(1)), np.sin(1))


def test_the_example_fits_its_curve(example):
    assert example("jax_fit_curve")["fit"]() < 0.01
