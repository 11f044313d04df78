"""Test error on real data, against ElasticNetCV with six mixing ratios. Takes about 20 minutes."""

from __future__ import annotations

import argparse
import warnings
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, cross_val_predict

from bench import peers, real_data
from bench.report import Report
from bench.workloads import Array
from loofit import ElasticNetLOO


def held_out_error(model: Any, X: Array, y: Array, seed: int) -> float:
    folds = KFold(5, shuffle=True, random_state=seed)
    return float(np.mean((cross_val_predict(model, X, y, cv=folds) - y) ** 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    report = Report(parser.parse_args().seed, "")
    warnings.simplefilter("ignore")  # The peer's convergence warnings.
    ratios = []
    for name, load in real_data.LINEAR.items():
        X, y = load()
        ours = held_out_error(ElasticNetLOO(), X, y, report.seed)
        theirs = held_out_error(peers.elastic_net_cv(), X, y, report.seed)
        ratios.append(ours / theirs)
        details = f"MSE {ours:.4g} | ElasticNetCV: {theirs:.4g}"
        report.check(name, ratios[-1], at_most=1.15, details=details)
    report.check("geometric mean", geometric_mean(ratios), at_most=1)


if __name__ == "__main__":
    main()
