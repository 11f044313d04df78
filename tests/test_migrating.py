"""Runs both sides of each row of the manual's migration tables."""

import re
import shutil
import subprocess
from functools import cache, partial

import numpy as np
import pytest
from sklearn import linear_model, pipeline, preprocessing
from statsmodels.nonparametric import kernel_regression

from docs import render

PAGE = render.ROOT / "docs" / "migrating.md"
ROW = re.compile(r"^\| `(.*?)`.*? \| `(.*)` \| (Same|Close) \|$", re.MULTILINE)
SECTIONS = dict(part.split("\n", 1) for part in PAGE.read_text("utf-8").split("\n## ")[1:])
ROWS = [(peer, *row) for peer, text in SECTIONS.items() for row in ROW.findall(text)]
# The root mean square difference, as a share of the spread of the peer's values.
TOLERANCES = {"Same": 1e-4, "Close": 0.15}
ROUGH_PEERS = {"mgcv": 0.25, "CatBoost": 0.4}
R_DATA = "X", "y", "w", "folds", "grid", "factors", "high", "thirds", "counts", "event"
R_PROGRAM = """
if (!requireNamespace("{package}", quietly = TRUE)) quit(status = 77)
suppressMessages({{library({package}); library(survival)}})
for (name in list.files(pattern = "^[A-Za-z]+$")) assign(name, drop(as.matrix(read.table(name))))
bmi <- X[, 3]; s5 <- X[, 9]; sex <- X[, 2]
if ("{package}" == "glmnet") {{
  glmnet.control(epsnr = 1e-12, mxitnr = 200)
  glmnet <- glmnet::glmnet
  formals(glmnet)$thresh <- 1e-16
  assignInNamespace("glmnet", glmnet, "glmnet")
}}
for (line in readLines("rows.R")) {{
  set.seed(1)
  value <- eval(parse(text = line))
  if (inherits(value, "gam")) value <- fitted(value)
  if (inherits(value, "glmnet")) value <- predict(value, X, type = "response")
  if (inherits(value, "cv.glmnet")) value <- predict(value, X, s = "lambda.min", type = "response")
  cat(sprintf("%.17g", as.numeric(value)), "\\n")
}}
"""


@cache
def names_of_page():
    names = {}
    render.rendered(PAGE, names)
    return names


def values_of(expression, **more):
    """A model stands for its predictions, and a classifier of two classes for the second's."""
    names = names_of_page()
    value = eval(expression, names | more)
    if hasattr(value, "predict"):
        X = names["pair" if "(pair" in expression else "X"]
        value = getattr(value, "predict_proba", value.predict)(X)
        value = value[:, 1] if value.shape[1:] == (2,) else value
    return np.ravel(value, order="F").astype(float)


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    @cache
    def results(package):
        folder, rows = tmp_path_factory.mktemp(package), [r[1] for r in ROWS if r[0] == package]
        for name in R_DATA:
            np.savetxt(folder / name, names_of_page()[name])
        (folder / "rows.R").write_text("\n".join(rows) + "\n")
        (folder / "run.R").write_text(R_PROGRAM.format(package=package))
        if shutil.which("Rscript") is None:
            pytest.skip("needs R")
        done = subprocess.run(["Rscript", "run.R"], cwd=folder, capture_output=True, check=False)
        if done.returncode == 77:
            pytest.skip(f"needs {package}")
        assert done.returncode == 0, done.stderr.decode()
        return dict(zip(rows, done.stdout.splitlines(), strict=True))

    return lambda package, expression: np.array(results(package)[expression].split(), float)


def from_python(peer, expression):
    if peer == "CatBoost":
        catboost = pytest.importorskip("catboost")
        names = {
            name: partial(getattr(catboost, name), verbose=0, allow_writing_files=False)
            for name in ("CatBoostRegressor", "CatBoostClassifier")
        }
    else:
        names = vars(linear_model) | vars(pipeline) | vars(preprocessing) | vars(kernel_regression)
    return values_of(expression, **names)


def test_every_row_is_read():
    assert len(ROWS) == PAGE.read_text("utf-8").count("\n| `")


@pytest.mark.parametrize(("peer", "theirs", "ours", "match"), ROWS)
def test_row(peer, theirs, ours, match, from_r):
    expected = (from_r if peer in ("glmnet", "mgcv") else from_python)(peer, theirs)
    found = values_of(ours)
    assert found.shape == expected.shape
    spread = expected.std() if expected.size > 2 else expected.mean()
    assert np.sqrt(np.mean((found - expected) ** 2)) < spread * ROUGH_PEERS.get(
        peer, TOLERANCES[match]
    )
