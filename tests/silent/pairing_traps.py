import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
from traps import trap

from loofit import KernelEnsembleRegressor, KernelRegressor, LassoLOO

NAMES = ["c", "b", "a"]


def table(rng):
    frame = pd.DataFrame(rng.normal(size=(4000, 3)), columns=NAMES)
    return frame.assign(
        y=3 * frame.c + frame.b + rng.normal(0, 0.1, 4000), key=rng.integers(0, 50, 4000)
    )


def unless_refused(measure, words):
    """Where a ValueError that names the cause is as good as the right answer."""
    try:
        return measure()
    except ValueError as error:
        return 0.0 if words in str(error) else np.inf


def joined(rows):
    return rows.merge(
        dd.from_pandas(pd.DataFrame({"key": range(50), "extra": 1.0}), 3), on="key", broadcast=False
    )


def shuffled(rows):
    return rows.shuffle("key", ignore_index=True)


def indexed(rows):
    return rows.set_index("key")


@trap({"step": shuffled}, {"step": indexed})
def dask_after_a_shuffle(rng, step=joined):
    """The score is right, and per-row results line up with the frame's own rows."""
    rows = step(dd.from_pandas(table(rng), 8))
    model = LassoLOO().fit(rows[NAMES], rows.y)
    both = rows.assign(fitted=model.predict(rows[NAMES]), held_out=model.loo_residuals_).compute()
    apart = np.abs(both.y - both.fitted - both.held_out).max()
    return max(1 - model.score(rows[NAMES], rows.y), apart), 0.01


@trap({"form": "array"}, {"form": "arrays of a join"}, {"form": "sorted alone"})
def dask_rows_in_another_order(rng, form="series"):
    rows = table(rng).sample(frac=1, random_state=0)
    lazy = dd.from_pandas(rows, 4)  # This sorts by the index.
    X, y = {
        "series": lambda: (lazy[NAMES], rows.y),
        "array": lambda: (lazy[NAMES], rows.y.to_numpy()),
        "arrays of a join": lambda: (joined(lazy)[NAMES].values, joined(lazy).y.values),
        "sorted alone": lambda: (lazy.sort_values("a")[NAMES], lazy.y),
    }[form]()
    return unless_refused(lambda: abs(LassoLOO().fit(X, y).coef_[0] - 3), "cannot be paired"), 0.1


@trap({"factors": {"a": np.inf}}, {"form": "dask"})
def named_option_in_another_order(rng, factors=None, form="pandas"):
    rows = table(rng) if form == "pandas" else dd.from_pandas(table(rng), 3)
    model = LassoLOO(penalty_factor=factors or pd.Series({"a": np.inf, "b": 1.0, "c": 1.0}))
    return abs(model.fit(rows[NAMES], rows.y).coef_[0] - 3) + (model.coef_[2] != 0), 0.1


@trap(
    {"names": [1100.0, 1102.5, 1105.0]},
    {"names": [("u", 1), ("u", 2), ("v", 1)], "make": KernelRegressor},
)
def numbered_columns_in_another_order(rng, names=(0, 1, 2), make=LassoLOO):
    rows = table(rng)[:500]
    X = rows[NAMES].set_axis(pd.Index(names), axis=1)
    model = make().fit(X, rows.y)
    return unless_refused(lambda: 1 - model.score(X.iloc[:, ::-1], rows.y), "same order"), 0.01


@trap(
    {"change": "dates"},
    {"change": "zone"},
    {"change": "polars"},
    {"change": "float32"},
    {"change": "text"},
)
def labels_in_another_type(rng, change="unit"):
    day = rng.integers(0, 8, 800)
    days = pd.DataFrame({"day": (np.datetime64("2024-01-01") + day).astype("datetime64[ns]")})
    zoned, tenths = days.assign(day=days.day.dt.tz_localize("UTC")), pd.DataFrame({"day": day / 10})
    X, queries = {
        "unit": (days, days.astype("datetime64[us]")),
        "dates": (days, days.assign(day=days.day.dt.date)),
        "zone": (zoned, zoned.assign(day=zoned.day.dt.tz_convert("Asia/Tokyo"))),
        "polars": (days, pl.from_pandas(days).cast(pl.Date)),
        "float32": (tenths, tenths.astype("float32")),
        "text": (pd.DataFrame({"day": day}), pd.DataFrame({"day": day.astype(str)})),
    }[change]
    y = np.sin(3.0 * day) + rng.normal(0, 0.01, 800)
    model = KernelEnsembleRegressor(categorical_features=["day"]).fit(X, y)
    if change == "text":
        return unless_refused(lambda: 1 - model.score(queries, y), "was fitted to numbers"), 0.01
    return 1 - model.score(queries, y), 0.01
