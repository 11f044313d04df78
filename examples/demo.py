"""Fit both methods to scikit-learn's diabetes data, each beside a peer."""

from __future__ import annotations

import time
import warnings
from typing import Any

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import ElasticNetCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import loofit

warnings.simplefilter("ignore", ConvergenceWarning)  # The peers'.
data = load_diabetes(scaled=False)
X, X_test, y, y_test = train_test_split(data.data, data.target, random_state=0)
names = np.array(data.feature_names)


def fit_and_report(name: str, model: Any) -> Any:
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    error = np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))
    print(f"  {name:<34}{1000 * seconds:>8.1f} ms   held-out RMSE {error:.1f}")
    return model


print(f"{len(y)} rows to fit, {len(y_test)} held out; instruction set {loofit.instruction_set()}")

print("\nElastic net")
net = fit_and_report("loofit.ElasticNetLOO", loofit.ElasticNetLOO())
peer = ElasticNetCV(l1_ratio=[0.1, 0.5, 0.7, 0.9, 0.95, 1], cv=10)
fit_and_report("scikit-learn's ElasticNetCV", make_pipeline(StandardScaler(), peer))
print(f"  chose l1 = {net.l1_:.3g}, l2 = {net.l2_:.3g}: {', '.join(names[net.get_support()])}")
print(f"  leave-one-out RMSE {np.sqrt(net.loo_error_):.1f}")

print("\nKernel regression")
ensemble = fit_and_report("loofit.KernelEnsembleRegressor", loofit.KernelEnsembleRegressor())
peer = GaussianProcessRegressor(1.0 * RBF(np.ones(len(names))) + WhiteKernel(), normalize_y=True)
fit_and_report("scikit-learn's Gaussian process", make_pipeline(StandardScaler(), peer))
shares = sorted(zip(ensemble.feature_importances_, names, strict=True), reverse=True)
used = ", ".join(f"{name} {share:.0%}" for share, name in shares if share > 0.005)
print(f"  chose {ensemble.n_stages_} stages: {used}")
