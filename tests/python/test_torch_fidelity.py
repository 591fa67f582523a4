import pytest

import qferry
from qferry._encodings import NAMES
from test_circuits import pair

torch = pytest.importorskip("torch", reason="needs torch")
import qferry.torch  # noqa: E402
from qferry.torch import fidelity_kernel  # noqa: E402


@pytest.fixture
def tensor(random, place):
    return lambda *shape: torch.tensor(random.normal(size=shape), device=place, requires_grad=True)


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"basis"}))
def test_gradients_of_named_encodings_match_finite_differences(tensor, name):
    x, y = tensor(3, 3), tensor(2, 3)
    assert torch.autograd.gradcheck(lambda x, y: fidelity_kernel(x, y, name), (x, y))
    assert torch.autograd.gradcheck(lambda x: fidelity_kernel(x, encoding=name), x)


def test_so_do_those_of_a_circuit(tensor):
    circuit = pair()
    circuit.cx(0, 1)
    x, y, w = tensor(3, 2), tensor(2), tensor(2)
    for given in (x, y, w), (x.detach(), None, w), (x, None, tensor(3, 2)), (x, x, w.detach()):
        assert torch.autograd.gradcheck(
            lambda x, y, w: fidelity_kernel(x, y, circuit, weights=w), given
        )


@pytest.mark.parametrize("is_symmetric", [False, True])
def test_tiles_add_up_to_the_plain_formula(tensor, is_symmetric):
    circuit, x, w = pair(), tensor(70, 2), tensor(2)
    y = x if is_symmetric else tensor(45, 2)
    states = [qferry.torch.encode(each, circuit, weights=w) for each in (x, y)]
    expected = (states[0].conj() @ states[1].T).abs().square()
    found = fidelity_kernel(
        x, None if is_symmetric else y, circuit, weights=w, memory_budget=1 << 17
    )
    given = torch.rand_like(found)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, (x, y, w), given) for each in (found, expected))
    )


def test_a_product_may_have_many_features(tensor):
    x = tensor(4, 100)
    expected = (0.1 * (x[:, None] - x)).cos().square().prod(2)
    found = fidelity_kernel(0.1 * x, encoding="angle")
    torch.testing.assert_close(
        *(torch.autograd.grad(each[0].sum(), x) for each in (found, expected))
    )


def test_the_backward_pass_keeps_to_the_budget(gpu):
    x = torch.rand(600, 12, device="cuda", requires_grad=True)
    fidelity_kernel(x[:2], encoding="qiskit-zz").sum().backward()  # cuBLAS takes its workspace
    budget, found = 16 << 20, fidelity_kernel(x, encoding="qiskit-zz", memory_budget=16 << 20)
    given, before = torch.rand_like(found), torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    found.backward(given)
    assert torch.cuda.max_memory_allocated() - before <= budget


def test_what_it_cannot_do_is_an_error(tensor):
    x = tensor(3, 2)
    with pytest.raises(NotImplementedError, match="second derivative"):
        torch.autograd.grad(fidelity_kernel(x, encoding="angle").sum(), x, create_graph=True)
    with pytest.raises(TypeError, match="name an encoding"):
        fidelity_kernel(x)
    with pytest.raises(ValueError, match="columns"):
        fidelity_kernel(x, encoding="angle", columns=[0])
    with pytest.raises(qferry.BadRow):
        fidelity_kernel(x / 0, encoding="angle")
