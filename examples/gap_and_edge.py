"""The kernel ensemble beside one tuned estimate, across a gap in the data and past its edge.

Run ``python examples/gap_and_edge.py [picture.png]``. It needs matplotlib.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from loofit import KernelEnsembleRegressor, KernelRegressor

DRAWS = 50
METHODS = {"ensemble": KernelEnsembleRegressor, "one tuned estimate": KernelRegressor}
# title: (the stretch of x without rows, the end of the stretch to predict)
SETTINGS = {"A gap in the data": ((1, 2), 3), "Past the edge": ((3, 4), 4)}


def truth(x):
    return x**2 + 10


def draw(seed, empty):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 3, 100)
    x = x[(x <= empty[0]) | (x >= empty[1])]
    return x[:, None], truth(x) + rng.normal(0, 0.5, len(x))


def main(path="gap_and_edge.png"):
    figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    for ax, (title, (empty, end)) in zip(axes, SETTINGS.items(), strict=True):
        grid = np.linspace(0, end, 300)
        samples = [draw(seed, empty) for seed in range(DRAWS)]
        ax.axvspan(*empty, color="0.93")
        ax.plot(*samples[0], ".", color="0.5", label="one draw of the data")
        ax.plot(grid, truth(grid), "k--", linewidth=1, label="$x^2 + 10$")
        for name, method in METHODS.items():
            curves = np.array([method().fit(X, y).predict(grid[:, None]) for X, y in samples])
            error = np.sqrt(np.mean((curves - truth(grid)) ** 2, axis=1)).mean()
            ax.plot(grid, curves[0], label=f"{name} (mean RMSE {error:.2f})")
            print(f"{title}, {name}: RMSE {error:.2f} over {DRAWS} draws")
        ax.set(title=title, xlabel="x", ylabel="y")
        ax.legend(frameon=False)
    figure.savefig(path, dpi=110)
    print(f"Saved {path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
