"""Usage: python cv_adelie.py folder cores ratio...

It runs in an environment of its own, since adelie needs NumPy 1.
"""

import sys
import time
from pathlib import Path

import adelie
import numpy as np

folder, cores, ratios = Path(sys.argv[1]), int(sys.argv[2]), [float(a) for a in sys.argv[3:]]
survival = (folder / "family").read_text().strip() == "cox"
y, *event = np.fromfile(folder / "y").reshape(1 + survival, -1)
X = np.fromfile(folder / "X").reshape((len(y), -1), order="F")
mean, scale = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
Z = np.asfortranarray((X - mean) / scale)
model = adelie.glm.cox(np.zeros(len(y)), y, *event) if survival else adelie.glm.gaussian(y)
options = {"n_threads": cores, "progress_bar": False}

times: list[float] = []
while sum(times) < 1:
    start = time.perf_counter()
    # Its default grid ends at a tenth of the first knot; a hundredth is glmnet's for wide data.
    searches = [
        adelie.cv_grpnet(Z, model, n_folds=10, seed=0, min_ratio=0.01, alpha=ratio, **options)
        for ratio in ratios
    ]
    best = int(np.argmin([search.avg_losses.min() for search in searches]))
    fit = searches[best].fit(Z, model, alpha=ratios[best], **options)
    times.append(time.perf_counter() - start)
coef = fit.betas[-1].toarray().ravel() / scale
np.r_[min(times), fit.intercepts[-1] - mean @ coef, coef].tofile(folder / "result")
