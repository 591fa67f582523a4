"""Classify irises with Qiskit's QSVC on our kernel.

The data is R. A. Fisher's, as scikit-learn ships it.
"""

from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.algorithms import QSVC
from sklearn.datasets import load_iris
from sklearn.preprocessing import minmax_scale

import qferry.qiskit


def accuracy() -> float:
    """On the half that it has not seen."""
    flowers, kinds = load_iris(return_X_y=True)
    flowers = minmax_scale(flowers) / 4
    kernel = qferry.qiskit.Kernel(feature_map=zz_feature_map(4, reps=1))
    model = QSVC(quantum_kernel=kernel).fit(flowers[::2], kinds[::2])
    return float(model.score(flowers[1::2], kinds[1::2]))


if __name__ == "__main__":
    print(f"{accuracy():.0%} are right")
