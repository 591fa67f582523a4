"""Tune a quantum kernel's bandwidth and depth for a support-vector classifier of wines.

The data is the UCI set of M. Forina and others, as scikit-learn ships it.
"""

from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from qferry.sklearn import QuantumKernel


def search(jobs: int | None = None) -> GridSearchCV:
    model = make_pipeline(
        StandardScaler(), PCA(6), QuantumKernel("qiskit-zz"), SVC(kernel="precomputed")
    )
    grid = {"quantumkernel__bandwidth": [1, 0.1, 0.01], "quantumkernel__reps": [1, 2]}
    return GridSearchCV(model, grid, n_jobs=jobs, error_score="raise").fit(
        *load_wine(return_X_y=True)
    )


if __name__ == "__main__":
    found = search()
    print(f"{found.best_score_:.0%} are right with {found.best_params_}")
