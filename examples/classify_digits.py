"""Train and test a quantum kernel classifier on handwritten digits, all on one device.

The digits are the UCI set of E. Alpaydin and C. Kaynak, as scikit-learn ships it.
"""

import torch
from sklearn.datasets import load_digits

import qferry

TRAINED = 1200
RIDGE = 0.01


def count_right(device: str) -> tuple[int, int]:
    """Kernel ridge regression on one-hot targets. Gives the right answers, and all of them."""
    images, labels = (torch.from_numpy(part).to(device) for part in load_digits(return_X_y=True))
    train, test = images[:TRAINED], images[TRAINED:]
    targets = torch.nn.functional.one_hot(labels[:TRAINED]).double()

    kernel = torch.from_dlpack(qferry.fidelity_kernel(train, encoding="amplitude"))
    kernel.diagonal().add_(RIDGE)
    factor, info = qferry.cholesky(kernel, overwrite=True)
    if info != 0:
        raise SystemExit("the kernel matrix is not positive definite; raise the ridge")
    weights = torch.from_dlpack(qferry.cholesky_solve(factor, targets))

    similarities = torch.from_dlpack(qferry.fidelity_kernel(test, train, "amplitude"))
    guesses = (similarities @ weights).argmax(dim=1)
    return int((guesses == labels[TRAINED:]).sum()), len(test)


if __name__ == "__main__":
    place = "cuda" if torch.cuda.is_available() and qferry.Device() != "cpu" else "cpu"
    right, tested = count_right(place)
    print(f"{right} of {tested} digits are right, on {place}")
